import socket

import pytest

import nerfw
from nerfw.pipeline import Pipeline


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("Sockets are disabled.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert not attempts


@pytest.fixture
def batch_of():
    """Tokenize texts or documents, and add these layers."""

    def make(documents, *layers, language="en", cache=None, **settings):
        documents = [
            nerfw.Document(f"n{number}", each) if isinstance(each, str) else each
            for number, each in enumerate(documents)
        ]
        config = nerfw.configure(language, settings=settings)
        return Pipeline(config, only=[], layers=layers, jobs=1, cache=cache).batch(documents)

    return make
