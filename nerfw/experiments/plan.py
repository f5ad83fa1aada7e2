"""Lists a study's cells, and checks every one before any is trained."""

from collections.abc import Mapping
from typing import NamedTuple

from nerfw.errors import ConfigError, NerfwError, unknown_name
from nerfw.evaluation.scoring import find_scorer
from nerfw.experiments.cells import Cell, Setup, identify
from nerfw.experiments.corpus import Corpus, Split
from nerfw.experiments.rows import Point, Row, configure_row, expand_rows
from nerfw.experiments.study import DEFAULT_CORPUS, Study
from nerfw.identity import Identifier
from nerfw.io.cache import digest_of
from nerfw.pipeline import Pipeline
from nerfw.progress import log
from nerfw.recipes import Recipe, merge
from nerfw.registry import Registry
from nerfw.training import conditions_of


class Trial(NamedTuple):
    """A candidate of a search, with a cell per inner split."""

    candidate: Point
    cells: list[Cell]


SearchKey = tuple[str, str]
"""The names of a row and of an outer split."""


class Plan:
    def __init__(self, study: Study, registry: Registry) -> None:
        self.study, self._registry = study, registry
        self.seeds = study.seeds or [study.seed]
        self._all_rows = expand_rows(study)
        self.rows = _chosen(self._all_rows, study.only)
        self.baseline = self._shown("baseline", study.baseline) or next(iter(self.rows))
        self.analyzed = self._shown("row to analyze", study.analyze) or [*self.rows][-1]
        for mode in study.modes:
            find_scorer(mode, registry)
        self.corpus = Corpus(study, registry)
        self._given = conditions_of(self.corpus.select(self.corpus.splits[0].train))
        self._identifier = Identifier()
        self.setups: dict[str, Setup] = {}
        self.searches: dict[SearchKey, list[Trial]] = {}
        for row in self.rows.values():
            searched = self.searched_row(row)
            for split in self.corpus.splits:
                if (
                    len(searched.candidates) > 1
                    and (searched.name, split.name) not in self.searches
                ):
                    self.searches[searched.name, split.name] = self._trials(searched, split)
            self.cells(row, row.candidates[0], self.corpus.splits[0])
        used = {path for setup in self.setups.values() for path in setup.unlabelled}
        for name, paths in study.data.unlabelled.items():
            if used.isdisjoint(paths):
                log.warning("No row learns from the unlabelled text %r.", name)

    def searched_row(self, row: Row) -> Row:
        """The row whose search chooses for this one."""
        if (name := row.search.row or row.name) not in self._all_rows:
            raise ConfigError(f"search.row: {unknown_name('row', name, self._all_rows)}")
        searched = self._all_rows[name] if len(row.candidates) > 1 else row
        if not row.candidates[0].labels.keys() <= searched.candidates[0].labels.keys():
            raise ConfigError(f"The row {name!r} does not search all that {row.name!r} does.")
        return searched

    def cells(self, row: Row, candidate: Point, split: Split) -> list[Cell]:
        """The row's final cells on an outer split, one per seed."""
        return [
            Cell(
                ", ".join(
                    [row.name]
                    + [f"seed {seed}"] * (len(self.seeds) > 1)
                    + [split.name] * (len(self.corpus.splits) > 1)
                ),
                self._setup(row, candidate, seed),
                split,
            )
            for seed in self.seeds
        ]

    def _trials(self, row: Row, outer: Split) -> list[Trial]:
        inner = self.corpus.inner(outer, row.search.folds)
        setups = [self._setup(row, candidate, self.seeds[0]) for candidate in row.candidates]
        return [
            Trial(point, [Cell(f"{row.name}, {point}, {each.name}", setup, each) for each in inner])
            for point, setup in zip(row.candidates, setups, strict=True)
        ]

    def _setup(self, row: Row, candidate: Point, seed: int) -> Setup:
        layer = merge(row.layer, candidate.layer)
        if (key := digest_of([layer, seed])) not in self.setups:
            try:
                self.setups[key] = self._checked(layer, seed)
            except NerfwError as error:
                raise ConfigError(f"In the row {row.name!r}: {error}") from None
        return self.setups[key]

    def _checked(self, layer: Recipe, seed: int) -> Setup:
        corpus = str(layer.get("unlabelled", DEFAULT_CORPUS))
        corpora = self.study.data.unlabelled
        texts = [] if layer.get("unlabelled") is False else corpora.get(corpus, [])
        flag = "PATH" if corpus == DEFAULT_CORPUS else f"{corpus}=PATH"
        missing = ConfigError(
            f"It learns from unlabelled text. Give that with --unlabelled {flag}, or in "
            f"data.unlabelled. The corpora given: {', '.join(corpora) or 'none'}."
        )
        if layer.get("unlabelled") and not texts:
            raise missing
        pipeline = self._pipeline(layer, seed, bool(texts))
        if pipeline.needs_text and not texts:
            raise missing
        if texts and not pipeline.needs_text:
            pipeline = self._pipeline(layer, seed, False)
        return identify(self._identifier, pipeline, texts if pipeline.needs_text else [], corpus)

    def _pipeline(self, layer: Recipe, seed: int, unlabelled: bool) -> Pipeline:
        given = {*self._given, "unlabelled"} if unlabelled else self._given
        config = configure_row(layer, seed, self.study.seed, given, self._registry)
        pipeline = Pipeline(config, registry=self._registry, jobs=1)
        pipeline.check()
        return pipeline

    def _shown(self, what: str, name: str | None) -> str | None:
        if name is not None and name not in self._all_rows:
            raise ConfigError(unknown_name(what, name, self._all_rows))
        return name if name in self.rows else None


def _chosen(rows: Mapping[str, Row], only: list[str] | None) -> dict[str, Row]:
    if unknown := [name for name in only or () if name not in rows]:
        raise ConfigError(unknown_name("row", unknown[0], rows))
    return {name: row for name, row in rows.items() if not only or name in only}
