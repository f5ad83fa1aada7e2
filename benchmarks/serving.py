"""Small calls and the server, beside their peers. WORK keeps the models between runs.

    python benchmarks/serving.py calls DATA WORK
    python benchmarks/serving.py server DATA WORK --peer-python PYTHON
    python benchmarks/serving.py memory DATA WORK

PYTHON has medspacy, starlette, uvicorn, httptools and uvloop. All load goes to loopback.
"""

import argparse
import asyncio
import json
import re
import resource
import subprocess
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter, process_time

import peer
import psutil
import pycrfsuite
from measuring import NERFW, timed

import nerfw

CLIENTS = 16


def unseen_texts(data):
    folder = data / "en/ncbi-disease/pubtator"
    abstracts = [d.text for part in ("dev", "test") for d in nerfw.read(folder / f"{part}.txt")]
    return {
        "sentence": [found[0] for text in abstracts for found in peer.SENTENCE.finditer(text)],
        "abstract": abstracts,
        "visit note": [note.text for note in nerfw.read(data / "en/aci-bench-notes.csv")],
    }


def calls(work, texts):
    """Each text is tagged once, by a model that has just been loaded. The two take turns."""
    if not (work / "peer.crf").exists():
        peer.train(work / "train.jsonl", work / "peer.crf", {})
    tagger = pycrfsuite.Tagger()
    tagger.open(str(work / "peer.crf"))
    list(nerfw.load(work / "model").tag_many(texts["abstract"]))  # Loads the compiled code.
    for kind, unseen in texts.items():
        model = nerfw.load(work / "model")
        model.tag("No breast cancer.")
        ways, seconds = [model.tag, lambda text: peer.find(tagger, text, {})], [0, 0]
        for first in range(0, len(unseen), 50):
            for number, way in enumerate(ways):
                tagged = map(way, unseen[first : first + 50])
                seconds[number] += timed(list, tagged, clock=process_time)[1]
        ours, theirs = (1000 * total / len(unseen) for total in seconds)
        print(f"{kind}: {ours:.2f} ms, peer {theirs:.2f} ms, {theirs / ours:.2f}x")
    command, runs = [NERFW, "tag", work / "model", "--text", "No breast cancer."], []
    for _ in range(5):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        _, wall = timed(subprocess.run, command, check=True, capture_output=True)
        runs.append((wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before))
    wall, cpu = map(min, zip(*runs, strict=True))
    print(f"command line: {wall:.2f} s, CPU {cpu:.2f} s")


@contextmanager
def serving(*command):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving on"))
            yield psutil.Process(process.pid), int(line.rpartition(":")[2])
        finally:
            process.terminate()


async def ask(port, texts, on_answer=lambda text, body: None):
    """Each client sends its next note when it has the last one's answer."""
    remaining = iter(texts)

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for text in remaining:
            body = json.dumps({"text": text}).encode()
            head = b"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
            writer.write(head % len(body) + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            assert headers.startswith(b"HTTP/1.1 200"), headers
            on_answer(text, await reader.readexactly(int(re.search(rb"length: (\d+)", headers)[1])))
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))


def rates(process, port, texts):
    """Notes a second, by the clock and by the server's CPU time; and each text's answer."""
    answers, start, cpu = {}, perf_counter(), sum(process.cpu_times()[:2])
    asyncio.run(ask(port, texts, answers.__setitem__))
    wall, cpu = perf_counter() - start, sum(process.cpu_times()[:2]) - cpu
    return len(texts) / wall, len(texts) / cpu, answers


def server(work, texts, peer_python):
    model, script = nerfw.load(work / "model"), Path(__file__).with_name("serving_peer.py")
    with (
        serving(NERFW, "serve", work / "model", "--port", "0") as ours,
        serving(peer_python, script, work / "train.jsonl", work / "spacy") as theirs,
    ):
        for running in ours, theirs:
            rates(*running, texts["sentence"][:CLIENTS])
        for kind, unseen in texts.items():
            wall, cpu, answers = rates(*ours, list(islice(cycle(unseen), 2000)))
            assert all(json.loads(answers[text]) == model.tag(text).to_dict() for text in unseen)
            peer_wall, peer_cpu, _ = rates(*theirs, unseen[: 400 if kind == "sentence" else 64])
            print(
                f"{kind}: {wall:,.0f}/s, peer {peer_wall:,.0f}/s, {wall / peer_wall:.1f}x; "
                f"per CPU second {cpu:,.0f}, peer {peer_cpu:,.0f}, {cpu / peer_cpu:.1f}x"
            )


def memory(work, texts):
    """Each request has five new words, so the model's cache of words fills several times over."""
    requests = (
        f"{sentence} Seen by {' '.join(f'{5 * number + word:06d}' for word in range(5))}."
        for number, sentence in enumerate(cycle(texts["sentence"]))
    )
    with serving(NERFW, "serve", work / "model", "--port", "0") as (process, port):
        for done in range(10_000, 100_001, 10_000):
            asyncio.run(ask(port, islice(requests, 10_000)))
            print(f"{done:,} requests: {process.memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["calls", "server", "memory"])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peer-python", type=Path)
    given = parser.parse_args()
    if given.what == "server" and not given.peer_python:
        parser.error("server needs --peer-python.")
    if not (given.work / "model").exists():
        gold = nerfw.read(given.data / "en/ncbi-disease/pubtator/train.txt")
        nerfw.write(gold, given.work / "train.jsonl")
        nerfw.train(gold, "en").save(given.work / "model")
    extra = [given.peer_python] * (given.what == "server")
    benchmark = {"calls": calls, "server": server, "memory": memory}[given.what]
    benchmark(given.work, unseen_texts(given.data), *extra)
