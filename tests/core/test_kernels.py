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
