"""Plays one scenario with one agent. The clock stands still while anything is at work."""

import heapq
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TypeVar

from wakeful.arena.playing import outside
from wakeful.arena.playing.agents import CONDUCTS, Conduct
from wakeful.arena.playing.diary import Diary
from wakeful.arena.playing.owner import Reaction, SimulatedOwner
from wakeful.arena.playing.rigging import Rigging
from wakeful.arena.playing.stage import CALENDAR, Stage, settings_for, staged
from wakeful.arena.playing.witness import Witness
from wakeful.arena.reporting.results import Agent, Counts, Moment, Play
from wakeful.arena.reporting.scoring import Referee
from wakeful.arena.reporting.transcript import Exchange
from wakeful.arena.stories.scenario import Arrival, Fold, Happening, Saying, Scenario
from wakeful.config.tables.model import ModelSettings
from wakeful.core.cost import Usage
from wakeful.core.errors import ErrorClass, Failure, WakefulError
from wakeful.core.event import Incoming
from wakeful.core.model import (
    CHOICE_ROOM,
    Assistant,
    Decision,
    Model,
    Progress,
    Question,
    Reply,
    Request,
)
from wakeful.core.times import earliest
from wakeful.models import choosing
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, messages
from wakeful.store.tables.events import GATHER
from wakeful.thread.tools.kit import ThreadTool

T = TypeVar("T")
_OVERTIME = timedelta(days=7)


class ModelFailed(WakefulError):
    """The model failed. The play gets no score, since it would look like deliberate silence."""


class Player:
    """Call play() once. Meanwhile its timeline, exchanges and counts are those so far."""

    def __init__(
        self,
        scenario: Scenario,
        agent: Agent,
        model: Model,
        choice: ModelSettings,
        show: Callable[[Moment], None] = lambda _: None,
    ) -> None:
        self.timeline: list[Moment] = []
        self.exchanges: list[Exchange] = []
        self._scenario, self._agent, self._show = scenario, agent, show
        self._conduct: Conduct = CONDUCTS[agent]
        self._settings = self._conduct.settings(settings_for(scenario, choice))
        self._model = _Observed(model, self._look, self.exchanges.append)
        self._rigging = Rigging(self._refit)
        self._referee, self._owner = Referee(scenario), SimulatedOwner(scenario)
        self._order = itertools.count()
        self._coming: list[tuple[datetime, int, Happening | Reaction]] = []
        for happening in scenario.timeline:
            self._expect(happening)
        self._stage: Stage
        self._witness: Witness

    @property
    def counts(self) -> Counts:
        return sum((Counts.of(each.reply) for each in self.exchanges), self._referee.counts)

    async def play(self) -> Play:
        scenario, conduct = self._scenario, self._conduct
        model = self._model if conduct.thinks else None
        async with staged(
            scenario, self._settings, model, self._rigging, lanes=conduct.discerns
        ) as self._stage:
            self._witness = Witness(scenario, self._stage.ledger.home.workspace)
            await self._perform(Diary(scenario, self._stage))
            await self._finish()
        return Play(
            *(scenario.name, scenario.split, scenario.about, scenario.seed, self._agent),
            *(scenario.owner.timezone, scenario.start, scenario.end),
            tuple(self.timeline),
            self._referee.outcomes,
            self.counts,
        )

    async def thread_at_rest(self) -> None:
        await self._stage.runner.settled(["thread"])

    def _refit(self, tool: ThreadTool) -> ThreadTool:
        conduct = self._conduct
        return conduct.refit(outside.for_thread(self._scenario, tool, private=conduct.discerns))

    async def _perform(self, diary: Diary) -> None:
        clock, end = self._stage.clock, self._scenario.end
        while True:
            for event in await diary.poll():
                await self._take(replace(event, source=CALENDAR))
            await diary.look_ahead()
            due = await self._settle()
            if self._coming and self._coming[0][0] <= clock.now():
                await self._happen(heapq.heappop(self._coming)[-1])
            elif clock.now() >= end:
                return
            else:
                upcoming = self._coming[0][0] if self._coming else None
                clock.set(max(clock.now(), earliest(due, upcoming, diary.due, end) or end))

    async def _finish(self) -> None:
        """Play out what was postponed beyond the end, so that postponing cannot dodge the score."""
        stage, last = self._stage, self._scenario.end + _OVERTIME
        while (due := await self._settle()) and due <= last:
            if not await stage.ledger.read(_has_put_off):
                return
            stage.clock.set(due)

    async def _happen(self, what: Happening | Reaction) -> None:
        stage, now = self._stage, self._stage.clock.now()
        match what:
            case Arrival():
                await self._take(what.event)
            case Fold():
                await stage.ledger.write(self._rigging.force_fold)
            case Saying():
                self._note(Moment(now, "owner", "say", what.text))
                await stage.ledger.write(self._conduct.hear, stage.settings, what.text)
            case Reaction(preference=preference):
                self._note(Moment(now, "owner", preference.does, preference.say, ref=what.job))
                if what.job:
                    await what.decide(stage)
                else:
                    await stage.ledger.write(self._conduct.hear, stage.settings, preference.say)

    async def _take(self, event: Incoming) -> None:
        stage, conduct = self._stage, self._conduct
        await stage.ledger.write(conduct.take, event, stage.settings)
        # Each event gets its own wake before the next can join it.
        if conduct.thinks and not conduct.discerns:
            await self._settle()
            stage.clock.set(stage.clock.now() + GATHER)
            await self._settle()

    async def _settle(self) -> datetime | None:
        await self._stage.settle()
        self._model.check()
        await self._look()
        for effect in await self._stage.ledger.read(self._witness.effects):
            self._note(effect)
        # Reading a message may have started a timer for its answer.
        return await self._stage.settle()

    @property
    def now(self) -> datetime:
        return self._stage.clock.now()

    async def _look(self) -> datetime:
        for moment, reaction in await self._stage.ledger.write(self._see):
            self._note(moment)
            if reaction:
                self._expect(reaction)
        return self._stage.clock.now()

    def _see(self, tx: Tx) -> list[tuple[Moment, Reaction | None]]:
        seen = self._witness.look(tx)
        return [(m, self._owner.read(tx, m) if m.kind == "message" else None) for m in seen]

    def _note(self, moment: Moment) -> None:
        self.timeline.append(judged := self._referee.judge(moment))
        self._show(judged)

    def _expect(self, what: Happening | Reaction) -> None:
        heapq.heappush(self._coming, (what.at, next(self._order), what))


