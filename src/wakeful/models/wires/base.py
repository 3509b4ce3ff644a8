"""What the protocols share: one POST, answered by a stream of JSON objects."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import httpx2

from wakeful.config.hosts import address
from wakeful.config.tables.model import ModelChoice
from wakeful.core.errors import ErrorClass, Failure, TooLong
from wakeful.core.model import Assistant, Message, Reply, Request
from wakeful.models.refusals import Refusal
from wakeful.models.replies.draft import Attempt, Draft, Json

_STALE_REASONING = re.compile(r"signature|thinking.{0,2} block|encrypted.content|'rs_\w+'", re.I)
_ABOUT_LOGPROBS = re.compile(r"log.?prob", re.I)
_END_MARK: Json = {}
_FOREIGN = "the reply is not in the provider's format"
_AT_ONCE = 1  # seconds
_WAIT_FOR_END = 0.05  # seconds after the end mark, since a server may leave its stream open
LIKELY_TOKENS = 20  # the most alternatives that OpenAI, Google and Ollama list for a token


class Wire(ABC):
    path: str  # after the address; {name} is the model's
    hint = ""  # Advice that is added to the error when the server cannot be reached.
    sets_cache_lifetime = False

    def __init__(self, choice: ModelChoice, key: str, http: httpx2.AsyncClient) -> None:
        self.choice, self.key = choice, key
        self._http = http
        self._stale: set[int] = set()
        self._refuses_logprobs = False

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    def take(self, event: Json, draft: Draft) -> None: ...

    def with_logprobs(self, body: Json) -> Json:
        """The same request, also asking for log-probabilities if the protocol has them."""
        return body

    def cached_for(self, request: Request) -> timedelta | None:
        """See Reply.cached_for. A wire that gives a time must heed Request.only_renews."""
        return None

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def adapt(self, refusal: Refusal) -> bool:
        """Change later requests to avoid what was refused.

        Returns False if there is nothing new to try.
        """
        return False

    def take_end_mark(self, request: Request, draft: Draft) -> None:
        """The stream has ended with [DONE]."""
        draft.closed = True

    async def ask(self, request: Request, attempt: Attempt) -> Reply:
        """Raises Refusal for a provider's error, and ConnectionError for the network's."""
        if attempt.wants_logprobs and not self._refuses_logprobs:
            return await self._ask_with_logprobs(request, attempt)
        while True:
            try:
                return await self._ask(request, attempt)
            except Refusal as refusal:
                if refusal.status not in (400, 422):
                    raise
                if not (self.adapt(refusal) or self._drop_stale(request, refusal)):
                    raise

    def _drop_stale(self, request: Request, refusal: Refusal) -> bool:
        """Stop sending reasoning whose signature was refused, as happens after a change of key."""
        turns = (message for message in request.messages if isinstance(message, Assistant))
        sent = {hash(turn.reasoning) for turn in turns if turn.reasoning} - self._stale
        if is_stale := bool(sent and _STALE_REASONING.search(refusal.message)):
            self._stale |= sent
        return is_stale

    async def _ask_with_logprobs(self, request: Request, attempt: Attempt) -> Reply:
        try:
            return await self._ask(request, attempt, logprobs=True)
        except Refusal as refusal:
            if not (refusal.status in (400, 422) or _ABOUT_LOGPROBS.search(refusal.message)):
                raise
        reply = await self._ask(request, attempt)
        # Only this success shows that the log-probabilities were what the server refused.
        self._refuses_logprobs = True
        return reply

    async def _ask(self, request: Request, attempt: Attempt, *, logprobs: bool = False) -> Reply:
        body = self.body(replace(request, messages=tuple(map(self._fresh, request.messages))))
        if logprobs:
            body = self.with_logprobs(body)
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=dict)
        name = quote(self.choice.name.removeprefix("models/"))
        post = self._http.build_request(
            "POST",
            address(self.choice) + self.path.format(name=name),
            content=text.encode(errors="replace"),
            headers={"Content-Type": "application/json", **self.headers()},
        )
        try:
            async with aclosing(await self._send(post)) as response:
                if not response.is_success:
                    await response.aread()
                    raise Refusal(response.status_code, response.text, response.headers)
                chunks = response.aiter_bytes()
                draft = await self._read(chunks, request, attempt)
                await _read_to_end(chunks)
                return replace(self._reply(draft), cached_for=self.cached_for(request))
        except httpx2.RequestError as error:
            raise ConnectionError(f"{str(error) or 'the connection broke'}{self.hint}") from None

    async def _send(self, post: httpx2.Request) -> httpx2.Response:
        """Send it again if a kept connection turns out to be closed, as llama.cpp leaves them.

        A later break may have cost money, so it is left to the retries, which count that.
        """
        loop = asyncio.get_running_loop()
        latest = loop.time() + _AT_ONCE
        steps: list[str] = []

        async def note(step: str, _: object) -> None:
            steps.append(step)

        post.extensions["trace"] = note
        try:
            return await self._http.send(post, stream=True)
        except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
            if loop.time() > latest or any("connect_tcp" in step for step in steps):
                raise
        return await self._http.send(post, stream=True)

    def _fresh(self, message: Message) -> Message:
        if isinstance(message, Assistant) and hash(message.reasoning) in self._stale:
            return replace(message, reasoning=None)
        return message

    async def _read(
        self, chunks: AsyncIterator[bytes], request: Request, attempt: Attempt
    ) -> Draft:
        """Read the stream up to its end mark."""
        attempt.drafts.append(draft := Draft())
        async with aclosing(_events(chunks)) as events:
            async for event in events:
                if event is _END_MARK:
                    self.take_end_mark(request, draft)
                    break
                if event.get("error") or event.get("type") == "error":
                    raise Refusal(None, event)
                try:
                    self.take(event, draft)
                    draft.turn()  # This fails if the event held anything but text.
                except (LookupError, TypeError, AttributeError):
                    raise ConnectionError(_FOREIGN) from None
                if request.cache_for_an_hour and self.sets_cache_lifetime:
                    draft.usage = replace(draft.usage, cache_write_hour=draft.usage.cache_write)
                draft.begun = True
                attempt.progress(draft)
                if draft.closed:
                    break
        return draft

    def _reply(self, draft: Draft) -> Reply:
        turn, label = draft.turn(), f"{self.choice.provider}/{self.choice.name}"
        # A broken or filtered reply must not pass for silence, nor its first half for a whole
        # reply.
        if not draft.ended:
            raise ConnectionError("the reply broke off")
        if draft.filtered:
            raise Failure(ErrorClass.INVALID, "the provider's content filter withheld the reply")
        if draft.overflowed and not (turn.text or turn.calls):
            raise TooLong("the request left no room for a reply in the model's window")
        turn = replace(turn, reasoning=draft.reasoning(label))
        return Reply(turn, draft.usage, label, cut_off=draft.cut_off)


async def _read_to_end(chunks: AsyncIterator[bytes]) -> None:
    """Only then is the connection kept, which saves the next step a TLS handshake."""
    with suppress(TimeoutError, httpx2.RequestError):
        async with asyncio.timeout(_WAIT_FOR_END):
            async for _ in chunks:
                pass


async def _events(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Json, None]:
    """Server-sent events or lines of JSON. Errors also come bare, and over several lines."""
    rest = data = b""
    # Not aiter_lines: it also splits at Unicode's line breaks, which JSON allows in a string.
    while (chunk := await anext(chunks, None)) is not None or rest:
        *lines, rest = (rest + (b"\n" if chunk is None else chunk)).split(b"\n")
        for line in map(bytes.strip, lines):
            if line.startswith((b":", b"event:", b"id:", b"retry:")):
                continue
            data += line.removeprefix(b"data:").strip()
            if data == b"[DONE]":
                yield _END_MARK
                return
            if data and (not data.startswith(b"{") or not line):
                raise ConnectionError(_FOREIGN)
            if data.endswith(b"}") and (event := _parsed(data)) is not None:
                data = b""
                yield event
    if data:
        raise ConnectionError("the reply broke off")


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
