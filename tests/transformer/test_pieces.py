import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

import nerfw
from nerfw.pipeline import Pipeline
from nerfw_plugins.taggers.transformer.pieces import Splitter


def splitter_of(tokenizer, window=32):
    text = tokenizer.backend_tokenizer.to_str()
    return Splitter({"tokenizer": text, "unknown": tokenizer.unk_token_id, "window": window})


def batch_of(text):
    return Pipeline(nerfw.configure("en")).batch([nerfw.Document("1", text)], [])


@pytest.fixture(scope="module")
def bert(encoders):
    return AutoTokenizer.from_pretrained(encoders / "bert")


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_encoder_reads_what_its_own_tokenizer_makes_of_the_tokens(kind, encoders):
    tokenizer = AutoTokenizer.from_pretrained(encoders / kind, add_prefix_space=True)
    splitter, batch = splitter_of(tokenizer, 99), batch_of("No pain (or fever), on aspirin 75mg.")
    pieces = splitter.pieces(batch)
    expected = tokenizer(batch.layer("word").strings(), is_split_into_words=True)
    windows = splitter.windows(pieces.ids, np.diff(pieces.sentence_bounds))
    assert windows.ids.tolist() == expected.input_ids
    assert pieces.sizes.tolist() == np.bincount(expected.word_ids()[1:-1]).tolist()


def test_spacing_is_not_seen(encoders):
    splitter = splitter_of(AutoTokenizer.from_pretrained(encoders / "roberta"))
    tight, loose = (splitter.pieces(batch_of(text)) for text in ("Pain, fever.", "Pain ,  fever ."))
    assert tight.ids.tolist() == loose.ids.tolist()


def test_a_token_that_the_tokenizer_drops_has_a_piece(bert):
    assert splitter_of(bert).pieces(batch_of("a \ufffd a")).ids[1] == bert.unk_token_id


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 100), min_size=1, max_size=4), st.integers(8, 40))
def test_windows_give_each_piece_one_place_with_context(bert, lengths, window):
    ids = np.arange(sum(lengths)) + 1000
    windows = splitter_of(bert, window).windows(ids, np.array(lengths))
    assert np.diff(windows.bounds).max() <= window
    assert np.array_equal(windows.ids[windows.positions], ids)
    margin = (window - 2) // 8
    for places in np.split(windows.positions, np.cumsum(lengths)[:-1]):
        inner = places[margin : max(len(places) - margin, 0)]
        for step in range(-margin, margin + 1):
            assert np.array_equal(windows.ids[inner + step], windows.ids[inner] + step)
