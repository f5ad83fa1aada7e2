"""The wheel, as installed outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEMO = """
import sys
sys.modules.update(dict.fromkeys(["torch", "stanza", "transformers", "pyarrow", "distributed"]))
import nerfw, nerfw_languages, nerfw_plugins
assert all(sys.argv[1] in package.__file__ for package in (nerfw, nerfw_languages, nerfw_plugins))
from nerfw.cli import main
main(["demo"])
"""


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_runs_from_the_wheel_without_the_extras(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site, (wheel,) = tmp_path / "site", tmp_path.glob("*.whl")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    for source in (
        ROOT / "nerfw",
        ROOT / "plugins/nerfw_plugins",
        ROOT / "languages/nerfw_languages",
    ):
        for path in source.rglob("*.*"):
            installed = site / path.relative_to(source.parent)
            assert installed.exists() or "__pycache__" in path.parts
    shown = python("-c", DEMO, site, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert all(name in shown for name in ("English", "Spanish", "Swedish"))


def test_help_and_the_plugin_list_import_nothing_heavy():
    code = """
import sys
from nerfw.cli import main
main(["--help"], standalone_mode=False)
assert not {"pydantic", "numpy", "rich"} & set(sys.modules)
main(["plugins"], standalone_mode=False)
assert not {"numpy", "torch", "gensim", "stanza"} & set(sys.modules)
main(["plugins", "crf"], standalone_mode=False)
"""
    shown = python("-c", code)
    assert all(text in shown for text in ("Train a model", "bioes", "The L1 penalty"))
