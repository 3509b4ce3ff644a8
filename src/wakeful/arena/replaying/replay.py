"""Runs the owner's last days again, in a throwaway home, and finds what would have differed.

It has a list of duties of its own. No source, channel, watch, web server or job slot is on it, so
there is nothing here that could reach outside, whatever the settings or the model ask for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from wakeful.arena.playing.clock import SimulatedClock
from wakeful.arena.playing.witness import verdict_of
from wakeful.arena.replaying import differences, recorded
from wakeful.arena.replaying.differences import ChangedVerdict, Differences, Spent
from wakeful.arena.replaying.sealed import Capped, SpendingCap, sealed
from wakeful.arena.replaying.week import Week
from wakeful.config.home import Home
from wakeful.config.scratch import Scratch
from wakeful.config.settings import Settings
from wakeful.config.tables.model import ModelChoice, ModelSettings
from wakeful.core.clock import Duty
from wakeful.core.errors import WakefulError
from wakeful.core.model import Model
from wakeful.core.text import count, one_line
from wakeful.inbox.opinions.second_opinion import SecondOpinions
from wakeful.loop.meter import Models
from wakeful.models.connect import ModelPool
from wakeful.outbox.duty import Outbox
from wakeful.preferences.rules import RuleReading, RuleWatch
from wakeful.runtime.guidance import guide_for
from wakeful.runtime.runner import Runner
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.queries import replaying
from wakeful.store.tables import events, messages, spend
from wakeful.store.tables.messages import Message
from wakeful.store.tables.spend import Total
from wakeful.thread.calendar import reading
from wakeful.thread.duty import Thread
from wakeful.thread.schedules.timers import Heartbeats, Timers
from wakeful.thread.screening.sifting import Sifting
from wakeful.thread.speaking.reactions import Silences

APPROXIMATED = (
    "No job runs. One like a real job gets that job's result, and any other is called off.",
    "The agent cannot search the web, the weather or your sources, or list workspace/.",
    "It starts with the context that it had then, and recalls nothing that was out of view.",
    "MEMORY.md is today's, less what was learnt since. SOUL.md, HEARTBEAT.md and what triage has "
    "learnt are today's.",
    "Schedules have today's wording. One that was cancelled before it came due is missing.",
    "You say what you really said, whatever it says. A reaction goes to the most similar message.",
    "Commands, pauses and outages are not replayed. Messages are paired by time and wording.",
)


@dataclass(frozen=True)
class Replay:
    source: Ledger  # only ever read
    real: Settings
    trial: Settings
    past: Week

    def notice(self) -> str:
        """Return what the owner is told before any model is called."""
        past, trial = self.past, self.trial
        caps = []
        if trial.budget.daily_tokens:
            caps.append(f"{trial.budget.daily_tokens:,.0f} tokens")
        if trial.budget.daily_cost:
            caps.append(f"${trial.budget.daily_cost:,.2f}")
        limit = f"The whole replay stops at {' or '.join(caps)}." if caps else "It has no cap."
        return (
            f"This calls {' and '.join(dict.fromkeys(_callees(trial)))}, with your own data: "
            f"{count(past.count('outside'), 'event')}, {count(past.count('owner'), 'message')} of "
            "yours, the results of jobs, the conversation before them, your schedules, SOUL.md, "
            f"HEARTBEAT.md and MEMORY.md. {limit} Nothing else is reached, sent or changed."
        )

    async def run(
        self, models: Models | None = None, progress: Callable[[datetime], None] | None = None
    ) -> Differences:
        past, settings = self.past, sealed(self.trial, self.source.home)
        # Models use the real clock, and read their secrets from the real home.
        pool = ModelPool(self.source.clock, self.source.home.root)
        clock = SimulatedClock(past.start)
        with Scratch("replay") as folder, Ledger(Home(Path(folder)), clock) as ledger:
            recorded.furnish(ledger.home, past)
            await ledger.write(recorded.rewind, past)
            cap = SpendingCap(ledger, settings.budget)
            arrivals = recorded.Arrivals(ledger, past, settings, self.real)
            holder, runner = ledger.bell.listen("worker"), Runner(ledger)

            def capped(choice: ModelSettings) -> Model:
                return Capped((models or pool)(choice), self.source.clock, cap)

            duties: dict[str, Duty] = {
                "arrivals": arrivals,
                "results": recorded.Results(ledger, past),
                "lapses": recorded.Lapses(ledger, past, settings),
                "timers": Timers(ledger, lambda: settings),
                "heartbeats": Heartbeats(ledger, lambda: settings),
                "silences": Silences(ledger),
                "outbox": Outbox(ledger, lambda: settings),  # with no channel, it only marks rows
                "rules": RuleWatch(ledger),
                "rule reading": RuleReading(ledger, lambda: settings, capped, reading.READERS),
                "second opinions": SecondOpinions(ledger, lambda: settings, capped),
                "sifting": Sifting(ledger, lambda: settings, capped, guide_for),
                "thread": Thread(ledger, lambda: settings, capped, guide_for, holder),
            }
            try:
                async with runner.running(duties):
                    await _pass(runner, clock, past.end, cap, progress)
            finally:
                ledger.bell.hang_up(holder)
                await pool.close()
            real = await self.source.read(spend.without_jobs, past.start, clock.now())
            return await ledger.read(_compare, past, arrivals.copies, real, cap.stopped)


async def _pass(
    runner: Runner,
    clock: SimulatedClock,
    end: datetime,
    cap: SpendingCap,
    progress: Callable[[datetime], None] | None,
) -> None:
    while True:
        due = await runner.settled()
        if runner.faults:
            raise WakefulError(f"the replay broke down: {'; '.join(runner.faults.values())}")
        if cap.stopped or clock.now() >= end:
            return
        clock.set(min(due or end, end))
        if progress:
            progress(clock.now())


def _compare(
    tx: Tx, past: Week, copies: dict[int, int], real: Total, stopped: str | None
) -> Differences:
    def sent(told: list[Message]) -> list[differences.Act]:
        return [
            differences.of_message(each)
            for each in told
            if each.kind in differences.COMPARED and each.delivered and each.delivered <= tx.now
        ]

    twins = ((each, events.get(tx, copies[each.id])) for each in past.events if each.id in copies)
    return Differences(
        past.start,
        tx.now,
        stopped,
        len(copies),
        [
            ChangedVerdict(a.at, a.source, one_line(a.title or a.body, 100), was, now, b.reason)
            for a, b in twins
            if b and (was := verdict_of(a)) != (now := verdict_of(b))
        ],
        differences.paired(sent(past.messages), sent(messages.since(tx, past.start))),
        differences.paired(
            [differences.of_job(job) for job in past.jobs if job.created <= tx.now],
            [differences.of_job(job) for job in replaying.jobs_since(tx, past.start)],
        ),
        Spent(real, spend.since(tx, past.start)),
        APPROXIMATED,
    )


def _callees(settings: Settings) -> Iterator[str]:
    for model in filter(None, (settings.model, settings.triage.model)):
        yield from map(_name, (model, *model.fallback))
    if jev := settings.triage.jev:
        yield f"{jev.name} at {jev.base_url}"


def _name(model: ModelChoice) -> str:
    if model.provider == "embedded":
        return "the embedded model, on this machine"
    name = f"{model.provider}/{model.name or 'its default model'}"
    return f"{name} at {model.base_url}" if model.base_url else name
