"""One value per document, from its metadata."""

from collections.abc import Mapping, Sequence

from nerfw.plugin import Annotator, Batch, Layer, log
from nerfw_plugins.annotators import MetadataOptions


class MetadataField(Annotator[MetadataOptions]):
    """One field of the document's metadata, for each of its tokens."""

    _warned = False

    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        return {layer: self._field(batch, self.options.key or layer) for layer in layers}

    def _field(self, batch: Batch, key: str) -> Layer:
        found = (document.meta.get(key) for document in batch.documents)
        values = ["" if value is None else str(value).strip() for value in found]
        if "" in values and not self._warned:
            self._warned = True
            log.warning(
                "Documents with no %r in their metadata, such as %r, share one unknown value. "
                "The format options meta_table and meta_pattern can fill it.",
                *(key, batch.documents[values.index("")].id),
            )
        per_document = Layer.of(values)
        return Layer(per_document.ids[batch.document_ids], per_document.values)
