"""The worker: the process that runs the thread's wakes and the jobs, side by side."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial

from wakeful import cluster
from wakeful.cluster.machine import AtHome, Machine, Outage, Posting
from wakeful.cluster.relay import Relay
from wakeful.config.settings import Settings
from wakeful.core.clock import Duty, race
from wakeful.core.tool import Tool
from wakeful.followups.inferring import Inferring
from wakeful.inbox.opinions.second_opinion import SecondOpinions
from wakeful.jobs.duty import Deliveries, Poller, Slot, ToolCache
from wakeful.loop.meter import Models
from wakeful.models.connect import ModelPool
from wakeful.owner.data.sharing import Sharing
from wakeful.owner.talk.voice import Transcribing
from wakeful.preferences.rules import RuleReading
from wakeful.runtime.guidance import guide_for, job_guide_for
from wakeful.runtime.runner import LAG, Runner
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.tables import holders
from wakeful.supervision.leases import WorkerLease
from wakeful.supervision.workers import Retirement
from wakeful.thread import intake
from wakeful.thread.calendar import reading
from wakeful.thread.calendar.starting import PlanStarting
from wakeful.thread.context.renewing import Renewals
from wakeful.thread.duty import HandOver, Thread, recover
from wakeful.thread.screening.sifting import Sifting


@asynccontextmanager
async def working(
    runner: Runner,
    ledger: Ledger,
    settings: Callable[[], Settings],
    models: Models | None = None,
    registered: Mapping[str, Tool] | None = None,
    *,
    guest: bool = False,
    by_engine: bool = False,
) -> AsyncIterator[list[str]]:
    """Act as a worker while this context lasts. Yield the names of the duties that take on work.

    A guest is another program that runs only jobs, so the watch still starts its own worker.
    Without `by_engine`, jobs are claimed straight from the ledger, which is safe beside any engine.
    """
    holder = ledger.bell.listen("guest" if guest else "worker")
    if not guest:  # A guest's event loop is its program's own.
        ledger.prefer_speed()
    pool = ModelPool(ledger.clock, ledger.home.root)
    models = models or pool
    tools = ToolCache(ledger, settings)
    machine = Machine(ledger)
    outage = Outage(ledger.clock)
    deliveries = Deliveries(ledger) if by_engine else None
    relay = Relay(ledger, settings, holder, deliveries.deliver, outage) if deliveries else None
    poller = Poller()

    # These settle before the others start, so that a dead worker's jobs are free and the owner's
    # Rules have arrived before any work is taken. They stop last, so the lease covers all work.
    first: dict[str, Duty | None] = {
        "worker lease": WorkerLease(ledger, settings, holder, recover),
        "shared files": Sharing(ledger, settings) if ledger.shared else None,
    }
    # The thread comes first, because the owner may be waiting for it.
    for_owner = {
        "thread": AtHome(
            machine, Thread(ledger, settings, models, guide_for, holder), HandOver(ledger, holder)
        ),
        "second opinions": AtHome(machine, SecondOpinions(ledger, settings, models)),
        "rule reading": AtHome(machine, RuleReading(ledger, settings, models, reading.READERS)),
        "calendar plans": AtHome(machine, PlanStarting(ledger, settings, models)),
        "mail reading": AtHome(machine, Inferring(ledger, settings, models)),
        "sifting": AtHome(machine, Sifting(ledger, settings, models, guide_for)),
        "renewals": AtHome(machine, Renewals(ledger, settings, models)),
        "voice": AtHome(machine, Transcribing(ledger, settings)),
    }
    slots = {
        name: Slot(
            ledger,
            settings,
            models,
            job_guide_for,
            holder,
            tools,
            registered or {},
            deliveries,
            poller,
            partial(runner.is_open, name),
        )
        for name in (f"jobs {number + 1}" for number in range(settings().jobs.at_once))
    }
    takers: dict[str, Duty] = {**slots} if guest else {**for_owner, **slots}
    duties: dict[str, Duty | None] = {
        "post": Posting(ledger, settings, outage, holder),
        "tool cache": tools,
        **takers,
        "relay": relay,
    }
    lags = dict.fromkeys(
        [
            "worker lease",
            "post",
            "tool cache",
            "second opinions",
            "rule reading",
            "calendar plans",
            "mail reading",
            "sifting",
            "renewals",
            "voice",
        ],
        LAG,
    )
    try:
        async with runner.running(first, lags):
            await runner.settled(first)
            async with runner.running(duties, lags):
                yield list(takers)
    finally:
        with suppress(LedgerError):
            await ledger.write(holders.release, holder)
        if relay:
            await relay.close()
        ledger.bell.hang_up(holder)
        await tools.close()
        await pool.close()


async def serve(
    ledger: Ledger, settings: Callable[[], Settings], stop: asyncio.Event, *, retire: bool
) -> None:
    """Work until stopped or, with `retire`, until idle. Then let the current work finish."""
    runner = Runner(ledger)
    by_engine = settings().engine.type != "builtin"
    # Without the SDK the watch's own worker still runs the thread, and tells the owner.
    if by_engine and not retire:
        cluster.insist_on_sdk()
    retirement = Retirement(ledger, settings, intake.next_wake, stop) if retire else None
    async with (
        working(runner, ledger, settings, by_engine=by_engine) as takers,
        runner.running({"retirement": retirement}, {"retirement": LAG}),
    ):
        await stop.wait()
        await drain(runner, ledger, settings(), takers)


@asynccontextmanager
async def helping(
    ledger: Ledger, settings: Callable[[], Settings], registered: Mapping[str, Tool]
) -> AsyncIterator[None]:
    """Run jobs inside another program. If that exits with an error, its runs are requeued."""
    runner = Runner(ledger)
    async with working(runner, ledger, settings, None, registered, guest=True) as takers:
        yield
        await drain(runner, ledger, settings(), takers)


async def drain(runner: Runner, ledger: Ledger, settings: Settings, takers: list[str]) -> None:
    """Take no new work, and wait up to jobs.drain for the current work to finish."""
    clock = ledger.clock
    await race(runner.drain(takers), clock.sleep_until(clock.now() + settings.jobs.drain))
