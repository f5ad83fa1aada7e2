"""Embeddings and clusters beside their reference programs. Both sides get the same cores."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from measuring import NERFW, measure

import nerfw
from nerfw.pipeline import Pipeline
from nerfw.representations.fitting import corpus_of

BARE_GENSIM = """
import sys
from gensim import models
name, tokens, output, jobs, buckets = sys.argv[1:]
own = {"sg": 1, "bucket": int(buckets)} if name == "FastText" else {}
model = getattr(models, name)(corpus_file=tokens, alpha=0.05, workers=int(jobs), **own)
model.wv.save_word2vec_format(output)
"""
existing = click.Path(exists=True, resolve_path=True, path_type=Path)


class Bench:
    """The text as it is for nerfw, and as lower-cased tokens for the other side."""

    def __init__(self, texts, language, jobs, folder):
        self.texts, self.language, self.jobs, self.folder = texts, language, jobs, folder
        self.text = corpus_of(Pipeline(nerfw.configure(language)), texts, "word").text()
        self.tokens = folder / "tokens.txt"
        spellings = np.array([*self.text.words, "\n"], object)
        with self.tokens.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(spellings[ids]) for ids in self.text.chunks())
        print(f"{self.text.counts.sum():,} tokens, {(self.text.counts >= 5).sum():,} words kept")

    def nerfw(self, *arguments, copies=1):
        common = [*arguments, "--lang", self.language, "--jobs", self.jobs]
        with self.tokens.open(encoding="utf-8") as file:
            (self.folder / "small.txt").write_text(file.read(20_000), encoding="utf-8")
        measure(NERFW, *common, "small.txt")  # The first run ever compiles the kernels.
        return measure(NERFW, *common, *self.texts * copies)

    def f1(self, train, test, **choices):
        model = nerfw.train(nerfw.read(train), self.language, jobs=self.jobs, **choices)
        return nerfw.evaluate(model, nerfw.read(test)).f1

    def information(self, paths):
        """Bits of mutual information between the clusters of adjacent tokens."""
        rows = (line.split("\t") for line in paths.read_text(encoding="utf-8").splitlines())
        bits = {word: path for path, word, _ in rows}
        names, clusters = np.unique([bits.get(w, "") for w in self.text.words], return_inverse=True)
        stream = np.concatenate([clusters[ids[ids >= 0]] for ids in self.text.chunks()])
        joint = np.zeros((len(names), len(names)))
        np.add.at(joint, (stream[:-1], stream[1:]), 1)
        joint = joint[np.ix_(names != "", names != "")]
        joint /= joint.sum()
        apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        return np.sum(joint[joint > 0] * np.log2(joint[joint > 0] / apart[joint > 0]))


@click.group()
@click.option("--text", "texts", multiple=True, required=True, type=existing)
@click.option("--lang", "language", required=True)
@click.option("--jobs", default=1)
@click.option("--keep", type=existing, help="A folder in which to leave the results.")
@click.pass_context
def main(context, texts, language, jobs, keep):
    folder = keep or Path(context.with_resource(TemporaryDirectory()))
    os.chdir(folder)
    context.obj = Bench(texts, language, jobs, folder)


def report(name, ours, theirs):
    print(f"{name}: nerfw {ours:.1f} s, reference {theirs:.1f} s, {theirs / ours:.2f}x as fast")


@main.command()
@click.option("--reference", required=True, type=existing, help="The wcluster program.")
@click.pass_obj
def brown(bench, reference):
    """1,000 clusters: time and mutual information."""
    ours, _ = bench.nerfw("cluster", "-o", "nerfw.paths")
    options = f"--c 1000 --min-occur 5 --threads {bench.jobs} --output_dir reference".split()
    theirs, _ = measure(reference, "--text", bench.tokens, *options)
    report("brown", ours, theirs)
    own, other = (bench.information(bench.folder / f) for f in ("nerfw.paths", "reference/paths"))
    print(f"Mutual information: nerfw {own:.4f} bits, reference {other:.4f}, {own / other:.2%}")


@main.command()
@click.option("--reference", required=True, type=existing, help="The folder of GloVe's programs.")
@click.option("--train", type=existing, help="Compare the vectors as features, with --dev.")
@click.option("--dev", type=existing)
@click.pass_obj
def glove(bench, reference, train, dev):
    """300 dimensions, from text to vectors."""
    ours, _ = bench.nerfw("embed", "--method", "glove", "--dim", 300, "-o", "nerfw.txt")
    steps = [
        ("vocab_count -min-count 5", "tokens.txt", "vocab"),
        ("cooccur -vocab-file vocab -window-size 5", "tokens.txt", "cells"),
        ("shuffle", "cells", "shuffled"),
        (
            f"glove -vocab-file vocab -input-file shuffled -save-file reference -vector-size 300 "
            f"-x-max 10 -iter 15 -threads {bench.jobs}",
            os.devnull,
            os.devnull,
        ),
    ]
    theirs = 0
    for command, source, sink in steps:
        program, *options = command.split()
        theirs += measure(reference / program, *options, stdin=source, stdout=sink)[0]
    report("glove", ours, theirs)
    for name in ("nerfw", "reference") if train else ():
        for features in (None, "rawemb"):
            f1 = bench.f1(train, dev, embeddings=Path(f"{name}.txt"), features=features)
            print(f"F1 with the vectors of {name} and {features or 'default'} features: {f1:.1%}")


@main.command()
@click.option("--train", required=True, type=existing)
@click.option("--test", required=True, type=existing)
@click.option("--cache", type=existing)
@click.pass_obj
def accuracy(bench, train, test, cache):
    """The default recipe's F1 without and with --unlabelled."""
    plain, helped = (bench.f1(train, test, unlabelled=u, cache=cache) for u in ((), bench.texts))
    print(f"F1 {plain:.1%}, and {helped:.1%} with the text: {100 * (helped - plain):+.1f} points")


@main.command()
@click.pass_obj
def gensim(bench):
    """word2vec and fastText, against bare gensim on text that is tokenized already."""
    buckets = 4 * (bench.text.counts >= 5).sum()
    for name in ("Word2Vec", "FastText"):
        ours, _ = bench.nerfw("embed", "--method", name.lower(), "-o", "nerfw.txt")
        arguments = name, bench.tokens, "gensim.txt", bench.jobs, buckets
        report(name, ours, measure(sys.executable, "-c", BARE_GENSIM, *arguments)[0])


@main.command()
@click.option("--method", "methods", multiple=True, default=["svd", "brown", "glove", "word2vec"])
@click.pass_obj
def memory(bench, methods):
    """Peak memory on the text, and on ten copies of it with the same vocabulary."""
    for method in methods:
        peaks = []
        for copies in (1, 10):
            if method == "brown":
                command = f"cluster --min-count {5 * copies}"
            else:
                command = f"embed --method {method} --set embeddings.min_count={5 * copies}"
                command += "" if method == "svd" else " --set embeddings.epochs=1"
            peaks.append(bench.nerfw(*command.split(), "-o", "out", copies=copies)[1])
        print(f"{method}: {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB on ten times the text")


if __name__ == "__main__":
    main()
