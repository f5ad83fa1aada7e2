"""The routes."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from importlib.resources import files

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from nerfw import highlight
from nerfw.bulk.groups import confident
from nerfw.data import Document
from nerfw.errors import InputError
from nerfw.json_form import encode_lines, json_document
from nerfw.model import Model
from nerfw.plugin.executors import reportable
from nerfw.progress import log
from nerfw.serving.access import TOKEN_VARIABLE, Access, names_loopback
from nerfw.serving.batching import Batcher
from nerfw.serving.bodies import discard_body, parse_notes, read_body
from nerfw.serving.openapi import Health, Refusal, description

_JSON, _HTML = "application/json", "text/html"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_PAGE_HEADERS = _HEADERS | {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'none'; frame-ancestors 'none'"
}
_ROUTES = "Use POST /tag, POST /highlight, GET /health, GET /openapi.json or GET /."
_WARM_UP = Document("1", "No fever (F).\n- 2 mg a day")

Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(model: Model, access: Access | None = None, *, min_score: float = 0) -> Starlette:
    """An ASGI application for one event loop. The model is tried before this returns."""
    service = _Service(model, access or Access(), min_score)
    routes = [
        Route("/tag", service.guarded(service.tag), methods=["POST"]),
        Route("/highlight", service.guarded(service.highlight), methods=["POST"]),
        Route("/health", service.guarded(service.health)),
        *(Route(path, service.guarded(service.fixed(path))) for path in service.files),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refuse})


class _Service:
    def __init__(self, model: Model, access: Access, min_score: float) -> None:
        self._access, self._open_requests = access, 0
        self._batcher = Batcher(lambda notes: confident(model.tag_many(notes), min_score))
        identity = model.tag(_WARM_UP).predicted_by  # This also loads the compiled code.
        self._health = Health("ok", identity, model.config.language.code, model.labels)
        templates = Environment(
            loader=PackageLoader(__package__, "page"), autoescape=True, undefined=StrictUndefined
        )
        self._found = partial(templates.get_template("found.html").render, highlight=highlight)
        page = templates.get_template("index.html").render(
            health=self._health, style=highlight.STYLE, needs_token=access.token is not None
        )
        self.files = {
            "/": (page.encode(), _HTML),
            "/page.js": (
                files(__package__).joinpath("page/page.js").read_bytes(),
                "text/javascript",
            ),
            "/openapi.json": (msgspec.json.encode(description(access)), _JSON),
        }

    def guarded(self, endpoint: Endpoint) -> Endpoint:
        async def answer(request: Request) -> Response:
            if self._access.token is None:
                _check_local(request.headers)
            try:
                return await endpoint(request)
            except HTTPException:
                raise
            except InputError as error:
                raise HTTPException(422, str(error)) from None
            except Exception as error:  # The server would log its message, which may quote a note.
                log.error("A request failed: %s", cause := reportable(error))
                raise HTTPException(500, f"The model failed: {cause}") from None

        return answer

    async def tag(self, request: Request) -> Response:
        documents, is_list = await self._tagged(request)
        forms = [json_document(document) for document in documents]
        for form in forms:
            form.meta = {}
        return Response(encode_lines([forms] if is_list else forms), 200, _HEADERS, _JSON)

    async def highlight(self, request: Request) -> Response:
        documents, _ = await self._tagged(request)
        return Response(self._found(documents=documents), 200, _PAGE_HEADERS, _HTML)

    async def health(self, request: Request) -> Response:
        health = self._health if self._is_authorized(request) else Health("ok")
        return Response(msgspec.json.encode(health), 200, _HEADERS, _JSON)

    def fixed(self, path: str) -> Endpoint:
        content, media_type = self.files[path]

        async def answer(_: Request) -> Response:
            return Response(content, 200, _PAGE_HEADERS, media_type)

        return answer

    def _is_authorized(self, request: Request) -> bool:
        return self._access.accepts(request.headers.get("authorization", ""))

    async def _tagged(self, request: Request) -> tuple[list[Document], bool]:
        if not self._is_authorized(request):
            cause = "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        if self._open_requests >= self._access.max_requests:
            cause = (
                f"The server has {self._open_requests:,} requests already. Try again, or start it "
                "with a higher --max-requests."
            )
            raise HTTPException(429, cause, {"Retry-After": "1"})
        self._open_requests += 1
        try:
            notes, is_list = parse_notes(await read_body(request, self._access), self._access)
            return await self._batcher.tag(notes), is_list
        finally:
            self._open_requests -= 1


def _check_local(headers: Mapping[str, str]) -> None:
    """Any website can make a browser call loopback, but the call then bears the site's name."""
    host = f"//{headers.get('host', '')}"
    for header, url in ("Host", host), ("Origin", headers.get("origin")):
        if url is not None and not names_loopback(url):
            raise HTTPException(
                403,
                f"The {header} header is not loopback. Use localhost or 127.0.0.1, or start the "
                f"server with {TOKEN_VARIABLE} set.",
            )


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    await discard_body(request)
    status = error.status_code
    cause = f"{error.detail}. {_ROUTES}" if status in (404, 405) else error.detail
    headers = {**_HEADERS, **(error.headers or {})}
    return Response(encode_lines([Refusal(cause)]), status, headers, _JSON)