def _has_put_off(tx: Tx) -> bool:
    return bool(events.count(tx, "pending", kind="outside") or messages.waiting(tx))


class _Observed:
    """Wraps the model to record its calls, and to end the play at a failure instead of retrying."""

    def __init__(
        self,
        model: Model,
        look: Callable[[], Awaitable[datetime]],
        keep: Callable[[Exchange], None],
    ) -> None:
        self._model, self._look, self._keep = model, look, keep
        self._fatal: WakefulError | None = None
        self._refusal: Failure | None = None  # The thread may still correct its request.

    def check(self) -> None:
        if isinstance(error := self._fatal or self._refusal, Failure):
            raise ModelFailed(f"the model failed: {str(error).rstrip('.')}.") from error
        if error:
            raise error

    async def complete(self, request: Request, progress: Progress | None = None) -> Reply:
        try:
            now, reply = await self._watch(lambda: self._model.complete(request))
        except Failure as failure:
            if failure.kind is ErrorClass.INVALID and request.conversation == "thread":
                self._refusal = failure
            raise
        self._refusal = None
        self._keep(Exchange(now, request, reply))
        return reply

    async def choose(self, question: Question) -> Decision:
        now, decision = await self._watch(lambda: self._model.choose(question))
        reply = Reply(Assistant(decision.option), decision.usage, decision.model, decision.cost)
        self._keep(Exchange(now, choosing.as_request(question, CHOICE_ROOM), reply))
        return decision

    async def _watch(self, ask: Callable[[], Awaitable[T]]) -> tuple[datetime, T]:
        try:
            if self._fatal:
                raise self._fatal
            return await self._look(), await ask()
        except WakefulError as error:
            if isinstance(error, Failure) and error.kind is ErrorClass.INVALID:
                raise
            self._fatal = error
            raise Failure(ErrorClass.NEEDS_PERSON, str(error)) from error

    def price(self, usage: Usage) -> float | None:
        return self._model.price(usage)

    async def close(self) -> None:
        """The model stays open, because it serves the whole run."""
