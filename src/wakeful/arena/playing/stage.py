"""A throwaway home in which the real duties run on a simulated clock.

It has no web server, channel, watch or polled source, and no role with a shell or a browser.
"""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.arena.playing import outside
from wakeful.arena.playing.clock import SimulatedClock
from wakeful.arena.playing.rigging import RiggedThread, Rigging
from wakeful.arena.stories.scenario import Scenario
from wakeful.config.home import Home
from wakeful.config.settings import Settings
from wakeful.config.tables.model import ModelSettings
from wakeful.config.tables.roles import Role
from wakeful.core.clock import Duty
from wakeful.core.errors import WakefulError
from wakeful.core.model import Model
from wakeful.core.shape import plain, read
from wakeful.inbox.opinions.second_opinion import SecondOpinions
from wakeful.jobs.duty import Slot, ToolCache
from wakeful.outbox.duty import Outbox
from wakeful.preferences.rules import RuleReading, RuleWatch
from wakeful.runtime.guidance import guide_for, job_guide_for
from wakeful.runtime.runner import Runner
from wakeful.store.db.ledger import Ledger
from wakeful.thread.brief.duty import FollowUps
from wakeful.thread.calendar import reading
from wakeful.thread.calendar.starting import PlanStarting
from wakeful.thread.schedules.timers import Expiries, Heartbeats, Timers
from wakeful.thread.screening.sifting import Sifting
from wakeful.thread.speaking.reactions import Silences

CALENDAR, CALENDAR_FILE = "calendar", "calendar.ics"


class _Sealed(Settings):
    @property
    def all_roles(self) -> Mapping[str, Role]:
        roles = super().all_roles
        tools = {**roles["research"].tools, "fetch_url": (), "search_web": ()}
        research = Role(roles["research"].description, tools)
        return {"files": roles["files"], "research": research, "calendar": roles["calendar"]}


def settings_for(scenario: Scenario, model: ModelSettings) -> Settings:
    """Build the play's settings. Only the model is taken from the owner's own."""
    tables = {
        **scenario.settings,
        "owner": plain(scenario.owner),
        "search": {"enabled": False},
        "weather": {"enabled": False},
        # There is always a calendar, so that every play has the same tools and prompt prefix.
        "sources": {CALENDAR: {"type": "calendar", "path": CALENDAR_FILE}},
    }
    decides = any(each.does in ("approve", "reject") for each in scenario.preferences)
    if decides or any(each.kind == "no_act" for each in scenario.expectations):
        tables["grants"] = {"files": {"propose_file": ["workspace"], "edit_file": ["workspace"]}}
    settings = read(_Sealed, tables)
    return replace(settings, model=model, triage=replace(settings.triage, model=None, jev=None))


@dataclass(frozen=True)
class Stage:
    ledger: Ledger
    settings: Settings
    clock: SimulatedClock
    runner: Runner

    async def settle(self) -> datetime | None:
        """Do all that is due at this instant, and return when something next is."""
        due = await self.runner.settled()
        if self.runner.faults:
            raise WakefulError(f"the play broke down: {'; '.join(self.runner.faults.values())}")
        return due


@asynccontextmanager
async def staged(
    scenario: Scenario, settings: Settings, model: Model | None, rigging: Rigging, *, lanes: bool
) -> AsyncIterator[Stage]:
    """Set up the home and run its duties. With no model, only the outbox runs."""
    clock = SimulatedClock(scenario.start)
    with _home(scenario) as home, Ledger(home, clock) as ledger:

        def current() -> Settings:
            return settings

        holder, tool_cache = ledger.bell.listen("worker"), ToolCache(ledger, current)
        duties: dict[str, Duty] = {"outbox": Outbox(ledger, current)}
        if model:
            tools = outside.for_jobs(scenario)
            duties |= {
                "timers": Timers(ledger, current),
                "follow-ups": FollowUps(ledger, current),
                "heartbeats": Heartbeats(ledger, current),
                "expiries": Expiries(ledger),
                "rules": RuleWatch(ledger),  # The baselines need these too, for calendar rules.
                "rule reading": RuleReading(ledger, current, lambda _: model, reading.READERS),
                "calendar plans": PlanStarting(ledger, current, lambda _: model),
                "thread": RiggedThread(ledger, settings, lambda _: model, holder, rigging),
                # A job takes no simulated time, so one slot is as good as many.
                "jobs": Slot(
                    ledger, current, lambda _: model, job_guide_for, holder, tool_cache, tools
                ),
            }
        if model and lanes:
            duties |= {
                "silences": Silences(ledger),
                "second opinions": SecondOpinions(ledger, current, lambda _: model),
                "sifting": Sifting(ledger, current, lambda _: model, guide_for),
            }
        runner = Runner(ledger)
        try:
            async with runner.running(duties):
                yield Stage(ledger, settings, clock, runner)
        finally:
            ledger.bell.hang_up(holder)
            await tool_cache.close()


@contextmanager
def _home(scenario: Scenario) -> Iterator[Home]:
    with TemporaryDirectory(prefix="wakeful-arena-") as folder:
        home = Home(Path(folder).resolve())
        home.furnish()
        for path, text in ((home.memory, scenario.memory), (home.checklist, scenario.heartbeat)):
            if text:
                path.write_text(text, "utf-8")
        for name, text in scenario.files.items():
            path = home.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        yield home
