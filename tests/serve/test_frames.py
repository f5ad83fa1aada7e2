import subprocess
import sys

import pandas
import polars
import pyarrow
import pytest
from pyarrow.parquet import read_table

import nerfw
from nerfw import Document, Entity, NerfwError

TEXTS = ["She denies fever.", None, "", "Warfarin for atrial fibrillation."]
both = pytest.mark.parametrize("library", [pandas, polars], ids=["pandas", "polars"])


@both
def test_a_frame_has_the_rows_of_the_parquet_file(library, model, tmp_path):
    notes = {
        "Note ID": ["a", "b", "c", "d"],
        "text": TEXTS,
        "label": [4, 5, 6, 7],
        "name": [""] * 4,
    }
    found = model.tag_frame(library.DataFrame(notes), columns=["label"])
    documents = [
        Document(name, text or "", meta={"label": label})
        for name, text, label, _ in zip(*notes.values(), strict=True)
    ]
    nerfw.write(model.tag_many(documents), path := tmp_path / "found.parquet", columns="label")
    assert isinstance(found, library.DataFrame)
    assert list(found.columns) == read_table(path).column_names
    assert pyarrow.table(found).to_pylist() == read_table(path).to_pylist()
    assert list(found["negated"]) == [True, False, False]


@both
def test_ids_keep_their_type_even_with_no_rows(library, model):
    notes = library.DataFrame({"key": [2**60 + 1, 2, 3, 2**60 + 1], "body": TEXTS})
    found, none = (model.tag_frame(rows, "body", id="key") for rows in (notes, notes[:0]))
    assert list(found["id"]) == [2**60 + 1] * 3
    assert (len(none), list(none.dtypes)) == (0, list(found.dtypes))
    assert list(model.tag_frame(notes, "body")["id"]) == [0, 3, 3]


def test_without_an_id_column_the_index_is_kept(model):
    notes = pandas.DataFrame({"text": pandas.array(TEXTS, "string")}, index=[9, 8, 7, 9])
    assert list(model.tag_frame(notes)["id"]) == [9, 9, 9]
    notes = notes.set_index([["a", "a", "b", "b"], [1, 2, 1, 2]])
    assert list(model.tag_frame(notes)["id"]) == [("a", 1), ("b", 2), ("b", 2)]


@both
def test_a_model_that_reads_metadata_gets_the_other_columns(library):
    kinds = {"ward": [], "pharmacy": [Entity.at("Drug", 0, 4)]}
    gold = [
        Document(
            f"{kind}{number}",
            "Iron" + " " * (number + 20 * len(entities)),
            entities,
            {"note_type": kind},
        )
        for kind, entities in kinds.items()
        for number in range(20)
    ]
    model = nerfw.train(gold, "en", jobs=1, settings={"features": ["note-type"]})
    notes = library.DataFrame({"text": ["Iron"] * 2, "note_type": list(kinds)})
    assert list(model.tag_frame(notes)["id"]) == [1]


@both
def test_mistakes_name_the_fix(library, model):
    notes = library.DataFrame({"note_id": [1], "doc_id": [2], "texts": ["Fever."]})
    with pytest.raises(TypeError, match="tag_frame"):
        model.tag_many(notes)
    with pytest.raises(TypeError, match="tag_many"):
        model.tag_frame(notes["texts"])
    with pytest.raises(NerfwError, match="Choose one with id="):
        model.tag_frame(notes, "texts")
    with pytest.raises(NerfwError, match="Did you mean 'texts'"):
        model.tag_frame(notes, id="note_id")
    with pytest.raises(NerfwError, match="has int, not a string"):
        model.tag_frame(notes, "doc_id", id="note_id")


def test_neither_library_is_imported_for_its_own_sake():
    code = "import sys, nerfw.frames; assert not {'pandas', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
