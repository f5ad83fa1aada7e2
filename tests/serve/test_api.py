import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from threading import Event

import pytest
from jsonschema import validate
from openapi_spec_validator import validate as validate_description

from nerfw import Document
from nerfw.serving.batching import Batcher

TOKEN = "a-token-for-these-tests"
REFUSED = [
    (b"", 400, "empty"),
    (b'{"text": "Zebulon', 400, "truncated"),
    (b"{'text': 'Zebulon'}", 400, "byte 1"),
    (b"Zebulon has fever", 400, "not valid JSON"),
    (b'{"text": "Zebulon"}\n{"text": "fever"}', 400, "trailing"),
    (b'{"text": "Zebulon \\ud83d."}', 400, "not valid JSON"),
    ('{"text": "Zebulon är sjuk"}'.encode("cp1252"), 400, "not UTF-8 (byte 18)"),
    (b'{"text": ' + b"[" * 100_000, 400, "nested"),
    (b'["Zebulon"]', 422, "got `array`"),
    (b'{"Zebulon": "fever"}', 422, "neither"),
    (b'{"text": "Zebulon", "texts": []}', 422, "both"),
    (b'{"text": null}', 422, "$.text"),
    (b'{"texts": "Zebulon"}', 422, "$.texts"),
    (b'{"texts": ["Zebulon", 7]}', 422, "$.texts[1]"),
    (b'{"texts": [{"Zebulon": ""}]}', 422, "field `text`"),
    (b'{"text": "", "id": ["Zebulon"]}', 422, "$.id"),
]


def test_concurrent_requests_get_what_tag_gives(served, model, model_folder, corpus, cli):
    texts = [document.text for document in corpus[1]] + ["", " ", "😀 no\0 fever\r\nFEVER, COUGH"]
    lines = cli(["tag", model_folder, *(f"--text={text}" for text in texts)]).stdout_bytes
    expected = list(map(json.loads, lines.splitlines()))
    assert any("attributes" in entity for note in expected for entity in note["entities"])
    client = served(model)
    assert client.ask({"texts": texts}) == (200, expected)
    with ThreadPoolExecutor(16) as clients:
        answers = list(clients.map(client.ask, ({"text": text} for text in texts)))
    assert answers == [(200, document | {"id": "1"}) for document in expected]


def test_ids_come_back_and_other_fields_do_not(served, model):
    client, note = served(model), {"id": 17, "text": "Fever.", "patient": "Zebulon"}
    expected = model.tag(Document("17", "Fever.")).to_dict()
    assert client.ask(note) == (200, expected)
    assert client.ask({"texts": ["Fever.", note]}) == (200, [expected | {"id": "1"}, expected])
    assert client.ask(json.dumps(note).encode("utf-8-sig")) == (200, expected)
    assert client.ask({"texts": []}) == (200, [])


def test_a_refusal_names_the_cause_and_quotes_nothing(served, model, caplog):
    client = served(model)
    for body, status, cause in REFUSED:
        given, answer = client.ask(body)
        assert (given, cause in answer["error"]) == (status, True), answer
        assert "Zebulon" not in answer["error"] + caplog.text
    assert client.ask(path="/tag")[0] == 405
    assert "POST /tag" in client.ask(path="/tags")[1]["error"]


def test_too_much_is_refused(served, model):
    client = served(model, max_bytes=100, max_texts=2)
    body = json.dumps({"text": "a" * 88}).encode()
    assert (len(body), client.ask(body)[0], client.ask(body + b" ")[0]) == (100, 200, 413)
    assert client.ask(iter([body, b" "]))[0] == 413  # In chunks, with no stated length.
    status, answer = client.ask(body * 100_000, Connection="close")
    assert (status, "--max-bytes" in answer["error"]) == (413, True)
    assert client.ask({"texts": ["", "", ""]})[0] == 413


