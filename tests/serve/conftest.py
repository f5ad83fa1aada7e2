import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from threading import Thread

import pytest
import uvicorn

import nerfw
from nerfw.serving.access import Access
from nerfw.serving.app import create_app
from nerfw.serving.server import listen


@pytest.fixture(scope="session")
def model_folder(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    nerfw.train(corpus[0], "en", jobs=1).save(folder)
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return nerfw.load(model_folder)


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, body=None, path="/tag", **headers):
        """The status and the decoded answer. Without a body, it is a GET."""
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(self.connect()) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def begin(self, body):
        """A request that the server has taken up, and whose body is still to be sent."""
        connection = self.connect()
        connection.putrequest("POST", "/tag")
        connection.putheader("Content-Length", len(body))
        connection.putheader("Expect", "100-continue")
        connection.endheaders()
        assert connection.sock.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        return connection


@pytest.fixture
def client_of():
    return Client


@pytest.fixture
def served():
    """Serves a model on loopback, in a thread."""
    with ExitStack() as stack:

        def serve(model, **access):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            config = uvicorn.Config(create_app(model, Access(**access)), log_config=None, ws="none")
            server = uvicorn.Server(config)
            thread = Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return Client(listener.getsockname()[1])

        yield serve
