"""Transfer by stacking: what another model finds becomes features, and training weighs them."""

from collections.abc import Sequence

import numpy as np

import nerfw
from nerfw.plugin.batch import Batch
from nerfw.plugin.features import Features, TokenFeatures
from nerfw.plugin.part import State

from . import StackingOptions


class Stacking(TokenFeatures[StackingOptions]):
    def fit(self, batch: Batch) -> None:
        self.model = nerfw.load(self.options.path, jobs=self.context.jobs)

    def of_tokens(self, batch: Batch) -> Features:
        rows: list[dict[str, float]] = [{} for _ in range(len(batch))]
        for number, document in enumerate(self.model.tag_many(batch.documents)):
            for entity in document.entities:
                tokens = _tokens(batch, number, entity)
                for place, own in ("in", tokens), ("first", tokens[:1]), ("last", tokens[-1:]):
                    for token in own:
                        rows[token][f"{place} {entity.label}"] = entity.score or 1
        return Features.from_names(rows)

    def state(self) -> State:
        """The other model's files, so that the new model needs nothing beside it."""
        return {name: np.frombuffer(data, np.uint8) for name, data in self.model.files().items()}

    def restore(self, state: State) -> None:
        files = {name: data.tobytes() for name, data in state.items()}
        self.model = nerfw.load(files, jobs=self.context.jobs)


def _tokens(batch: Batch, document: int, entity: nerfw.Entity) -> Sequence[int]:
    """The numbers of the tokens that start inside an entity."""
    first, last = batch.document_bounds[document : document + 2]
    edges = first + np.searchsorted(batch.starts[first:last], entity.fragments)
    return [token for start, stop in edges for token in range(start, stop)]
