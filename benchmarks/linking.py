"""Linking accuracy on gold spans, and speed beside the nearest name by TF-IDF.

python benchmarks/linking.py DATA [--split dev|test] [--only NAME] [--speed]
"""

import argparse
from pathlib import Path
from time import perf_counter

import numpy as np

import nerfw

CORPORA = {
    "NCBI-disease": ("en", "ncbi-disease/pubtator/{}.txt", "medic.tsv.gz", None),
    "BC5CDR diseases": ("en", "bc5cdr/pubtator/{}.txt", "medic.tsv.gz", "Disease"),
    "BC5CDR chemicals": ("en", "bc5cdr/pubtator/{}.txt", "mesh-chemicals.tsv.gz", "Chemical"),
    "CodiEsp": ("es", "codiesp/{}.jsonl.gz", "cie-10.tsv.gz", None),
    "KSH97-P": ("sv", "ksh97p/{}.jsonl", "ksh97p.tsv", None),
}


def splits(data, name, split):
    """For test, it trains on train and dev. Where there is no dev, a third of train serves."""
    language, pattern, _, label = CORPORA[name]

    def read(part):
        path = data / language / pattern.format(part)
        documents = nerfw.read(path) if path.exists() else []
        return [
            note.with_entities(
                [entity for entity in note.entities if label in (None, entity.label)]
            )
            for note in documents
        ]

    train, dev = read("train"), read("dev")
    if split == "test":
        return train + dev, read("test")
    return (train, dev) if dev else ([*train[::3], *train[1::3]], train[2::3])


def ids(entity):
    return {part.strip() for part in entity.attributes.get("concept", "-1").split("|")} - {"-1"}


def outcomes(model, train, gold):
    """For each coded gold mention: whether it is right, its score, and whether it is unseen."""
    seen = {entity.text.lower() for note in train for entity in note.entities}
    seen |= {name.lower() for name in model.pipeline.terms.list.names}
    bare = [
        note.with_entities(
            [nerfw.Entity(entity.label, entity.fragments) for entity in note.entities]
        )
        for note in gold
    ]
    for note, linked in zip(gold, model.tag_many(bare, keep_entities=True), strict=True):
        by_key = {entity.key: entity for entity in linked.entities}
        for entity in filter(ids, note.entities):
            found = by_key[entity.key]
            score = found.attributes.get("concept_score", np.nan)
            yield bool(ids(entity) & ids(found)), score, entity.text.lower() not in seen


def calibration_error(right, scores):
    bins = np.minimum(scores * 10, 9).astype(int)
    return np.abs(np.bincount(bins, right - scores)).sum() / len(right)


def speeds(model, train, gold):
    """Distinct mentions a second, for a new linker and for the peer. Each has its index built."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    keys = {(entity.label, entity.text) for note in gold for entity in note.entities}
    names = [*model.pipeline.terms.list.names, *(e.text for note in train for e in note.entities)]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    by_trigram = vectorizer.fit_transform([*dict.fromkeys(names)]).T.tocsr()
    texts, start = [text for _, text in keys], perf_counter()
    for first in range(0, len(texts), 100):
        cosines = vectorizer.transform(texts[first : first + 100]) @ by_trigram
        cosines.toarray().argmax(axis=1)
    peer, best = perf_counter() - start, np.inf
    linker = model.pipeline.stages["stages.linker"]
    for _ in range(3):
        linker.restore(linker.state())  # It forgets the mentions that it has met.
        start = perf_counter()
        linker.links(keys)
        best = min(best, perf_counter() - start)
    return len(keys) / best, len(keys) / peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--only", action="append", choices=CORPORA)
    parser.add_argument("--list-alone", action="store_true", help="Train on no coded mention.")
    parser.add_argument("--speed", action="store_true", help="Needs scikit-learn.")
    arguments = parser.parse_args()
    for name in arguments.only or CORPORA:
        language, _, terms, _ = CORPORA[name]
        train, gold = splits(arguments.data, name, arguments.split)
        train, start = [] if arguments.list_alone else train, perf_counter()
        model = nerfw.train(
            train or None,
            language,
            terms=[arguments.data / language / "terms" / terms],
            recipe={"tagger": False, "stages": ["linker"]},
            jobs=1,
        )
        seconds = perf_counter() - start
        right, scores, unseen = map(np.array, zip(*outcomes(model, train, gold), strict=True))
        coded = ~np.isnan(scores)
        print(
            f"{name}: accuracy {right.mean():.1%}, unseen {right[unseen].mean():.1%} of "
            f"{unseen.sum()}, no code {1 - coded.mean():.1%}, calibration error "
            f"{calibration_error(right[coded], scores[coded]):.3f}, training {seconds:.0f} s"
        )
        if arguments.speed:
            ours, peer = speeds(model, train, gold)
            print(
                f"  distinct mentions a second: {ours:,.0f}, peer {peer:,.0f}, {ours / peer:.1f}x"
            )


if __name__ == "__main__":
    main()
