"""The life of the on-demand worker: the watch starts and supervises it, and it exits when idle."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from wakeful.cluster.machine import Machine, Outage, Posting, Probe
from wakeful.config.settings import Settings
from wakeful.core.clock import race
from wakeful.core.retry import backoff
from wakeful.core.times import earliest
from wakeful.followups import batches
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import (
    calendar_rules,
    chats,
    events,
    holders,
    messages,
    queues,
    runs,
    state,
)
from wakeful.store.tables.holders import Holder
from wakeful.supervision.leases import dead_holders, working_holders
from wakeful.supervision.pulse import idle_since
from wakeful.system.processes import wakeful_command

logger = logging.getLogger(__name__)

# This says when the thread next has a wake to run. The thread is in a higher layer.
NextWake = Callable[[Tx, Settings], datetime | None]

# A worker counts as frozen this long after its lease has lapsed.
_FROZEN_AFTER = timedelta(seconds=10)
_STARTING = timedelta(minutes=1)
_FIRST, _SLOWEST = timedelta(seconds=0.5), timedelta(minutes=5)  # pauses after a worker crashes
# The owner is told after this many crashes in a row. Fewer may come from one bad event or job,
# which is reported separately.
_ALARM_AT = 7


def next_work(tx: Tx, settings: Settings, machine: Machine, next_wake: NextWake) -> datetime | None:
    """Return when this home next needs a worker. Jobs on other machines' queues do not count."""
    ready = runs.next_ready(tx, machine.reach(settings))
    if machine.name and queues.home(tx) != machine.name:
        return ready
    doubted = tx.now if events.first_doubted(tx) else None
    voice_note = chats.next_voice_note(tx)
    rule = state.next_unread_rule(tx)
    chores = (each.due for each in (voice_note, rule, state.RENEWAL.get(tx)) if each)
    plan = calendar_rules.next_plan(tx)
    begins = plan.begins if plan else None
    reading = (batches.next_due(tx), state.SIFTING.get(tx))
    return earliest(next_wake(tx, settings), ready, doubted, begins, *reading, *chores)


