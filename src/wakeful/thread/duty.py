"""The worker's duty of running the thread: one wake at a time, whenever an event is ready."""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime

from wakeful.config.settings import Settings
from wakeful.core.clock import race
from wakeful.core.errors import ErrorClass, Failure, LeaseLost
from wakeful.core.text import one_line
from wakeful.jobs import endings as job_endings
from wakeful.loop.budget import OverBudget
from wakeful.loop.loop import LimitReached, Tally, play
from wakeful.loop.meter import Meter, Models
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, holders, state, wakes
from wakeful.thread import endings, intake
from wakeful.thread.repair import repair
from wakeful.thread.screening import screen
from wakeful.thread.wake import NeedsGuide, Wake

logger = logging.getLogger(__name__)


class Thread:
    def __init__(
        self,
        ledger: Ledger,
        settings: Callable[[], Settings],
        models: Models,
        guides: screen.Guides,
        holder: str,
    ) -> None:
        self._ledger = ledger
        self._guides = guides
        self._settings = settings
        self._models = models
        self._holder = holder
        self._screen = screen.Screen(ledger, models)

    async def step(self, now: datetime) -> datetime | None:
        """Run one wake if it is due. Return when this duty should next be called."""
        ledger, settings = self._ledger, self._settings()
        due = await ledger.read(self._next_wake, settings)
        if due is None or due > ledger.clock.now():
            return due
        if screen.is_on(settings, self._guides) and await self._screen.step(settings):
            return now
        if number := await ledger.write(self._begin, settings):
            # Another process can end the wake, as the owner's /stop does. That cancels the run.
            ended_elsewhere = ledger.until(lambda tx: wakes.is_over(tx, number))
            with suppress(LeaseLost):
                await race(self._run(number, settings), ended_elsewhere)
        return now

    def _next_wake(self, tx: Tx, settings: Settings) -> datetime | None:
        return tx.now if _left_open(tx, self._holder) else intake.next_wake(tx, settings)

    def _begin(self, tx: Tx, settings: Settings) -> int | None:
        """Open a wake and give it its events. Return its number, or None if none is due."""
        _close_left_open(tx, self._holder)
        due = intake.next_wake(tx, settings)
        if due is None or due > tx.now:
            return None
        holders.renew(tx, self._holder, "worker", settings.jobs.lease)
        intake.lift_hold(tx)
        carried_over = events.having(tx, "owed")
        for event in carried_over:
            events.mark(tx, [event], attempts=event.attempts + 1)
        if not carried_over:
            state.ANSWERING.clear(tx)
        number = wakes.begin(tx, self._holder, carrying_on=bool(carried_over))
        intake.catch_up(tx, number, settings)
        wakes.note_triggers(tx, number, [event.id for event in carried_over])
        tx.quiet = True  # Its first step follows at once, and wakes the other processes.
        return number

    async def _run(self, number: int, settings: Settings) -> None:
        """Play the wake. One that finishes ends itself; each other outcome gets its ending here."""
        ledger = self._ledger
        try:
            meter = Meter(ledger, settings, self._models(settings.model))
            soul = await intake.read_file(ledger, ledger.home.soul)
            await self._play(Wake(number, meter, soul))
        except LimitReached as limit:
            await ledger.write(endings.give_up, number, str(limit))
        except (Failure, OverBudget) as setback:
            logger.warning("wake %d is put off: %s", number, setback)
            await ledger.write(_put_off, number, setback, settings)
        except asyncio.CancelledError:
            with suppress(LeaseLost):
                await ledger.write(endings.postpone, number, "interrupted")
            raise
        except (LeaseLost, LedgerError):
            raise
        except Exception:
            logger.exception("wake %d crashed", number)
            await ledger.write(endings.after_crash, number)

    async def _play(self, wake: Wake) -> None:
        tally, guide = Tally(self._ledger.clock.now()), self._guides(wake.meter.settings.model)
        if not guide:
            return await self._loop(wake, tally)
        if guide.stands_by:
            wake.has_guide = True
            with suppress(NeedsGuide):
                return await self._loop(wake, tally)
        return await guide.lead(wake, tally)

    async def _loop(self, wake: Wake, tally: Tally) -> None:
        """Run the agent loop, and run it again after each refused request that can be repaired."""
        ledger = self._ledger
        while True:
            try:
                return await play(wake, wake.meter.settings.thread.limits, tally, ledger.clock)
            except (Failure, LimitReached, OverBudget) as setback:
                if wake.is_stuck_thinking:
                    logger.warning("wake %d got no answer with more room: %s", wake.number, setback)
                    return await ledger.write(endings.tell_without_model, wake.number)
                if not isinstance(setback, Failure) or setback.kind is not ErrorClass.INVALID:
                    raise
                await repair(wake, setback)
            # The repair may have set aside the only event that the wake had.
            if not await ledger.read(events.count, "owed"):
                return await ledger.write(endings.finish, wake.number, acted=True)


def _put_off(tx: Tx, wake: int, setback: Failure | OverBudget, settings: Settings) -> None:
    lead = "" if isinstance(setback, OverBudget) else "the model could not be used: "
    wakes.note(tx, wake, setback=f"{lead}{one_line(str(setback), 500)}")
    endings.postpone(tx, wake, "held")
    if isinstance(setback, OverBudget):
        intake.hold_after_overspend(tx, setback, settings)
    else:
        intake.hold_after_failure(tx, setback, settings)


class HandOver:
    """Closes this worker's open wake after the watch has moved to another machine.

    An outage can leave such a wake open, and it would block the new machine's first wake.
    """

    def __init__(self, ledger: Ledger, holder: str) -> None:
        self._ledger, self._holder = ledger, holder

    async def step(self, now: datetime) -> None:
        if await self._ledger.read(_left_open, self._holder):
            await self._ledger.write(_close_left_open, self._holder)


def _left_open(tx: Tx, holder: str) -> int | None:
    """Return a wake of this worker's that is still open because writing its ending failed."""
    wake = wakes.current(tx)
    return wake.id if wake and wake.holder == holder else None


def _close_left_open(tx: Tx, holder: str) -> None:
    if wake := _left_open(tx, holder):
        endings.postpone(tx, wake, "interrupted")


def recover(tx: Tx, alive: Collection[str]) -> None:
    """Take back the wake and the runs of every worker that is not among those alive."""
    wake = wakes.current(tx)
    job_endings.recover(tx, alive, wake.holder if wake else None)
    if wake and wake.holder not in alive:
        endings.after_crash(tx, wake.id)
