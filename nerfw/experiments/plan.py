"""Lists a study's cells, and checks every one before any is trained."""

from collections.abc import Mapping
from typing import NamedTuple

from nerfw.errors import ConfigError, NerfwError, unknown_name
from nerfw.experiments.cells import Cell
from nerfw.experiments.corpus import LabelledData, Split
from nerfw.experiments.rows import Point, Row, expand_rows
from nerfw.experiments.setups import Setup, Setups
from nerfw.experiments.study import Study
from nerfw.io.cache import digest_of
from nerfw.progress import log
from nerfw.recipes import merge
from nerfw.registry import Registry


class Trial(NamedTuple):
    """A candidate of a search, with a cell per inner split."""

    candidate: Point
    cells: list[Cell]


SearchKey = tuple[str, str]
"""The names of a row and of an outer split."""


class Plan:
    """`rows` are those to run, of `all_rows`."""

    def __init__(self, study: Study, registry: Registry) -> None:
        self.study = study
        self.seeds = study.seeds or [study.seed]
        self.all_rows = expand_rows(study)
        self.rows = _chosen(self.all_rows, study.only)
        for what, name in ("baseline", study.baseline), ("row to analyze", study.analyze):
            if name is not None and name not in self.all_rows:
                raise ConfigError(unknown_name(what, name, self.all_rows))
        self.analyzed = study.analyze if study.analyze in self.rows else [*self.rows][-1]
        self.corpus = LabelledData(study, [row.data for row in self.all_rows.values()], registry)
        self.setups = Setups(study, self.corpus, registry)
        self.splits = {
            name: [self.corpus.splits(row.data, seed) for seed in self.seeds]
            for name, row in self.all_rows.items()
        }
        """Per row and seed, the outer splits."""
        self.searches: dict[SearchKey, list[Trial]] = {}
        for row in self.rows.values():
            searched = self.searched_row(row)
            for split in self.splits[searched.name][0] if len(searched.candidates) > 1 else ():
                if (searched.name, split.name) not in self.searches:
                    self.searches[searched.name, split.name] = self._trials(searched, split)
            self.cells(row, row.candidates[0])  # Making a cell checks it.
        self.used_texts = {path for setup in self.setups for path in setup.unlabelled}
        for name, paths in study.data.unlabelled.items():
            if self.used_texts.isdisjoint(paths):
                log.warning("No row learns from the unlabelled text %r.", name)
        self.notes = [*self.corpus.notes, *self.setups.notes]
        """What a reader of the scores must know."""
        for note in self.notes:
            log.warning(note)

    def searched_row(self, row: Row) -> Row:
        """The row whose search chooses for this one."""
        if (name := row.search.row or row.name) not in self.all_rows:
            raise ConfigError(f"search.row: {unknown_name('row', name, self.all_rows)}")
        searched = self.all_rows[name] if len(row.candidates) > 1 else row
        if not row.candidates[0].labels.keys() <= searched.candidates[0].labels.keys():
            raise ConfigError(f"The row {name!r} does not search all that {row.name!r} does.")
        return searched

    def cells(self, row: Row, candidate: Point, fold: int = 0) -> list[Cell]:
        """The row's final cells on one of its outer splits, one per seed."""
        cells = []
        for seed, splits in zip(self.seeds, self.splits[row.name], strict=True):
            title = self.seeded_name(row.name, seed)
            if len(splits) > 1:
                title += f", {splits[fold].name}"
            setup = self._setup(row, candidate, seed)
            cells.append(Cell(title, setup, splits[fold], self.study.keep_models))
        return cells

    def seeded_name(self, row: str, seed: int) -> str:
        return f"{row}, seed {seed}" if len(self.seeds) > 1 else row

    def signature(self, row: Row) -> str:
        """Tells whether a row that is not run now was described as it is now."""
        hashes = [split.hashes for splits in self.splits[row.name] for split in splits]
        return digest_of([row.layer, row.candidates, self.seeds, hashes])

    def _trials(self, row: Row, outer: Split) -> list[Trial]:
        inner = self.corpus.inner(outer, row.search.folds)
        setups = [self._setup(row, candidate, self.seeds[0]) for candidate in row.candidates]
        return [
            Trial(point, [Cell(f"{row.name}, {point}, {fold.name}", setup, fold) for fold in inner])
            for point, setup in zip(row.candidates, setups, strict=True)
        ]

    def _setup(self, row: Row, candidate: Point, seed: int) -> Setup:
        try:
            return self.setups.get(merge(row.layer, candidate.layer), row.data, seed)
        except NerfwError as error:
            raise ConfigError(f"In the row {row.name!r}: {error}") from None


def _chosen(rows: Mapping[str, Row], only: list[str] | None) -> dict[str, Row]:
    if unknown := [name for name in only or () if name not in rows]:
        raise ConfigError(unknown_name("row", unknown[0], rows))
    return {name: row for name, row in rows.items() if not only or name in only}
