"""The console's routes. Every one passes the guard, and every error becomes a sentence."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path, PurePath

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from wakeful.config.settings import Settings
from wakeful.core.clock import race
from wakeful.core.errors import BadInput, WakefulError
from wakeful.core.shape import plain
from wakeful.core.text import digest
from wakeful.owner.health import metrics
from wakeful.owner.pages import chat, health
from wakeful.owner.setup import access
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.web.console import downloads, markdown, render
from wakeful.web.console.area import Action, Done, Download, Kept, Page
from wakeful.web.console.areas import ACTIONS, DOWNLOADS, PAGES
from wakeful.web.console.asking import Ask
from wakeful.web.console.guard import HEADERS, Guard

logger = logging.getLogger(__name__)

Handler = Callable[[Ask], Awaitable[Response]]
_KEEP_ALIVE = 25  # seconds; a proxy closes a stream that is silent for long
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class _Code:
    code: str


class Console:
    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings, self._guard = ledger, settings, Guard(ledger)
        self._closing = asyncio.Event()
        folder = sorted((Path(__file__).parent / "static").iterdir(), key=lambda each: each.name)
        self._files = {each.name: each.read_bytes() for each in folder}
        self._files["all.css"] = b"\n".join(self._files.pop(name) for name in _styles(self._files))
        self._templates = render.environment()
        self._templates.globals["version"] = digest(b"".join(self._files.values()))[:12]

    def routes(self) -> list[Route]:
        route = self._route
        return [
            route("GET", "/", self._front),
            route("GET", "/static/{name}", self._static, public=True),
            route("GET", "/signin", self._door, public=True),
            route("POST", "/api/signin", self._sign_in, public=True),
            route("POST", "/api/signout", self._sign_out),
            route("GET", "/api/unread", _unread),
            route("GET", "/api/stream", self._stream),
            route("GET", "/api/metrics", _metrics),
            *(route("GET", at, partial(self._page, p)) for at, p in PAGES.items()),
            *(route("GET", f"/api{at}", partial(_data, p)) for at, p in PAGES.items()),
            *(route("GET", f"/api{at}", partial(_download, d)) for at, d in DOWNLOADS.items()),
            *(route("POST", f"/api{at}", partial(_act, a)) for at, a in ACTIONS.items()),
            route("GET POST PUT PATCH DELETE OPTIONS", "/{rest:path}", _nowhere),
        ]

    def close(self) -> None:
        self._closing.set()

    def _route(self, methods: str, path: str, handler: Handler, *, public: bool = False) -> Route:
        async def answer(request: Request) -> Response:
            try:
                await self._guard.admit(request, public=public)
                response = await handler(Ask(request, self._ledger, self._settings()))
            except HTTPException as error:
                response = self._refusal(request, error.status_code, error.detail)
                response.headers.update(error.headers or {})
            except WakefulError as error:
                status = 503 if isinstance(error, LedgerError) else 409
                status = 400 if isinstance(error, BadInput) else status
                response = self._refusal(request, status, str(error))
            except Exception:
                logger.exception("the console failed at %s", path)
                response = self._refusal(request, 500, "this is a bug. state/wakeful.log has more.")
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return Route(path, answer, methods=methods.split())

    def _refusal(self, request: Request, status: int, why: str) -> Response:
        if request.scope["path"].startswith("/api/"):
            return _json({"error": why}, status)
        # A browser sends no key when it follows a link, so the sign-in page's script retries with
        # it.
        resuming = status == 401 and self._guard.cookie in request.cookies
        return HTMLResponse(self._html("door", status=status, why=why, resuming=resuming), status)

    def _html(self, template: str, **values: object) -> bytes:
        page = self._templates.get_template(f"{template}.html").render(values)
        return page.encode(errors="replace")

    async def _front(self, ask: Ask) -> Response:
        return RedirectResponse("/chat")

    async def _static(self, ask: Ask) -> Response:
        if ask.name not in self._files:
            return await _nowhere(ask)
        # The file's address holds its version.
        kept = {"Cache-Control": "max-age=31536000, immutable"}
        return Response(self._files[ask.name], 200, kept, _TYPES.get(PurePath(ask.name).suffix))

    async def _door(self, ask: Ask) -> Response:
        return HTMLResponse(self._html("door", status=200, why="", resuming=False))

    async def _sign_in(self, ask: Ask) -> Response:
        if not await self._ledger.write(access.redeem, (await ask.body(_Code, 1000)).code):
            raise HTTPException(401, "this link has been used, or has expired.")
        session = access.begin_session(access.token(self._ledger.home), self._ledger.clock.now())
        response = _json({"key": session.key})
        response.set_cookie(
            self._guard.cookie,
            session.cookie,
            max_age=int(access.SESSION_LASTS.total_seconds()),
            secure=ask.request.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="strict",
        )
        return response

    async def _sign_out(self, ask: Ask) -> Response:
        if not (session := self._guard.session(ask.request)):
            raise BadInput("the token is no session. `wakeful open --reset` replaces it.")
        access.end_session(self._ledger.home, session, self._ledger.clock.now())
        response = _json({"reply": "Signed out."})
        response.delete_cookie(self._guard.cookie, httponly=True, samesite="strict")
        return response

    async def _page(self, page: Page, ask: Ask) -> Response:
        html = await asyncio.to_thread(
            self._html,
            page.template,
            it=await page.look(ask),
            glimpse=await self._ledger.read(health.glimpse, ask.settings),
            unread=len(await self._ledger.read(chat.unread)),
            query=ask.request.query_params,
            zone=ask.settings.zone,
            now=self._ledger.clock.now(),
        )
        return HTMLResponse(html)

    async def _stream(self, ask: Ask) -> Response:
        unbuffered = {"X-Accel-Buffering": "no"}
        return StreamingResponse(self._changes(ask.request), 200, unbuffered, "text/event-stream")

    async def _changes(self, request: Request) -> AsyncIterator[str]:
        """An event carries no data, so a client that misses one loses nothing."""
        bell, heard = self._ledger.bell, -1
        while not self._closing.is_set() and self._guard.is_owner(request):
            changed, heard = bell.rings != heard, bell.rings
            yield "retry: 2000\nevent: change\ndata: {}\n\n" if changed else ":\n\n"
            with suppress(TimeoutError):
                async with asyncio.timeout(_KEEP_ALIVE):
                    await race(bell.wait(heard), self._closing.wait())


def _styles(names: Iterable[str]) -> list[str]:
    """The shared styles come first, so that an area's own can override them."""
    shared = ["frame.css", "parts.css"]
    return shared + [name for name in names if name.endswith(".css") and name not in shared]


async def _data(page: Page, ask: Ask) -> Response:
    return _json(await page.look(ask))


async def _act(action: Action, ask: Ask) -> Response:
    done = await action(ask)
    if isinstance(done, str):
        return _json({"reply": done})
    if isinstance(done, Done | Kept):
        return _json(done)
    return _json({"reply": done.reply, "html": markdown.blocks(done.reply), "event": done.event})


async def _download(find: Download, ask: Ask) -> Response:
    return downloads.response(await find(ask))


async def _unread(ask: Ask) -> Response:
    return _json({"unread": len(await ask.ledger.read(chat.unread))})


async def _metrics(ask: Ask) -> Response:
    text = await ask.ledger.survey(metrics.text, ask.settings)
    return Response(text, media_type=metrics.CONTENT_TYPE)


async def _nowhere(ask: Ask) -> Response:
    raise HTTPException(404, "there is nothing at this address.")


def _json(data: object, status: int = 200) -> Response:
    text = json.dumps(plain(data), default=date.isoformat)
    return Response(text, status, media_type="application/json")
