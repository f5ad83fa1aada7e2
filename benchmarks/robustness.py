"""What capitals, wraps, escapes and lost accents cost a model, and whether it finds listed terms.

Prints the tables of robustness.md. Run it with an earlier release's Python for that one's figures.
"""

import logging
from pathlib import Path
from time import process_time

import click
from measuring import timed
from spoiling import SPOILERS, spoil

import nerfw

CORPORA = {
    "bc5cdr": "en/bc5cdr/pubtator/{}.txt",
    "bc5cdr-conll": "en/bc5cdr/{}.tsv",
    "pharmaconer": "es/pharmaconer/{}",
    "1177": "sv/1177/{}.jsonl",
}
# What stands before and after each item of a list.
LISTS = {
    "lines": ("", "\n"),
    "bullets": ("- ", "\n"),
    "numbered": ("{}. ", "\n"),
    "tabs": ("", "\t"),
    "bars": ("", " | "),
    "HTML cells": ("<td>", "</td>"),
}
ITEMS_PER_LIST = 8


def f1(model, documents):
    return 100 * nerfw.score(documents, list(model.tag_many(documents))).f1


def spans(document):
    return {(entity.start, entity.end) for entity in document.entities}


def found_alone(model, documents):
    """The distinct mentions, in lower case, that the model finds when each is a whole note."""
    mentions = (entity.text.lower() for document in documents for entity in document.entities)
    terms = list(dict.fromkeys(mentions))
    tagged = zip(terms, model.tag_many(terms), strict=True)
    return [term for term, document in tagged if (0, len(term)) in spans(document)]


def found_in_lists(model, terms, before, after):
    """The share of the terms that are found, and how many entities span two of them."""
    texts, places = [], []
    for first in range(0, len(terms), ITEMS_PER_LIST):
        text, items = "", []
        for number, term in enumerate(terms[first : first + ITEMS_PER_LIST], 1):
            text += before.format(number)
            items.append((len(text), len(text) + len(term)))
            text += term + after
        texts.append(text)
        places.append(items)
    found = spanning = 0
    for items, document in zip(places, model.tag_many(texts), strict=True):
        found += len(spans(document) & set(items))
        for start, end in spans(document):
            spanning += sum(start < stop and first < end for first, stop in items) > 1
    return 100 * found / len(terms), spanning


def measure(model, documents, spoiled):
    clean = f1(model, documents)
    column = {"clean F1": f"{clean:.1f}"}
    column |= {name: f"{f1(model, notes) - clean:+.1f}" for name, notes in spoiled.items()}
    terms = found_alone(model, documents)
    column["terms found alone"] = f"{len(terms):,}"
    for name, (before, after) in LISTS.items():
        share, spanning = found_in_lists(model, terms, before, after)
        column[f"of them, as {name}"] = f"{share:.1f}% ({spanning})"
    return column


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--corpus", "corpora", multiple=True, type=click.Choice(list(CORPORA)))
@click.option("--split", default="test", show_default=True)
@click.option("--recipe", default="crf", show_default=True)
@click.option("--vectors/--no-vectors", default=True, help="Also train with the clinical text.")
@click.option("--only", multiple=True, help="Only the changes whose names start like this.")
@click.option("--cache", type=click.Path(path_type=Path), help="A folder for the vectors.")
def main(data, corpora, split, recipe, vectors, only, cache):
    logging.getLogger("nerfw").setLevel(logging.ERROR)
    columns = {}
    for corpus in corpora or ["bc5cdr", "pharmaconer", "1177"]:
        language = CORPORA[corpus][:2]
        train, test = (list(nerfw.read(data / CORPORA[corpus].format(n))) for n in ("train", split))
        spoiled = {
            name: [spoil(document, *changes) for document in test]
            for name, changes in SPOILERS.items()
            if name.startswith(only or "")
        }
        nerfw.train(train[:20], language, jobs=1)  # Loads the compiled code.
        for texts in [[], [data / language / "unlabelled" / "clinical"]][: 1 + vectors]:
            choices = {"recipe": recipe, "unlabelled": texts, "jobs": 1, "cache": cache}
            model, seconds = timed(nerfw.train, train, language, clock=process_time, **choices)
            column = {"training, CPU seconds": f"{seconds:.1f}"} | measure(model, test, spoiled)
            columns[corpus + " + vectors" * bool(texts)] = column
    print("| |", " | ".join(columns), "|\n| --- |" + " ---: |" * len(columns))
    for row in column:
        print(f"| {row} |", " | ".join(column[row] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
