"""Label Studio's regions: a span, with the results of every control that was used on it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from msgspec import Struct

from nerfw.io.rows import text_of
from nerfw.plugin import FLAGS, Annotation, Entity, InputError, Source
from nerfw_plugins.formats.attributes import typed
from nerfw_plugins.formats.fields import note_id_in
from nerfw_plugins.formats.spans import as_list, check_whole, looks_like_spans, parse

_FLAGS_CONTROL = "attributes"
_ANSWERS = ("choices", "taxonomy", "text", "rating", "number")
_PATH = re.compile(r"(?:/data/|(?:https?|s3|gs|azure-blob|upload)://)\S+")


class _Meta(Struct):
    text: list[str] = []


class _Result(Struct):
    value: dict[str, Any] | None = None
    id: str | int | None = None
    from_name: str = "choice"
    score: float | None = None
    meta: _Meta | None = None


class _Offsets(Struct, frozen=True):
    start: int
    end: int


def check_text(text: str) -> None:
    if _PATH.fullmatch(text):
        raise InputError(
            "This task holds a file's path or address, not a note. If the file is a text, put "
            'that in its offsets, or import the notes with valueType="text".'
        )


def is_minimal(record: Mapping[str, Any]) -> bool:
    """Whether a record with an annotation's id is Label Studio's, and has no other tool's spans."""
    lists = (as_list(cell) for cell in record.values())
    return not any(looks_like_spans(values) and not _are_values(values) for values in lists)


def _are_values(values: list[Any] | None) -> bool:
    return any(
        isinstance(value, dict)
        and (
            any(str(name).endswith("labels") for name in value)
            or ("start" in value and any(_is_answer(value.get(kind)) for kind in _ANSWERS))
        )
        for value in values or ()
    )


def _is_answer(value: Any) -> bool:
    """As a string, `text` is the span's own. As a list, it is what somebody typed."""
    return value is not None and not isinstance(value, str)


def take_minimal(record: dict[str, Any], annotation_id: str) -> list[Any] | None:
    """The results of JSON-MIN and CSV, which keep them in fields named after their controls."""
    if name := note_id_in(record):
        record["id"] = record.pop(name)
    results = []
    for name, cell in list(record.items()):
        values = as_list(cell) or []
        if _are_values(values):
            results += [{"value": value, "from_name": name} for value in values]
            del record[name]
        elif not values:
            check_whole(cell)
    return None if record[annotation_id] in (None, "") else results


def annotations_of(results: Any, source: Source) -> list[Annotation] | None:
    if results is None:
        return None
    regions: dict[object, list[_Result]] = {}
    for result in parse(results, list[_Result], "result"):
        if result.value is None:
            source.skip("relations")
        elif offsets := _offsets(result.value):
            regions.setdefault((result.id, offsets), []).append(result)
        else:
            source.skip("answers about a whole text")
    return [found for region in regions.values() for found in _annotations(region, source)]


def _offsets(value: dict[str, Any]) -> _Offsets | None:
    if "hypertextlabels" in value or "htmllabels" in value or "paragraphlabels" in value:
        raise InputError(
            "These spans lie in HTML or in paragraphs, and nerfw reads offsets into plain text "
            "only. Annotate with Label Studio's Text tag."
        )
    if any(name.endswith("labels") and name != "labels" for name in value):
        raise InputError("These labels mark an image, a sound or a series, and not a text.")
    if value.get("start") is not None and value.get("end") is not None:
        return parse(value, _Offsets, "value")
    if value.get("labels"):
        raise InputError("A label has no 'start' and 'end'. Export the project as JSON.")
    return None


def _annotations(region: Sequence[_Result], source: Source) -> Iterator[Annotation]:
    values = [result.value or {} for result in region]
    labels = [
        name for value in values for name in parse(value.get("labels", []), list[str], "labels")
    ]
    attributes: dict[str, Any] = {}
    has_labels = bool(labels)
    for result, value in zip(region, values, strict=True):
        for kind in _ANSWERS:
            if not _is_answer(value.get(kind)):
                continue
            answers = value[kind] if isinstance(value[kind], list) else [value[kind]]
            # A taxonomy gives paths, such as ["Clinical", "Drug"].
            leaves = [
                str(path[-1] if isinstance(path, list) and path else path) for path in answers
            ]
            if kind == "taxonomy" and not has_labels:
                labels += leaves
            else:
                attributes |= _attributes(result.from_name, leaves)
        if result.meta:
            pairs = [line.partition("=") for line in result.meta.text]
            attributes |= typed(dict((a, b) if sign else ("note", a) for a, sign, b in pairs))
    offsets = parse(values[0], _Offsets, "value")
    text = next((value["text"] for value in values if isinstance(value.get("text"), str)), None)
    if text and len(text) > offsets.end - offsets.start:
        text = text.replace("\\n", "\n")  # The editor escapes line breaks in its copy.
    labels = list(dict.fromkeys(filter(str.strip, labels)))
    source.skip("spans with no label", not labels)
    for label in labels:
        yield Annotation(
            label, [(offsets.start, offsets.end)], text, None, region[0].score, attributes
        )


def _attributes(control: str, answers: Sequence[str]) -> Mapping[str, Any]:
    if control == _FLAGS_CONTROL:
        return dict.fromkeys(answers, True)
    flags = {answer.lower(): True for answer in answers if answer.lower() in FLAGS}
    others = [answer for answer in answers if answer.lower() not in FLAGS]
    return flags | (typed({control: "|".join(others)}) if others else {})


def results_of(entity: Entity, region: str, labels_name: str, text_name: str) -> Iterator[Any]:
    """Flags are choices and a code is typed, so both can be corrected. The rest is a comment."""
    offsets = {"start": entity.start, "end": entity.end}

    def result(control: str, kind: str, value: dict[str, Any]) -> dict[str, Any]:
        names = {"id": region, "from_name": control, "to_name": text_name, "type": kind}
        return {**names, "value": {**offsets, "text": entity.text, **value}}

    others = {name: value for name, value in entity.attributes.items() if value is not None}
    flags = [name for name in FLAGS if others.pop(name, None)]
    concept = others.pop("concept", None)
    labelled = result(labels_name, "labels", {"labels": [entity.label]})
    if entity.score is not None:
        labelled["score"] = entity.score
    if others:
        labelled["meta"] = {"text": [f"{name}={text_of(value)}" for name, value in others.items()]}
    yield labelled
    if flags:
        yield result(_FLAGS_CONTROL, "choices", {"choices": flags})
    if concept is not None:
        yield result("concept", "textarea", {"text": [str(concept)]})


def interface_of(labels: Sequence[str], labels_name: str, text_name: str) -> str:
    """The labeling interface that has the controls of `results_of`."""
    target = f'toName="{escape(text_name)}"'
    lines = [
        "<View>",
        f'  <Labels name="{escape(labels_name)}" {target}>',
        *(f'    <Label value="{escape(label)}"/>' for label in labels),
        "  </Labels>",
        '  <View visibleWhen="region-selected">',
        f'    <Choices name="{_FLAGS_CONTROL}" {target} perRegion="true" choice="multiple" '
        'showInline="true">',
        *(f'      <Choice value="{flag}"/>' for flag in FLAGS),
        "    </Choices>",
        f'    <TextArea name="concept" {target} perRegion="true" placeholder="Code" rows="1" '
        'maxSubmissions="1" editable="true"/>',
        "  </View>",
        f'  <Text name="{escape(text_name)}" value="$text"/>',
        "</View>",
    ]
    return "".join(f"{line}\n" for line in lines)
