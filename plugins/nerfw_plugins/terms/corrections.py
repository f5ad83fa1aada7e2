"""A user's corrections. One stage settles which terms are tagged, and a later one their codes."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

from nerfw.plugin import (
    CODE_ATTRIBUTES,
    Batch,
    ConfigError,
    Context,
    Entity,
    Stage,
    fold,
    split_codes,
)
from nerfw.terms.files import Correction
from nerfw.terms.matcher import Matcher
from nerfw_plugins.terms import CorrectionOptions
from nerfw_plugins.terms.words import LONGEST_ACRONYM


class Corrections(Stage[CorrectionOptions]):
    """It runs before attributes and codes are given, so that what it adds gets them too."""

    adds_entities = True

    def __init__(self, options: CorrectionOptions, context: Context) -> None:
        super().__init__(options, context)
        self._never = _RowsByTerm([row for row in options.rows if row.action == "never"])
        self._always = [row for row in options.rows if row.action == "always"]
        if unlabelled := [row.term for row in self._always if not row.label]:
            raise ConfigError(f"To be tagged always, {unlabelled[0]!r} needs a `label`. Give one.")

    @cached_property
    def _matcher(self) -> Matcher:
        terms = [row.term for row in self._always]
        return Matcher.of_phrases(terms, self.context.tokenizer, "folded")

    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        kept = [[entity for entity in found if not self._never.of(entity)] for found in entities]
        added = self._added(batch)
        return [
            _merged(found, new) if new else found for found, new in zip(kept, added, strict=True)
        ]

    def _added(self, batch: Batch) -> list[list[Entity]]:
        matches = self._matcher.find_in(batch, "folded")
        notes = batch.document_ids[matches.starts].tolist()
        starts, ends = batch.starts[matches.starts].tolist(), batch.ends[matches.ends - 1].tolist()
        added: list[list[Entity]] = [[] for _ in batch.documents]
        for note, start, end, number in zip(notes, starts, ends, matches.phrases, strict=True):
            row, text = self._always[number], batch.documents[note].text[start:end]
            if _case_fits(row, text):
                added[note].append(Entity(row.label, ((start, end),), 1.0, {}, text))
        return added


class Recoding(Stage[CorrectionOptions]):
    """It runs last, so that its codes win. A row without a code takes the code away."""

    def __init__(self, options: CorrectionOptions, context: Context) -> None:
        super().__init__(options, context)
        self._rows, self._finder = _RowsByTerm(options.rows), context.terms

    @cached_property
    def _listed_names(self) -> dict[str, str]:
        """The lists' names for the rows' codes, so that a table has one name for each code."""
        wanted = {row.code for row in self.options.rows if row.code and not row.name}
        if not (wanted and self._finder):
            return {}
        terms, names = self._finder.list, dict[str, str]()
        for number, code in enumerate(terms.codes):
            for part in wanted.intersection([code, *split_codes(code)]):
                if part == code or part not in names:
                    names[part] = terms.names[terms.preferred[number]]
        return names

    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        return [list(map(self._recoded, found)) for found in entities]

    def _recoded(self, entity: Entity) -> Entity:
        if not (row := self._rows.of(entity)):
            return entity
        given = entity.attributes
        attributes = {name: given[name] for name in given if name not in CODE_ATTRIBUTES}
        if row.code:
            known_name = given.get("concept_name") if given.get("concept") == row.code else None
            name = row.name or known_name or self._listed_names.get(row.code, row.term)
            attributes |= dict(zip(CODE_ATTRIBUTES, (row.code, name, 1.0), strict=True))
        return Entity(entity.label, entity.fragments, entity.score, attributes, entity.text)


class _RowsByTerm:
    """Finds the row for an entity. A row with a label is for that label alone, and goes first."""

    def __init__(self, rows: Sequence[Correction]) -> None:
        self._by_term: dict[str, list[Correction]] = {}
        for row in sorted(rows, key=lambda row: not row.label):
            self._by_term.setdefault(_squeezed(fold(row.term)), []).append(row)

    def of(self, entity: Entity) -> Correction | None:
        for row in self._by_term.get(_squeezed(fold(entity.text)), ()) if self._by_term else ():
            if row.label in ("", entity.label) and _case_fits(row, entity.text):
                return row
        return None


def _merged(found: Sequence[Entity], added: Sequence[Entity]) -> list[Entity]:
    """An added entity replaces those that it overlaps, but for a longer one that contains it.

    Inside an entity of its own label, it is tagged already.
    """
    found = sorted(found, key=attrgetter("key"))
    starts = [entity.start for entity in found]
    reaches = list(accumulate((entity.end for entity in found), max))
    replaced: set[int] = set()
    new, label_ends = [], dict[str, int]()
    for entity in sorted(added, key=lambda entity: (entity.start, -entity.end)):
        if entity.end <= label_ends.get(entity.label, 0):
            continue
        label_ends[entity.label], tagged = entity.end, False
        for number in range(bisect_right(reaches, entity.start), bisect_left(starts, entity.end)):
            other = found[number]
            contains = other.start <= entity.start and entity.end <= other.end
            # In the gap of a discontinuous entity, it is neither tagged nor in the way.
            inside = any(
                start <= entity.start and entity.end <= end for start, end in other.fragments
            )
            if inside and other.label == entity.label and number not in replaced:
                tagged = True
            elif other.end > entity.start and (not contains or other.fragments == entity.fragments):
                replaced.add(number)
        if not tagged:
            new.append(entity)
    kept = [entity for number, entity in enumerate(found) if number not in replaced]
    return sorted([*kept, *new], key=attrgetter("key"))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _case_fits(row: Correction, text: str) -> bool:
    """A short term in capitals, such as ALL, is another word in small letters."""
    acronym = row.term.isupper() and len(row.term) <= LONGEST_ACRONYM
    return not acronym or text.isupper()
