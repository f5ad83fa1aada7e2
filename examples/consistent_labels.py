"""A stage that gives each mention the label that its text has most often in the document."""

from collections import Counter

from nerfw.plugin import Entity, Stage


class ConsistentLabels(Stage):
    def apply(self, batch, entities):
        return [list(self.relabelled(found)) for found in entities]

    def relabelled(self, found):
        votes = {}
        for entity in found:
            votes.setdefault(entity.text.lower(), Counter())[entity.label] += entity.score or 1
        for entity in {entity.fragments: entity for entity in found}.values():  # One label a span.
            [(label, _)] = votes[entity.text.lower()].most_common(1)
            yield Entity(label, entity.fragments, entity.score, entity.attributes, entity.text)
