"""Label Studio's JSON and JSON-MIN exports, and its tasks with predictions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from nerfw.plugin import Annotation, Document, InputError
from nerfw_plugins.formats import LabelStudioOptions
from nerfw_plugins.formats.json_records import JsonFormat, Label, Record, json_lines, parse


class _Value(Struct):
    labels: list[Label] = []
    start: int | None = None
    end: int | None = None
    text: Any = None


class _Result(Struct):
    value: _Value | None = None
    score: float | None = None


class _Review(Struct):
    """One person's annotation of a task, or one model's prediction."""

    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    completed_by: Any = None

    def is_by(self, annotator: str) -> bool:
        who = self.completed_by
        names = [who.get("id"), who.get("email")] if isinstance(who, dict) else [who]
        return annotator in map(str, names)


class LabelStudio(JsonFormat[LabelStudioOptions]):
    suffixes = (".json",)
    signature = re.compile(r'"(?:completed_by|from_name|annotation_id)"\s*:|"data"\s*:\s*{')
    foreign = re.compile(r'"entities"\s*:')

    def take_annotations(self, record: Record) -> Any:
        if "annotation_id" in record:
            return [{"result": _take_minimal(record), "completed_by": record.get("annotator")}]
        # An export's predictions were never reviewed. Only a file for import has them alone.
        names = [name for name in ("annotations", "completions", "predictions") if name in record]
        reviews = record.pop(names[0]) if names else None
        if isinstance(data := record.get("data"), dict):
            task = {"id": record.get("id")}
            record.clear()
            record.update(task | data)
        return reviews or None

    def annotations(self, taken: Any) -> Sequence[Annotation] | None:
        annotator = self.options.annotator
        reviews = [
            review
            for review in parse(taken, list[_Review], "annotations")
            if not review.was_cancelled and (annotator is None or review.is_by(annotator))
        ]
        reviews = [review for review in reviews if review.ground_truth] or reviews
        found = [list(_annotations(review)) for review in reviews]
        if len({frozenset((a.label, *a.fragments) for a in each) for each in found}) > 1:
            raise InputError(
                "This task has several annotations that disagree. Mark one as the ground truth, "
                "or choose with --format-option annotator=ID."
            )
        return found[0] if found else None

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, self._task).rstrip().replace(b"\n", b",\n")

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        yield b"["
        for number, tasks in enumerate(filter(None, rendered)):
            yield (b",\n" if number else b"\n") + tasks
        yield b"\n]\n"

    def _task(self, document: Document) -> Record:
        results: list[Record] = []
        for entity in document.entities:
            if len(entity.fragments) > 1:
                self.cannot_hold(document, entity, "Label Studio has no discontinuous entities")
                continue
            value = {"start": entity.start, "end": entity.end, "text": entity.text}
            results.append(
                {
                    "id": f"e{len(results) + 1}",
                    "from_name": self.options.labels_name,
                    "to_name": self.options.text_name,
                    "type": "labels",
                    "value": value | {"labels": [entity.label]},
                    **({} if entity.score is None else {"score": entity.score}),
                }
            )
        data = {"id": document.id, "text": document.text}
        meta = {"meta": document.meta} if document.meta else {}
        predictions = [{"model_version": "nerfw", "result": results}] * document.annotated
        return {"data": data | meta, "predictions": predictions}


def _take_minimal(record: Record) -> list[Record]:
    """JSON-MIN keeps the spans in a field that is named after the project's control."""
    names = [
        name
        for name, spans in record.items()
        if isinstance(spans, list) and any(isinstance(s, dict) and "labels" in s for s in spans)
    ]
    return [{"value": span} for name in names for span in record.pop(name)]


def _annotations(review: _Review) -> Iterator[Annotation]:
    for result in review.result:
        value = result.value
        if not value or not value.labels:  # A choice, a relation or another control's result.
            continue
        if value.start is None or value.end is None:
            raise InputError("A label has no 'start' and 'end'. Export the project as JSON.")
        text = value.text if isinstance(value.text, str) else None
        if text and len(text) > value.end - value.start:
            text = text.replace("\\n", "\n")  # The editor escapes line breaks in its copy.
        for label in dict.fromkeys(value.labels):
            yield Annotation(label, [(value.start, value.end)], text, score=result.score)
