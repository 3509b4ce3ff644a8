"""The watch: the only resident process. It never loads a model."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta

from wakeful.config.settings import LiveSettings
from wakeful.core.clock import Duty, race
from wakeful.core.errors import LeaseLost, Refused
from wakeful.inbox.duties import Polling, TaskSet, Watches
from wakeful.inbox.pages.duty import Pages
from wakeful.outbox.duty import Digests, Outbox
from wakeful.outbox.escalations import Overdue, Reminders
from wakeful.owner.data.housekeeping import (
    ClockCheck,
    DailyReport,
    Housekeeping,
    LostExtras,
    SettingsCheck,
    Sweeping,
)
from wakeful.owner.data.sharing import Sharing, exchange
from wakeful.owner.talk.channel_duty import Channels
from wakeful.owner.talk.setting_ends import SettingEnds
from wakeful.preferences.rules import RuleWatch
from wakeful.runtime.runner import LAG, Runner
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.db.tx import Tx
from wakeful.store.tables import state
from wakeful.supervision.leases import LOST, WatchLease, wait_for_vacancy
from wakeful.supervision.pulse import Progress, Pulse
from wakeful.supervision.service.notify import Supervisor
from wakeful.supervision.workers import WorkerSupervisor
from wakeful.thread import intake
from wakeful.thread.brief.duty import FollowUps
from wakeful.thread.calendar.lookahead import LookAhead
from wakeful.thread.schedules.timers import Expiries, Heartbeats, Timers
from wakeful.thread.speaking.reactions import Silences
from wakeful.thread.speaking.topics import MutedTopics
from wakeful.web.duty import Serving

logger = logging.getLogger(__name__)

_BRIEF = 0.03  # The owner cannot notice this lag, and it lets the worker go first.
_SUPERVISOR = "keeper"  # This is the worker supervisor's name in heartbeat.json.


@asynccontextmanager
async def watching(
    runner: Runner,
    ledger: Ledger,
    settings: LiveSettings,
    *,
    one_pass: bool = False,
    supervisor: Supervisor | None = None,
    lost: asyncio.Event | None = None,
) -> AsyncIterator[TaskSet]:
    """Hold the watch's lease and do all its duties, apart from starting workers.

    It yields the tasks in which sources, watches and chats run. With `one_pass` each has one turn.
    If another watch takes over a shared ledger, `lost` is set and every duty ends.
    Only `wakeful start` has a `supervisor`. A chat or a single pass is the watch just for a while.
    """
    stays = supervisor is not None
    lease = WatchLease(ledger, settings, lost or asyncio.Event())
    tasks = TaskSet(ledger.clock, one_pass=one_pass)
    web = Serving(ledger, settings)
    names = {_SUPERVISOR}  # A worker may share the runner, so these are the watch's own duties.
    pulse = Pulse(ledger, settings, Progress(runner, names), supervisor or Supervisor())
    duties: dict[str, Duty | None] = {
        "pulse": pulse,  # It must read the previous pulse before anything else can fail.
        "settings": SettingsCheck(ledger, settings),
        "setting ends": SettingEnds(ledger),
        "clock": ClockCheck(ledger, settings),
        "timers": Timers(ledger, settings),  # It precedes the outbox, which sends its reminders.
        "follow-ups": FollowUps(ledger, settings),
        "heartbeats": Heartbeats(ledger, settings),
        "rules": RuleWatch(ledger),
        "muted topics": MutedTopics(ledger, settings),
        "expiries": Expiries(ledger),
        "silences": Silences(ledger),
        "reminders": Reminders(ledger, settings),
        "digests": Digests(ledger),
        "overdue": Overdue(ledger),
        "report": DailyReport(ledger, settings),
        "outbox": Outbox(ledger, settings),
        "sources": Polling(
            ledger, settings, tasks, LookAhead(ledger, settings).after_poll, parses_apart=stays
        ),
        "watches": Watches(ledger, settings, tasks),
        "pages": Pages(ledger, settings, tasks),
        "channels": Channels(ledger, settings, tasks),
        "extras": LostExtras(ledger, settings),
        "sweeping": Sweeping(),
        "upkeep": Housekeeping(ledger, settings),
        "web": None if one_pass else web,
        "lease": lease if ledger.shared else None,
        "sharing": Sharing(ledger, settings) if ledger.shared else None,
    }
    names.update(duties)
    lags = {name: LAG for name in duties if name != "outbox"} | {"channels": _BRIEF}

    background = AsyncExitStack()
    background.push_async_callback(tasks.aclose)
    background.push_async_callback(web.aclose)

    async def stop_duties() -> None:
        await runner.halt(names)
        await background.aclose()

    async with lease.held():
        if stays:  # No duty has started yet, so a full disk later on is only a duty's trouble.
            await ledger.write(_start_afresh)
        async with background, runner.running(duties, lags), lease.if_lost(stop_duties):
            yield tasks
        if not lease.lost.is_set():
            with suppress(LeaseLost):
                await pulse.write(stopping=True)


@asynccontextmanager
async def resident(
    ledger: Ledger, settings: LiveSettings, supervisor: Supervisor | None = None
) -> AsyncIterator[asyncio.Event]:
    """Be the whole watch, and yield an event that is set if another watch takes over.

    On the way out the worker stops first, so that its last messages are still delivered.
    """
    runner = Runner(ledger)
    workers = WorkerSupervisor(ledger, settings, intake.next_wake)
    lost = asyncio.Event()
    async with watching(runner, ledger, settings, supervisor=supervisor, lost=lost):
        try:
            async with runner.running({_SUPERVISOR: workers}, {_SUPERVISOR: _BRIEF}):
                yield lost
        finally:
            await workers.close()
            await runner.drain(["timers", "heartbeats"])
            await runner.settled(["outbox", "channels"])


def _start_afresh(tx: Tx) -> None:
    # A restart may have brought a new key, so the model is tried again.
    intake.lift_hold(tx)
    state.RUN_BY_CRON.clear(tx)


async def serve(
    ledger: Ledger, settings: LiveSettings, supervisor: Supervisor, stop: asyncio.Event
) -> None:
    """Be the watch until stopped. Raises LeaseLost if another watch takes over."""
    async with resident(ledger, settings, supervisor) as lost:
        logger.info("watching %s", ledger.home.root)
        supervisor.tell("READY=1")
        if await race(lost.wait(), stop.wait()):
            raise LeaseLost(f"{LOST}.")
        supervisor.tell("STOPPING=1")
        logger.info("stopping")


async def stand_by(
    ledger: Ledger, settings: LiveSettings, supervisor: Supervisor, stop: asyncio.Event
) -> None:
    """Until stopped, be the watch whenever no other machine is."""
    clock = ledger.clock
    while not stop.is_set():
        if await race(wait_for_vacancy(ledger, settings, supervisor, exchange), stop.wait()):
            try:
                await serve(ledger, settings, supervisor, stop)
            except (Refused, LeaseLost, LedgerError) as error:
                logger.info("%s", error)
                await race(stop.wait(), clock.sleep_until(clock.now() + timedelta(seconds=1)))
