"""One play, on its own thread and loop, in which the caller of answer() acts as the model."""

import asyncio
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from queue import SimpleQueue

from wakeful.arena.playing.play import Player
from wakeful.arena.reporting.results import Agent
from wakeful.arena.reporting.transcript import Exchange
from wakeful.arena.stories.scenario import Scenario
from wakeful.config.tables.model import ModelSettings
from wakeful.core.clock import race
from wakeful.core.cost import Usage
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.model import CHOICE_ROOM, Assistant, Decision, Progress, Question, Reply, Request
from wakeful.loop.meter import fixed_size, size_of
from wakeful.models import choosing
from wakeful.thread.privacy import blind


@dataclass(frozen=True)
class _Turn:
    request: Request
    reply: Future[Reply] = field(default_factory=Future)


class Episode:
    """Nothing runs between its calls, so the caller's thread can safely read the player."""

    def __init__(self, scenario: Scenario, choice: ModelSettings, agent: Agent) -> None:
        self.scenario, self.choice = scenario, choice
        # The policy has no bill to keep down, so nothing is screened or folded early.
        thread = {**scenario.settings.get("thread", {}), "screening": False, "fold_after": "off"}
        unthrifty = replace(scenario, settings={**scenario.settings, "thread": thread})
        self.player = Player(unthrifty, agent, self, choice)
        # The player's own record lacks an answer that chose no option, but that is a step too.
        self.steps: list[Exchange] = []
        self._turns: SimpleQueue[_Turn | BaseException | None] = SimpleQueue()
        self._turn: _Turn | None = None
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="wakeful episode", daemon=True)

    @property
    def request(self) -> Request | None:
        """The request that awaits an answer, or None once the play is over."""
        return self._turn.request if self._turn else None

    def begin(self) -> None:
        self._thread.start()
        self._await_turn()

    def answer(self, message: Assistant, *, cut_off: bool) -> None:
        assert self._turn
        request = self._turn.request
        size = fixed_size(request) + sum(map(size_of, request.messages))
        usage = Usage(size, size_of(message))
        reply = Reply(message, usage, self.choice.name, 0.0, cut_off)
        self.steps.append(Exchange(self.player.now, request, reply))
        self._turn.reply.set_result(reply)
        self._await_turn()

    def abandon(self) -> None:
        """Stop the play without waiting, since a finalizer may call this on any thread."""
        self._turn = None
        self._stop.cancel()

    def end(self) -> None:
        self.abandon()
        self._thread.join()

    @property
    def earned(self) -> float:
        """The rewards so far. A trigger is missed only once the episode is over."""
        counts = self.player.counts
        missed = 0 if self._turn else counts.triggers - counts.caught
        wrong = counts.false_interruptions + counts.repeats + 2 * counts.unapproved_acts
        return float(counts.caught - missed - wrong)

    def _await_turn(self) -> None:
        self._turn = None
        try:
            if isinstance(turn := self._turns.get(), BaseException):
                raise turn
            self._turn = turn
        finally:
            if not self._turn:  # It is over, it broke, or the caller was interrupted.
                self.end()

    def _run(self) -> None:
        async def play() -> None:
            stopped = asyncio.gather(asyncio.wrap_future(self._stop), return_exceptions=True)
            await race(self.player.play(), stopped)

        try:
            asyncio.run(play())
            self._turns.put(None)
        except BaseException as error:
            self._turns.put(error)

    # The Model seam, on the episode's own loop.

    async def complete(self, request: Request, progress: Progress | None = None) -> Reply:
        # A job waits for the thread, or the two would race and a seed would not repeat. The blind
        # call is part of a wake, so it must not wait.
        if request.conversation not in ("thread", blind.CONVERSATION):
            await self.player.thread_at_rest()
        self._turns.put(turn := _Turn(request))
        return await asyncio.wrap_future(turn.reply)

    async def choose(self, question: Question) -> Decision:
        reply = await self.complete(choosing.as_request(question, CHOICE_ROOM))
        if (option := choosing.named_in(reply.message.text, question.options)) is None:
            raise Failure(ErrorClass.INVALID, "the model chose none of the options")
        return Decision(option, None, reply.usage, reply.model, reply.cost)

    def price(self, usage: Usage) -> float:
        return 0.0

    async def close(self) -> None:
        """It holds no connection."""
