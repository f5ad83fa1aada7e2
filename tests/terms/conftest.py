import pytest

import nerfw


@pytest.fixture
def listed(tmp_path):
    """Writes a list, and gives it as `--terms` takes it."""

    def write(*names, label="Dx", large=False):
        fillers = [f"filler{number}" for number in range(5_001 * large)]
        rows = [name if "\t" in name else f"{name}\t" for name in (*names, *fillers)]
        (path := tmp_path / f"{label}.tsv").write_text("\n".join(["term\tcode", *rows]), "utf-8")
        return f"{label}={path}"

    return write


@pytest.fixture
def tagged():
    """The entities' texts, from a model that has been saved and loaded."""

    def tag(model, text):
        return [entity.text for entity in nerfw.load(model.files()).tag(text).entities]

    return tag
