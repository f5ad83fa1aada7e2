"""The OpenAPI description. Its schemas come from the types that are decoded and encoded."""

from importlib.metadata import version
from typing import Any, Literal

import msgspec

from nerfw.json_form import JsonDocument
from nerfw.serving.access import Access
from nerfw.serving.bodies import Note, NoteList


class Health(msgspec.Struct, omit_defaults=True):
    """A caller who lacks the token gets only `status`."""

    status: Literal["ok"]
    model: str = ""
    language: str = ""
    labels: list[str] = []


class Refusal(msgspec.Struct):
    """The cause and the fix. It never quotes a note."""

    error: str


def description(access: Access) -> dict[str, Any]:
    (note, notes, document, health, refusal), schemas = msgspec.json.schema_components(
        [Note, NoteList, JsonDocument, Health, Refusal], ref_template="#/components/schemas/{name}"
    )
    causes = {
        400: "The body is not JSON in UTF-8.",
        401: "The token is missing or wrong.",
        403: "The server has no token, and the Host or the Origin is not loopback.",
        408: f"The body took over {access.upload_seconds:g} seconds.",
        413: f"Over {access.max_bytes:,} bytes, or over {access.max_texts:,} texts.",
        422: "The JSON has another form, or the model cannot take the note.",
        429: f"The server has {access.max_requests:,} requests already.",
        500: "The model failed on this request.",
    }

    def posted(summary: str, answer: dict[str, Any]) -> dict[str, Any]:
        refusals = {str(status): _json(cause, refusal) for status, cause in causes.items()}
        operation = {
            "summary": summary,
            "requestBody": {"required": True, **_json("Notes.", {"oneOf": [note, notes]})},
            "responses": {"200": answer, **refusals},
            "security": [] if access.token is None else [{"token": []}],
        }
        return {"post": operation}

    documents = {"oneOf": [document, {"type": "array", "items": document}]}
    offsets = "Offsets count code points, and the end is exclusive."
    html = {"description": "An HTML fragment.", "content": {"text/html": {}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "nerfw", "version": version("clinical-nerfw")},
        "paths": {
            "/tag": posted(
                "Find the entities in notes",
                _json(f"A document for `text`, and a list for `texts`. {offsets}", documents),
            ),
            "/highlight": posted("Show the entities in their text, and in a table", html),
            "/health": {
                "get": {
                    "summary": "See that the model is ready",
                    "responses": {"200": _json("It is.", health)},
                }
            },
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(meaning: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": meaning, "content": {"application/json": {"schema": schema}}}
