"""Times nerfw's CRF beside the python-crfsuite peer, as whole commands, and scores both."""

import gzip
import json
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from measuring import NERFW, measure
from peer import TOKEN

import nerfw

PEER = [sys.executable, Path(__file__).with_name("peer.py")]
CORPORA = {
    "ncbi-disease": "en/ncbi-disease/{}.tsv",
    "bc5cdr": "en/bc5cdr/{}.tsv",
    "chia": "en/chia/{}",
    "pharmaconer": "es/pharmaconer/{}",
    "ct-ebm-sp": "es/ct-ebm-sp/{}",
    "1177": "sv/1177/{}.jsonl",
}
NOTE_CHARACTERS = 2000


@cache
def write_notes(folder, tokens, target):
    """Notes made of distinct lines of clinical, then medical, text. Gives their token count."""
    seen, note, count = set(), "", 0
    with target.open("w", encoding="utf-8") as notes:
        for path in sorted(folder.glob("clinical/*.gz")) + sorted(folder.glob("medical/*.gz")):
            with gzip.open(path, "rt", encoding="utf-8") as lines:
                for line in lines:
                    note += "" if line in seen else line
                    seen.add(line)
                    if len(note) >= NOTE_CHARACTERS:
                        record = {"id": str(len(seen)), "text": note}
                        notes.write(json.dumps(record, ensure_ascii=False) + "\n")
                        count, note = count + len(TOKEN.findall(note)), ""
                        if count >= tokens:
                            return count
    return count


def report(what, ours, peers):
    click.echo(
        f"  {what}: nerfw {ours.seconds:.2f} s, {ours.megabytes:.0f} MB;"
        f" peer {peers.seconds:.2f} s, {peers.megabytes:.0f} MB;"
        f" {peers.seconds / ours.seconds:.1f}x"
    )


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--corpus", "corpora", multiple=True, type=click.Choice(CORPORA), default=CORPORA)
@click.option("--tag", "tagging", multiple=True, default=["ncbi-disease", "ct-ebm-sp"])
@click.option("--tokens", default=3_000_000, help="How much to tag with the models of --tag.")
@click.option("--vectors", type=Path, help="word2vec text: both sides add it as features.")
@click.option("--as", "kind", type=click.Choice(["binemb", "rawemb"]), default="binemb")
@click.option("--cores", default=2, help="Also train with this many cores.")
def main(data, corpora, tagging, tokens, vectors, kind, cores):
    own_flags, peer_flags = [], []
    if vectors:
        features = f"word,shape,affixes,word-ngrams,{kind}"
        own_flags = ["--embeddings", vectors, "--features", features]
        own_flags += ["--set=features.affixes.window=2", "--set=features.affixes.lengths=[2,3,4]"]
        own_flags += [f"--set=features.{kind}.window=2"]
        peer_flags = ["--vectors", vectors, "--as", kind]
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        train, test, found = (scratch / f"{name}.jsonl" for name in ("train", "test", "found"))
        model, peer_model = scratch / "model", scratch / "peer.crfsuite"
        for name in corpora:
            click.echo(name)
            language, gold = CORPORA[name][:2], nerfw.read(data / CORPORA[name].format("test"))
            nerfw.write(nerfw.read(data / CORPORA[name].format("train")), train)
            nerfw.write([nerfw.Document(each.id, each.text) for each in gold], test)
            training = [NERFW, "train", train, "--lang", language, "-o", model, *own_flags]
            if name == corpora[0]:
                measure(*training)  # Compiles the kernels.
            ours = measure(*training, "--jobs", 1)
            report("train", ours, measure(*PEER, "train", train, peer_model, *peer_flags))

            def tag(notes):
                return measure(NERFW, "tag", model, notes, "--jobs", 1, stdout=found)

            def peer_tag(notes):
                return measure(*PEER, "tag", peer_model, notes, found, *peer_flags)

            for system, run in (("nerfw", tag), ("peer", peer_tag)):
                run(test)
                scores = nerfw.score(gold, nerfw.read(found))
                click.echo(f"  test F1: {system} {100 * scores.f1:.1f}")
            if name in tagging:
                notes = scratch / f"{language}.jsonl"
                count = write_notes(data / language / "unlabelled", tokens, notes)
                report(f"tag {count:,} tokens", tag(notes), peer_tag(notes))
            if cores > 1:
                several = measure(*training, "--jobs", cores).seconds
                click.echo(
                    f"  train on {cores} cores: {several:.2f} s; {ours.seconds / several:.2f}x"
                )


if __name__ == "__main__":
    main()
