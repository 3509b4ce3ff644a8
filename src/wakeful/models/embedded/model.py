"""The embedded model as a Model."""

import asyncio
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from wakeful.config.tables.model import ModelChoice
from wakeful.core.clock import Clock, race
from wakeful.core.cost import Usage
from wakeful.core.errors import BadInput, ErrorClass, Failure, TimedOut, TooLong
from wakeful.core.model import Assistant, Decision, Message, Progress, Question, Reply, Request
from wakeful.core.times import show_duration
from wakeful.models.choosing import as_request
from wakeful.models.embedded import pipe
from wakeful.models.embedded.process import Child
from wakeful.models.embedded.setup.weights import DEFAULT, Weights, cache_folder, is_gguf, locate
from wakeful.models.embedded.turns import Turns

# With -P, no file in the working directory can pass for a module.
_CHILD = (sys.executable, "-P", "-m", "wakeful.models.embedded.child")
_ROOM_FOR_AN_OPTION = 32  # tokens


class EmbeddedModel:
    """Takes text and a schema; tools reach it through JSON calling."""

    def __init__(self, choice: ModelChoice, clock: Clock, program: Sequence[str] = _CHILD) -> None:
        self._choice = choice
        self._clock = clock
        self._program = program
        self._turns = Turns()
        self._child: Child | None = None
        self._changing_child = asyncio.Lock()
        self._closed = False

    async def complete(self, request: Request, progress: Progress | None = None) -> Reply:
        weights, order = self._weights(), _order(request, self._choice.reply_tokens)
        written, queued = await self._carry_out(weights, order, request, progress)
        return Reply(
            Assistant(written.text.strip()),
            _usage(written),
            f"embedded/{weights.name}",
            cost=0.0,
            cut_off=written.end == "cut_off",
            queued=queued,
        )

    async def choose(self, question: Question) -> Decision:
        if not question.options:
            raise Failure(ErrorClass.INVALID, "A question needs at least one option.")
        weights, request = self._weights(), as_request(question, _ROOM_FOR_AN_OPTION)
        order = replace(order_of(question), is_default_model=weights.name == DEFAULT)
        written, _ = await self._carry_out(weights, order, request, None)
        name = f"embedded/{weights.name}"
        decision = Decision(written.text, written.probabilities, _usage(written), name, cost=0.0)
        return replace(decision, is_calibrated=written.is_calibrated)

    def price(self, usage: Usage) -> float | None:
        return 0.0

    async def close(self) -> None:
        """Requests that are running or waiting fail."""
        self._closed = True
        async with self._changing_child:
            if self._child:
                await self._child.kill()

    async def _carry_out(
        self, weights: Weights, order: pipe.Order, request: Request, progress: Progress | None
    ) -> tuple[pipe.Written, timedelta]:
        """Run the order, pausing for more urgent requests.

        Also returns the time spent in the queue.
        """
        limit = self._choice.deadline
        if request.timeout is not None:
            limit = min(limit, request.timeout)
        ticket = self._turns.ticket(request.priority)
        queued = worked = timedelta(0)
        cached = None
        while True:
            asked = self._clock.now()
            async with self._turns.take(ticket) as outranked:
                began = self._clock.now()
                done = await race(
                    self._write(weights, order, outranked, progress),
                    self._clock.sleep_until(began + limit - worked),
                )
            if done is None:
                raise TimedOut(f"The embedded model did not finish within {show_duration(limit)}.")
            (written,) = done
            queued += began - asked
            worked += self._clock.now() - began
            # On resuming, this request's own reading would count as cached.
            cached = written.cached if cached is None else cached
            if written.end != "stopped":
                return replace(written, cached=cached), queued
            order = replace(order, begun=written.text)

    def _weights(self) -> Weights:
        try:
            weights = locate(self._choice.name)
        except BadInput as error:
            raise Failure(ErrorClass.NEEDS_PERSON, f"{error} Run `wakeful model`.") from None
        if not is_gguf(weights.path):
            raise Failure(
                ErrorClass.NEEDS_PERSON,
                f"The embedded model is not ready: there is no GGUF file at {weights.path}. "
                "Run `wakeful model`.",
            )
        return weights

    async def _write(
        self,
        weights: Weights,
        order: pipe.Order,
        outranked: asyncio.Event,
        progress: Progress | None,
    ) -> pipe.Written:
        child = await self._running(weights)
        answers = child.ask(order)
        giving_way = asyncio.ensure_future(outranked.wait())
        giving_way.add_done_callback(lambda _: child.stop(answers))
        try:
            while isinstance(line := await answers.get(), pipe.SoFar):
                if progress:
                    progress(Assistant(line.text))
        finally:
            giving_way.cancel()
            child.stop(answers)
        if isinstance(line, pipe.Failed):
            if line.kind == "too_long":
                raise TooLong(line.text)
            raise Failure(ErrorClass(line.kind), line.text)
        assert isinstance(line, pipe.Written)
        return line

    async def _running(self, weights: Weights) -> Child:
        async with self._changing_child:
            if self._closed:
                raise Failure(ErrorClass.TRANSIENT, "The embedded model has been shut down.")
            if self._child and self._child.usable:
                return self._child
            if self._child:
                await self._child.kill()
            child = Child(self._clock)
            arguments = (weights.path, self._choice.window, cache_folder() / "prompts")
            await child.start([*self._program, *map(str, arguments)])
            self._child = child
            return child


def order_of(question: Question) -> pipe.Order:
    order = _order(as_request(question, _ROOM_FOR_AN_OPTION), _ROOM_FOR_AN_OPTION)
    return replace(order, options=list(question.options))


def _order(request: Request, reply_tokens: int) -> pipe.Order:
    return pipe.Order(
        request.conversation,
        request.system,
        _with_roles(request.examples),
        _with_roles(request.messages),
        None if request.schema is None else dict(request.schema),
        request.max_tokens,
        least_room=min(request.max_tokens, reply_tokens),
        is_extended=request.is_extended,
    )


def _usage(written: pipe.Written) -> Usage:
    return Usage(written.prompt, written.output, cache_read=written.cached)


def _with_roles(messages: Iterable[Message]) -> list[tuple[str, str]]:
    return [
        ("assistant" if isinstance(message, Assistant) else "user", message.text)
        for message in messages
    ]
