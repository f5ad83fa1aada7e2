"""The stage `context`."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from nerfw.plugin import Batch, ConfigError, Context, Entity, Stage
from nerfw_plugins.stages.context import ContextOptions
from nerfw_plugins.stages.context.rules import Findings, Rules
from nerfw_plugins.stages.context.syntax import NO_CUE, SECTION

CUE_SUFFIX = "_cue"


class ContextRules(Stage[ContextOptions]):
    """Adds each attribute that a cue or a section gives. One that an entity has already stays."""

    gives_flags = True

    def __init__(self, options: ContextOptions, context: Context) -> None:
        super().__init__(options, context)
        if context.language.cues is None:
            raise ConfigError(
                f"The stage 'context' needs cues, and the {context.language.name} pack has none. "
                "Add a [cues] table to the pack, or leave the stage out. A saved model keeps the "
                "pack that it was trained with, so train that again."
            )
        self._rules = Rules(context)

    @property
    def needs(self) -> Sequence[str]:
        return ["section"]

    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        if not any(entities):
            return entities
        findings = self._rules.find(batch, entities)
        flat, names = findings.entities, self._rules.attributes
        numbers, columns = (findings.cues != NO_CUE).nonzero()
        for number, column in zip(numbers.tolist(), columns.tolist(), strict=True):
            entity, name = flat[number], names[column]
            if name not in entity.attributes:
                added: dict[str, Any] = {name: True}
                if self.options.explain:
                    added[name + CUE_SUFFIX] = _explanation(batch, findings, number, column)
                flat[number] = entity.with_attributes(added)
        return regrouped(flat, entities)


def regrouped(flat: list[Entity], like: Sequence[Sequence[Entity]]) -> list[list[Entity]]:
    """A batch's entities, back in a list per document."""
    remaining = iter(flat)
    return [list(islice(remaining, len(entities))) for entities in like]


def _explanation(batch: Batch, findings: Findings, entity: int, attribute: int) -> str:
    """The cue as the note has it, or the kind of section."""
    cue = findings.cues[entity, attribute]
    if cue == SECTION:
        sections = batch.layer("section")
        return f"section: {sections.values[sections.ids[findings.spans[entity, 0]]]}"
    start, end, _ = findings.matches[cue]
    text = batch.documents[batch.document_ids[start]].text
    return " ".join(text[batch.starts[start] : batch.ends[end - 1]].split())
