"""Accuracy and speed of the lemmatizers and POS, beside the libraries called directly.

python benchmarks/languages.py --lang sv sv_talbanken-ud-test.conllu [--stanza]
"""

import argparse
from itertools import pairwise
from time import process_time

import numpy as np
import simplemma
from measuring import timed

import nerfw
from nerfw.pipeline import Pipeline
from nerfw.plugin import GivenTokens
from nerfw_plugins.annotators import stanza_files


def pipeline(language, lemmatizer, pos, layers=("lemma", "pos")):
    settings = {"tokenizer": "given", "lemmatizer": lemmatizer, "annotators.pos": pos}
    return Pipeline(nerfw.configure(language, settings=settings), only=[], layers=layers, jobs=1)


def bare_simplemma(language):
    lemmatize = simplemma.Lemmatizer().lemmatize
    return lambda sentences: [lemmatize(word, language) for each in sentences for word in each]


def bare_stanza(language):
    import stanza
    import torch

    torch.set_num_threads(1)
    return stanza.Pipeline(
        language,
        dir=str(stanza_files.folder()),
        processors="tokenize,pos,lemma",
        tokenize_pretokenized=True,
        download_method=None,
        logging_level="ERROR",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", help="a CoNLL-U file")
    parser.add_argument("--lang", required=True)
    parser.add_argument("--stanza", action="store_true", help="measure Stanza's models too")
    arguments = parser.parse_args()

    language, documents = arguments.lang, nerfw.read(arguments.treebank)
    gold = pipeline(language, "column", "column").batch(documents, ["lemma", "pos"])
    words = gold.layer("word").strings()
    sentences = [words[first:last] for first, last in pairwise(gold.sentence_bounds)]
    warm_up = nerfw.Document("", "a", tokens=GivenTokens([0], [1], [0]))
    methods = [("simplemma", ["lemma"], bare_simplemma)]
    if arguments.stanza:
        methods.append(("stanza", ["lemma", "pos"], bare_stanza))
    for name, layers, make_bare in methods:
        ours, bare = pipeline(language, name, "stanza", layers), make_bare(language)
        ours.batch([warm_up], layers)  # Loading the models is not timed.
        bare([["a"]])
        found, seconds = timed(ours.part("lemmatizer").annotate, gold, layers, clock=process_time)
        _, bare_seconds = timed(bare, sentences, clock=process_time)
        print(f"{name}: {len(words) / seconds:,.0f} tokens/s, {bare_seconds / seconds:.2f}x bare")
        for layer in layers:
            right = np.equal(found[layer].strings(), gold.layer(layer).strings())
            print(f"  {layer}: {right.mean():.1%} of {len(words):,} tokens")


if __name__ == "__main__":
    main()
