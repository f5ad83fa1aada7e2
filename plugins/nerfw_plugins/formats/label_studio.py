"""Label Studio's JSON and JSON-MIN exports, and its tasks with predictions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from nerfw.plugin import Document, Holds, Source
from nerfw_plugins.formats import LabelStudioOptions, regions
from nerfw_plugins.formats.contiguous import contiguous_entities
from nerfw_plugins.formats.fields import has_text, note_id_in
from nerfw_plugins.formats.json_records import Copies, JsonFormat, json_lines
from nerfw_plugins.formats.records import Record
from nerfw_plugins.formats.spans import parse


class _Review(Struct):
    """One person's annotation of a task, or one model's prediction."""

    result: Any = []
    was_cancelled: bool = False
    skipped: bool = False
    ground_truth: bool = False
    completed_by: Any = None
    model_version: Any = None

    def author(self) -> Record:
        who = self.completed_by
        if isinstance(who, dict) and who.get("email"):
            return {"annotator": who["email"], "annotator_id": who.get("id")}
        who = who.get("id") if isinstance(who, dict) else who
        return {} if who is None else {"annotator": str(who)}


class LabelStudio(JsonFormat[LabelStudioOptions]):
    """`annotations` are people's, and `predictions` are not."""

    suffixes = (".json",)
    signature = re.compile(r'"(?:completed_by|from_name|annotation_id)"\s*:|"data"\s*:\s*{')
    foreign = re.compile(r'"entities"\s*:\s*\[\s*(?:\]|\[|{\s*"label")')
    holds = Holds.SCORES | Holds.ATTRIBUTES | Holds.METADATA | Holds.PREDICTED
    has_copies = True

    def copies(self, record: Record, source: Source) -> Copies:
        if "annotation_id" in record or not isinstance(record.get("data"), dict):
            yield record, None
            return
        task = self._flat(record, source)
        # An export's predictions were never reviewed. Only a file for import has them alone.
        field = next((name for name in ("annotations", "completions") if name in record), None)
        reviews = parse(record.get(field or "predictions") or [], list[_Review], "annotations")
        reviews = [review for review in reviews if not (review.was_cancelled or review.skipped)]
        if not reviews:
            yield task, lambda: None
        elif not field:
            marks = {"predicted": True, "predicted_by": str(reviews[-1].model_version or "")}
            source.skip("earlier predictions", len(reviews) - 1)
            yield task | marks, partial(regions.annotations_of, reviews[-1].result, source)
        authors: set[str] = set()
        for number, review in enumerate(reviews if field else [], 1):
            author = review.author()
            name = author.get("annotator", "")
            # Copies need names that differ, even if they have none, or one person submitted twice.
            if name in authors or (not name and len(reviews) > 1):
                author = {"annotator": f"{name}#{number}"}
            authors.add(name)
            truth = {"ground_truth": True} if review.ground_truth else {}
            yield task | author | truth, partial(regions.annotations_of, review.result, source)

    def _flat(self, record: Record, source: Source) -> Record:
        task: Record = {"id": record.get("id")} | record["data"]
        if not self.options.id_column and (name := note_id_in(task)):
            task["id"] = task.pop(name)
        strings = [name for name, value in task.items() if isinstance(value, str) and name != "id"]
        if len(strings) == 1 and not (self.options.text_column or has_text(task)):
            task["text"] = task.pop(strings[0])
            source.decide("text in the tasks' only string")
        return task

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, self._task).rstrip().replace(b"\n", b",\n")

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        yield b"["
        for number, tasks in enumerate(filter(None, rendered)):
            yield (b",\n" if number else b"\n") + tasks
        yield b"\n]\n"

    def configuration(self, labels: Sequence[str]) -> dict[str, str]:
        names = self.options.labels_name, self.options.text_name
        return {".labeling.xml": regions.interface_of(labels, *names)}

    def _task(self, document: Document) -> Record:
        names = self.options.labels_name, self.options.text_name
        results: list[Record] = []
        for number, entity in enumerate(contiguous_entities(self, document, "Label Studio"), 1):
            results += regions.results_of(entity, f"e{number}", *names)
        # JSON-MIN and CSV exports put the task's number in `id`.
        data = {"id": document.id, "document_id": document.id, "text": document.text}
        task: Record = {"data": data | ({"meta": document.meta} if document.meta else {})}
        if document.is_gold:
            return task | {"annotations": [{"result": results}]}
        prediction = {"model_version": document.predicted_by or "nerfw", "result": results}
        return task | {"predictions": [prediction] * document.annotated}
