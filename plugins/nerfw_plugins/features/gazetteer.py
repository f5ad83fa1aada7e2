"""Where the terms of the user's own list stand, in any case. A model keeps the terms' hashes."""

from collections.abc import Iterator

import numpy as np

from nerfw.io.sources import Source
from nerfw.native.arrays import Hashes, Ints, bounds_of, ranges
from nerfw.native.hashing import HashTable, hashes_of, pair_hashes
from nerfw.plugin import (
    Batch,
    ConfigError,
    Context,
    Document,
    Features,
    Likeness,
    State,
    TokenFeatures,
    progress,
)
from nerfw.plugin.terms import LABELLED_BY_TERMS
from nerfw.terms.files import TermFile
from nerfw.terms.matcher import Matcher, Matches, token_hashes
from nerfw.terms.reading import permitted_chunks, terms_of
from nerfw.terms.tables import Term, named_cells, numbered_cells
from nerfw_plugins.features import GazetteerOptions, ListedOptions

_SINGLE, _FIRST, _MIDDLE, _LAST = range(4)


class Gazetteer(TokenFeatures[GazetteerOptions]):
    """A token's features are each matching term's class, with the token's place in the term."""

    def fit(self, batch: Batch) -> None:
        chunks = []
        with progress("Reading terms") as advance:
            for chunk in permitted_chunks(self._rows(), self.context.privacy):
                terms = self.context.tokenizer.tokenize([Document("", term.name) for term in chunk])
                classes = hashes_of([term.label for term in chunk])
                chunks.append(
                    (token_hashes(terms, "lower"), np.diff(terms.document_bounds), classes)
                )
                advance(len(chunk))
        if not chunks:
            raise Source(self.options.path).error("This list has no terms.")
        hashes, lengths, classes = map(np.concatenate, zip(*chunks, strict=True))
        state = dict(Matcher.of_hashes(hashes, bounds_of(lengths)).state())
        state["classes"] = classes[state.pop("phrases")]
        self.restore(state)

    def of_tokens(self, batch: Batch) -> Features:
        matches = self._matcher.find_in(batch, "lower")
        matches = matches.only(np.argsort(matches.ends - matches.starts, kind="stable"))
        return _match_features(matches, self._state["classes"][matches.phrases], len(batch))

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state = state
        self._matcher = Matcher(
            state["prefixes"], state["counts"], np.arange(len(state["classes"]))
        )

    def _rows(self) -> Iterator[Term]:
        """Each term, with its class as its label."""
        options = self.options
        if options.column is None:
            file = TermFile(path=options.path, encoding=options.encoding)
            return terms_of(file, self.context.language.resources)
        source = Source(options.path, options.encoding)
        columns = [column for column in (options.column, options.class_column) if column]
        if isinstance(options.column, str):
            rows = named_cells(source, list(map(str, columns)))
        else:
            rows = numbered_cells(source, [int(column) - 1 for column in columns])
        return (Term(term, "".join(kind)) for _, (term, *kind) in rows)


class ListedTerms(TokenFeatures[ListedOptions]):
    """The same for the mentions of the pipeline's term lists. A mention has several classes: its
    label, alone and with its likeness, its concept's head word, and that word's ending."""

    def __init__(self, options: ListedOptions, context: Context) -> None:
        super().__init__(options, context)
        if context.terms is None:
            raise ConfigError("The feature 'terms' needs a term list. Give one with --terms.")
        self._finder = context.terms

    @property
    def emphasis(self) -> float:
        return self.options.emphasis

    def of_tokens(self, batch: Batch) -> Features:
        # Where the mentions are the labels, this feature would leave the others nothing to learn.
        shown = np.array([LABELLED_BY_TERMS not in note.meta for note in batch.documents], bool)
        found = self._finder.find(batch)
        starts, ends, names, likenesses = found.only(shown[batch.document_ids[found.starts]])
        labels = hashes_of(self._finder.labels)[self._finder.list.name_labels[names]]
        labels = pair_hashes(labels, (likenesses == Likeness.DOUBTFUL).astype(np.uint64))
        distinct, numbers = np.unique(names, return_inverse=True)
        heads = list(map(self._head, distinct.tolist()))
        details = (
            likenesses.astype(np.uint64),
            hashes_of(heads)[numbers],
            hashes_of([f"…{head[-3:]}" for head in heads])[numbers],
        )
        classes = np.concatenate([labels, *(pair_hashes(labels, detail) for detail in details)])
        matches = Matches(*(np.tile(column, len(details) + 1) for column in (starts, ends, names)))
        features = _match_features(matches, classes, len(batch))
        return Features(features.indptr, features.hashes, features.data * self.options.scale)

    def _head(self, name: int) -> str:
        """The last word of the concept's preferred name, before any comma."""
        terms = self._finder.list
        concept = terms.name_concepts[name]
        preferred = terms.names[terms.preferred[concept] if concept >= 0 else name]
        return preferred.partition(", ")[0].rpartition(" ")[2].lower()


def _match_features(matches: Matches, classes: Hashes, token_count: int) -> Features:
    """For each token, the class of each match over it, joined with its place in that match."""
    lengths = matches.ends - matches.starts
    tokens, bounds = ranges(matches.starts, lengths), bounds_of(lengths)
    places = np.full(len(tokens), _MIDDLE, np.uint64)
    places[bounds[:-1]] = _FIRST
    places[bounds[1:] - 1] = np.where(lengths > 1, _LAST, _SINGLE)
    return _by_token(tokens, pair_hashes(np.repeat(classes, lengths), places), token_count)


def _by_token(tokens: Ints, hashes: Hashes, count: int) -> Features:
    once = HashTable(pair_hashes(hashes, tokens.astype(np.uint64))).firsts
    bounds = bounds_of(np.bincount(tokens[once], minlength=count))
    in_order = hashes[once][np.argsort(tokens[once], kind="stable")]
    return Features(bounds, in_order, np.ones(len(once), np.float32))
