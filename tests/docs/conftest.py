import os
import sys

import pytest

import nerfw


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder where pip installs, offline, and that this process and its children import from."""
    folder = tmp_path / "site"
    folder.mkdir()
    # pip reads its "no build isolation" variable the wrong way round: 0 turns the isolation off.
    pip = {"TARGET": folder, "NO_INDEX": 1, "NO_DEPS": 1, "NO_BUILD_ISOLATION": 0, "UPGRADE": 1}
    for name, value in pip.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.syspath_prepend(folder)
    yield folder
    nerfw.default_registry.cache_clear()
    for package in folder.iterdir():
        for name in [name for name in sys.modules if name.partition(".")[0] == package.name]:
            del sys.modules[name]
