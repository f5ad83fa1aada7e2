import gzip

import pytest

import nerfw


@pytest.fixture
def save(tmp_path):
    """Save text or bytes under a name, exactly as given."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda name, content, **options: nerfw.read(save(name, content), **options)


@pytest.fixture
def found():
    """The label and the text of each entity of some documents."""
    return lambda documents: [(e.label, e.text) for each in documents for e in each.entities]