class WorkerSupervisor:
    """The watch's duty of starting a worker when there is work, and of replacing a failed one."""

    def __init__(
        self, ledger: Ledger, settings: Callable[[], Settings], next_wake: NextWake
    ) -> None:
        self._ledger, self._settings, self._next_wake = ledger, settings, next_wake
        self._child: asyncio.subprocess.Process | None = None
        self._reaper: asyncio.Task[None] | None = None
        self._started = self._not_before = ledger.clock.now()
        self._frozen_by: datetime | None = None
        self._crashes = 0
        self._machine = Machine(ledger)
        outage = Outage(ledger.clock)
        self._posting = Posting(ledger, settings, outage)
        self._probe = Probe(ledger.clock, outage)

    async def step(self, now: datetime) -> datetime | None:
        self._probe.poll(self._settings(), now)
        return earliest(await self._posting.step(now), await self._supervise(now))

    async def _supervise(self, now: datetime) -> datetime | None:
        settings, bell = self._settings(), self._ledger.bell
        known, busy, due = await self._ledger.read(self._look, settings)
        dead = await dead_holders(self._ledger)
        ours = bell.listeners("worker")
        workers = [worker for worker in known if worker.name in ours]
        # Guests and workers on other machines look after their own runs, but do not replace ours.
        others = {h.name for h in known if h.role == "worker" and h.until > now} - {*ours, *dead}
        if self._child and self._child.returncode is not None:
            await self._note_exit(self._child.returncode, now)
        if self._child:
            return await self._kill_if_frozen(self._child, workers, now)
        if leased := [worker for worker in workers if worker.until > now]:
            # This worker is not our child, so we must poll to notice its death.
            return min(now + settings.jobs.lease / 3, *(worker.until for worker in leased))
        if busy - others or bell.listeners("chat"):
            due = now
        if self._not_before > now + _SLOWEST:  # The clock was set back.
            self._not_before = now
        # The worker starts a little early, so that it loads while a burst is still being gathered.
        start = due and max(due - events.GATHER, self._not_before)
        if start is None or start > now:
            return earliest(start, now + settings.jobs.lease / 3 if others else None)
        await self._start(now)
        return now

    def _look(self, tx: Tx, settings: Settings) -> tuple[list[Holder], set[str], datetime | None]:
        due = next_work(tx, settings, self._machine, self._next_wake)
        return holders.every(tx), working_holders(tx), due

    async def close(self) -> None:
        """Stop the worker, giving it time to drain and a little more to hand back what is left."""
        await self._probe.close()
        child, clock = self._child, self._ledger.clock
        if child and self._reaper:
            with suppress(ProcessLookupError):
                child.terminate()
            grace = self._settings().jobs.drain + timedelta(seconds=15)
            if not await race(child.wait(), clock.sleep_until(clock.now() + grace)):
                _kill(child)
            await self._reaper

    async def _start(self, now: datetime) -> None:
        self._child = await asyncio.create_subprocess_exec(
            *wakeful_command(self._ledger.home.root, "worker", "--on-demand"),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C reaches only the watch, which then stops the worker.
        )
        self._started, self._frozen_by = now, now + _STARTING
        self._reaper = asyncio.create_task(self._reap(self._child))

    async def _reap(self, child: asyncio.subprocess.Process) -> None:
        await child.wait()
        self._ledger.bell.ring()

    async def _note_exit(self, code: int, now: datetime) -> None:
        self._child = None
        self._crashes = self._crashes + 1 if code else 0
        self._not_before = now + backoff(self._crashes, _FIRST, _SLOWEST) if code else now
        if code:
            logger.warning("the worker exited with code %d", code)
        text = (
            f"My worker has crashed {self._crashes} times in a row (exit code {code}), so I cannot "
            f"answer or run jobs. Nothing is lost. See {self._ledger.home.log}."
        )
        problem = text if self._crashes >= _ALARM_AT else None
        if problem or not code:
            await self._ledger.write(messages.report, "worker", problem, "escalation")

    async def _kill_if_frozen(
        self, child: asyncio.subprocess.Process, workers: list[Holder], now: datetime
    ) -> datetime:
        lease = next((w for w in workers if w.pid == child.pid and w.until > now), None)
        if lease:
            self._frozen_by = None
            if self._crashes and now - self._started > 2 * _STARTING:
                self._crashes = 0
                await self._ledger.write(messages.close_matter, "worker")
            return lease.until
        # The wait is counted from when we noticed, so a laptop's sleep is not taken for a freeze.
        self._frozen_by = min(self._frozen_by or now + _FROZEN_AFTER, now + _STARTING)
        if now < self._frozen_by:
            return self._frozen_by
        logger.warning("the worker is frozen, and is being killed")
        _kill(child)
        return now + _FROZEN_AFTER


def _kill(child: asyncio.subprocess.Process) -> None:
    if child.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


class Retirement:
    """A worker's duty of exiting when idle, which frees its memory and any local model's."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Callable[[], Settings],
        next_wake: NextWake,
        stop: asyncio.Event,
    ) -> None:
        self._ledger, self._settings, self._stop = ledger, settings, stop
        self._next_wake = next_wake
        self._machine = Machine(ledger)
        self._last_needed = ledger.clock.now()

    async def step(self, now: datetime) -> datetime | None:
        busy, idle = await self._ledger.read(self._look)
        if busy or self._ledger.bell.listeners("chat"):
            self._last_needed = now
        # A time ahead of the present was read from a clock that has since been set back.
        present = self._ledger.clock.now()
        self._last_needed = min(self._last_needed, present)
        last_busy = max(self._last_needed, idle) if idle and idle <= present else self._last_needed
        leave = last_busy + self._settings().jobs.idle_after
        if leave > now:
            return leave
        self._stop.set()
        return None

    def _look(self, tx: Tx) -> tuple[bool, datetime | None]:
        """Return whether there is work now, and when the last work ended."""
        due = next_work(tx, self._settings(), self._machine, self._next_wake)
        return bool(working_holders(tx) or (due and due <= tx.now)), idle_since(tx)
