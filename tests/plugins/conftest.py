import sys

import pytest

import nerfw


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a distribution of these modules visible. The first module is its entry point."""

    def make(distribution, **modules):
        site = tmp_path / f"site-{distribution}"
        info = site / f"{distribution.replace('-', '_')}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[nerfw]\nplugin = {next(iter(modules))}\n")
        for name, source in modules.items():
            (site / f"{name}.py").write_text(source)
            monkeypatch.setitem(sys.modules, name, None)  # So that it is forgotten afterwards.
            del sys.modules[name]
        monkeypatch.syspath_prepend(site)
        nerfw.default_registry.cache_clear()
        return site

    yield make
    nerfw.default_registry.cache_clear()