def test_too_many_are_refused_until_one_ends(served, model):
    client, body = served(model, max_requests=1), b'{"text": ""}'
    with closing(client.begin(body)) as waiting:
        assert (client.ask(body)[0], client.ask(path="/health")[0]) == (429, 200)
        waiting.send(body)
        assert waiting.getresponse().status == 200
    assert client.ask(body)[0] == 200


def test_a_stalled_upload_gives_up_its_place(served, model):
    client, body = served(model, max_requests=1, upload_seconds=0.3), b'{"text": ""}'
    with closing(client.begin(body)) as stalled:
        assert stalled.getresponse().status == 408
    assert client.ask(b'{"texts": []}')[0] == 200


def test_without_a_token_only_loopback_names_are_answered(served, model):
    client, note = served(model), {"text": ""}
    for host in "localhost:80", "LOCALHOST", "[::1]:8000", "127.0.0.1":
        assert client.ask(note, Host=host, Origin=f"http://{host}")[0] == 200
    for host in "clinic.example", "localhost.example", "127.0.0.1.example:80", "[", "":
        assert client.ask(note, Host=host)[0] == client.ask(path="/", Host=host)[0] == 403
        assert client.ask(note, Origin=f"http://{host}")[0] == 403


def test_a_token_is_needed_once_it_is_set(served, model):
    client, note = served(model, token=TOKEN), {"text": ""}
    for wrong in "", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, "Bearer å":
        for path in "/tag", "/highlight":
            assert client.ask(note, path, Authorization=wrong)[0] == 401
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "clinic.example"}
    assert client.ask(note, **right)[0] == 200
    assert client.ask(path="/health") == (200, {"status": "ok"})
    assert client.ask(path="/health", **right)[1]["labels"] == model.labels


def test_a_crash_is_reported_without_its_message(served, model, caplog):
    def tag_many(notes):
        if "Zebulon" in notes[0].text:
            raise KeyError(notes[0].text)
        return model.tag_many(notes)

    broken = copy(model)
    client = served(broken)
    broken.tag_many = tag_many
    status, answer = client.ask({"text": "Zebulon"})
    assert (status, "KeyError" in answer["error"], "KeyError" in caplog.text) == (500, True, True)
    assert "Zebulon" not in answer["error"] + caplog.text
    assert client.ask({"text": "Fever."})[0] == 200


def test_the_description_is_valid_and_true(served, model):
    client = served(model, token=TOKEN)
    _, description = client.ask(path="/openapi.json")
    validate_description(description)
    operation = description["paths"]["/tag"]["post"]

    def check(value, place):
        schema = place["content"]["application/json"]["schema"]
        validate(value, schema | {"components": description["components"]})

    for body in {"text": "No chest pain."}, {"texts": ["Fever.", {"id": 2, "text": ""}]}:
        check(body, operation["requestBody"])
        for token in TOKEN, "wrong":
            status, answer = client.ask(body, Authorization=f"Bearer {token}")
            check(answer, operation["responses"][str(status)])


@pytest.mark.parametrize("bad", [None, "3"])
def test_what_comes_during_a_batch_is_the_next_and_fails_alone(bad):
    sizes, started, go_on = [], Event(), Event()

    def tag(notes):
        started.set()
        go_on.wait()
        sizes.append(len(notes))
        if any(note.id == bad for note in notes):
            raise ValueError
        return notes

    async def ask():
        batcher = Batcher(tag)
        first = asyncio.create_task(batcher.tag([Document("0", "")]))
        await asyncio.to_thread(started.wait)
        rest = [asyncio.create_task(batcher.tag([Document(str(n), "")])) for n in range(1, 6)]
        await asyncio.sleep(0)
        go_on.set()
        return await asyncio.gather(first, *rest, return_exceptions=True)

    ids = [answer[0].id if isinstance(answer, list) else None for answer in asyncio.run(ask())]
    assert sizes[:2] == [1, 5]
    assert ids == [None if str(number) == bad else str(number) for number in range(6)]
