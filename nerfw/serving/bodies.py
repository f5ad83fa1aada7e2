"""A request's body, read within limits and turned into notes. No refusal quotes it."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from nerfw.data import Document
from nerfw.json_form import JsonDocument
from nerfw.serving.access import Access

_FORMS = 'Send {"text": "..."} or {"texts": ["...", "..."]}.'
_DISCARD_SECONDS = 2


class Note(msgspec.Struct):
    """A note as JSON Lines has it. Other fields join `meta`, which only some models read."""

    text: str
    id: Annotated[str | int, msgspec.Meta(description="By default its number, from 1.")] = ""
    meta: dict[str, Any] = {}


class NoteList(msgspec.Struct):
    """Several notes."""

    texts: list[str | Note]


async def read_body(request: Request, access: Access) -> bytearray:
    too_large = int(request.headers.get("content-length", 0)) > access.max_bytes
    body = bytearray()
    try:
        async with asyncio.timeout(access.upload_seconds):
            while not too_large:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(400, "The connection closed before the body ended.")
                body += message.get("body", b"")
                too_large = len(body) > access.max_bytes
                if not message.get("more_body"):
                    request.state.body_read = True
                    break
    except TimeoutError:
        late = f"The body did not arrive within {access.upload_seconds:g} seconds."
        raise HTTPException(408, late, {"Connection": "close"}) from None
    if too_large:
        raise HTTPException(
            413,
            f"The body is larger than {access.max_bytes:,} bytes. Send fewer notes at once, or "
            "start the server with a higher --max-bytes.",
        )
    return body


async def discard_body(request: Request) -> None:
    """A client that is still sending when the connection closes never sees why it was refused."""
    if "expect" not in request.headers and not hasattr(request.state, "body_read"):
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_DISCARD_SECONDS):
                async for _ in request.stream():
                    pass


def parse_notes(body: bytearray, access: Access) -> tuple[list[Document], bool]:
    """The notes, and whether they came as a list."""
    record = _json_object(body)
    if ("text" in record) == ("texts" in record):
        has = "both `text` and `texts`" if "text" in record else "neither `text` nor `texts`"
        raise HTTPException(422, f"The body has {has}. {_FORMS}")
    is_list = "texts" in record
    try:
        msgspec.convert(record, NoteList if is_list else Note)
    except msgspec.ValidationError as error:  # It names types and our own fields, never a value.
        raise HTTPException(422, f"{error}. {_FORMS}") from None
    notes = record["texts"] if is_list else [record]
    if len(notes) > access.max_texts:
        raise HTTPException(413, f"There are over {access.max_texts:,} texts. Send fewer at once.")
    return [_document(note, number) for number, note in enumerate(notes, 1)], is_list


def _json_object(body: bytearray) -> dict[str, Any]:
    if not body:
        raise HTTPException(400, f"The body is empty. {_FORMS}")
    try:
        return msgspec.json.decode(body.decode("utf-8-sig"), type=dict[str, Any])
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"The body is not UTF-8 (byte {error.start}).") from None
    except RecursionError:
        raise HTTPException(400, f"The JSON is nested too deeply. {_FORMS}") from None
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"{error}. {_FORMS}") from None
    except msgspec.DecodeError as error:
        raise HTTPException(400, f"The body is not valid JSON. {error}. {_FORMS}") from None


def _document(note: str | dict[str, Any], number: int) -> Document:
    if isinstance(note, str):
        return Document(str(number), note)
    others = {
        key: value for key, value in note.items() if key not in JsonDocument.__struct_fields__
    }
    return Document(str(note.get("id", number)), note["text"], meta=others | note.get("meta", {}))
