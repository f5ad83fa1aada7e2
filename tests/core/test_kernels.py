import subprocess
import sys

KERNEL = "from nerfw.native.compiling import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_a_cached_kernel_follows_a_change_in_the_one_that_it_calls(tmp_path):
    (tmp_path / "outer.py").write_text(KERNEL.format("from inner import inner", "outer", "inner()"))
    for value in ("1", "22"):
        (tmp_path / "inner.py").write_text(KERNEL.format("", "inner", value))
        command = [sys.executable, "-c", "from outer import outer; print(outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value
    assert list(tmp_path.rglob("outer*.nbi"))


def test_a_read_only_installation_uses_its_compiled_kernels(tmp_path):
    # Hashing a string needs symbols that only a part of numba's compiler defines.
    body = "np.ones(3).sum() + 0 * hash('a')"
    (tmp_path / "one.py").write_text(KERNEL.format("import numpy as np", "one", body))
    report = "from one import one; print(one(), len(one.stats.cache_hits))"
    read_only = """
import tempfile
def refuse(**_):
    raise OSError(30, "Read-only file system")
tempfile.TemporaryFile = refuse  # How numba tests a folder. Modes would not stop root.
"""

    def run(script):
        done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
        return done.stdout.split(), b"cannot be kept" in done.stderr

    assert run(read_only + report) == ([b"3.0", b"0"], True)
    assert run(report) == ([b"3.0", b"0"], False)
    assert run(read_only + report) == ([b"3.0", b"1"], False)
