"""A model in other processes."""

import copy
import multiprocessing
import os
import pickle
import threading
import time

import pytest

import nerfw
from nerfw.plugin import Component, Options, WordFeatures

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="Needs fork")
LOCK, ENTERED = threading.Lock(), threading.Event()


class Locking(WordFeatures[Options]):
    """Holds a lock while it works, as libraries do."""

    def of_word(self, word):
        with LOCK:
            if word == "slowly":
                ENTERED.set()
                time.sleep(0.3)
            return [word]


@pytest.fixture(scope="module")
def model(corpus):
    registry = nerfw.Registry.discover()
    registry.register("feature", Component("locking", "", Locking))
    return nerfw.train(corpus[0], "en", features="locking", registry=registry, jobs=1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_the_same_model(model, corpus, duplicate):
    other = duplicate(model)
    assert other.fingerprint == model.fingerprint
    assert list(other.tag_many(corpus[1])) == list(model.tag_many(corpus[1]))


@needs_fork
def test_a_pool_maps_tag(corpus):
    model, texts = nerfw.train(corpus[0], "en", jobs=1), [note.text for note in corpus[1][:4]]
    expected = list(map(model.tag, texts))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(model.tag, texts).get(120) == expected
    assert any(note.entities for note in expected)


@needs_fork
def test_a_fork_while_another_thread_tags_can_tag(model):
    model.tag("Has asthma.")
    thread = threading.Thread(target=model.tag, args=["slowly"])
    thread.start()
    ENTERED.wait()
    child = multiprocessing.get_context("fork").Process(target=model.tag, args=["novel words"])
    child.start()
    child.join(30)
    child.kill()
    thread.join()
    assert child.exitcode == 0
