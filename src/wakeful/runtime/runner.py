"""Runs duties side by side. Each steps when it is due, and whenever the ledger changes.

Most changes concern few duties. So a duty that nobody waits for can be given a lag: it reacts to a
change up to that much later, with one step for all the changes meanwhile. A lag never delays a step
that is due.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta

from wakeful.core.clock import Clock, Duty
from wakeful.core.errors import WakefulError
from wakeful.core.retry import backoff
from wakeful.core.times import earliest
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.link import Unreachable

logger = logging.getLogger(__name__)

_LOOK_ANYWAY = timedelta(minutes=1)  # Every duty steps this often, in case a ring was lost.
LAG = 0.25  # This is in real seconds, even with a fake clock.


class _Alarm:
    """A timer that is reused if it would ring early enough, as a spare step costs less than a
    reset.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock, self._at = clock, clock.now()
        self._task: asyncio.Task[None] | None = None

    def by(self, when: datetime) -> asyncio.Task[None]:
        is_early_enough = self._clock.now() < self._at <= when
        if not self._task or self._task.done() or not is_early_enough:
            self.cancel()
            self._at, self._task = when, asyncio.create_task(self._clock.sleep_until(when))
        return self._task

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None


class Runner:
    def __init__(self, ledger: Ledger) -> None:
        self._bell, self._clock = ledger.bell, ledger.clock
        self._tasks: dict[str, asyncio.Task[None]] = {}
        # For each idle duty: how many rings it has heard, and when it is next due.
        self._idle: dict[str, tuple[int, datetime | None]] = {}
        self._closed: set[str] = set()
        self._lags: dict[str, float] = {}
        self._asleep: dict[str, asyncio.Future[None]] = {}  # Setting a future wakes its duty.
        self._lag_ends: dict[float, asyncio.TimerHandle] = {}  # Duties with one lag share a timer.
        self._changed = asyncio.Event()
        self.faults: dict[str, str] = {}
        self.busy: dict[str, datetime] = {}  # This holds the time at which each running step began.
        self.rested: dict[str, datetime] = {}

    @asynccontextmanager
    async def running(
        self, duties: Mapping[str, Duty | None], lags: Mapping[str, float] | None = None
    ) -> AsyncIterator[None]:
        """Start the duties in order, skipping any that is None. Leaving interrupts them."""
        tasks = {
            name: asyncio.create_task(self._serve(name, duty))
            for name, duty in duties.items()
            if duty is not None
        }
        self._tasks |= tasks
        self._lags |= {name: lag for name, lag in (lags or {}).items() if name in tasks}
        if self._hear not in self._bell.on_ring:
            self._bell.on_ring.append(self._hear)
        try:
            yield
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)
            for name in tasks:
                del self._tasks[name]
                self._idle.pop(name, None)
                self._lags.pop(name, None)
                self.busy.pop(name, None)
                self._closed.discard(name)
            if not self._tasks:
                self._stop_hearing()

    async def settled(self, names: Collection[str] | None = None) -> datetime | None:
        """Wait until these duties have nothing to do, and return when one is next due."""
        while True:
            self._changed.clear()
            self._bell.poll()
            chosen = [name for name in self._tasks if names is None or name in names]
            behind = [name for name in chosen if not self._has_nothing_to_do(name)]
            if not behind:
                return earliest(*(self._idle[name][1] for name in chosen))
            # The caller now waits for these duties, so their lags end.
            if all(name in self._lags and self._has_news(name) for name in behind):
                for name in behind:
                    self._wake(name)
            await self._changed.wait()

    async def drain(self, names: Collection[str]) -> None:
        """Let these duties finish the step that they are in, and take no other."""
        self._closed.update(names)
        await self.settled(names)

    def is_open(self, name: str) -> bool:
        """Whether the duty may still take on work."""
        return name not in self._closed

    async def halt(self, names: Collection[str]) -> None:
        """Interrupt these duties permanently, while the others go on."""
        tasks = {name: task for name, task in self._tasks.items() if name in names}
        self._closed.update(tasks)
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
        for name in tasks.keys() & self._tasks.keys():
            self.faults.pop(name, None)
            self._rest(name, self._bell.rings, None)

    def _has_nothing_to_do(self, name: str) -> bool:
        if name not in self._idle:
            return False
        heard, due = self._idle[name]
        up_to_date = heard == self._bell.rings and (due is None or due > self._clock.now())
        return up_to_date or name in self._closed or name in self.faults

    async def _serve(self, name: str, duty: Duty) -> None:
        alarm = _Alarm(self._clock)
        try:
            await self._keep_stepping(name, duty, alarm)
        finally:
            alarm.cancel()

    async def _keep_stepping(self, name: str, duty: Duty, alarm: _Alarm) -> None:
        clock, failures = self._clock, 0
        while name not in self._closed:
            self._idle.pop(name, None)
            heard = self._bell.rings
            self.busy[name] = clock.now()
            try:
                due = await duty.step(clock.now())
                failures = 0
                if self.faults.pop(name, None):
                    logger.info("%s has recovered", name)
            except Exception as error:
                # The pause does not grow while the database is unreachable, or a short outage would
                # outlast the leases.
                failures = 1 if isinstance(error, Unreachable) else failures + 1
                due = clock.now() + backoff(failures, timedelta(seconds=2), timedelta(minutes=1))
                self._note_fault(name, error)
            self._rest(name, heard, due)
            now = clock.now()
            until = earliest(due, now + _LOOK_ANYWAY) or now
            if failures:
                await clock.sleep_until(until)
            elif until <= now or (heard != self._bell.rings and name not in self._lags):
                # Yield to other tasks, because a step may never have awaited anything.
                await asyncio.sleep(0)
            else:
                await self._sleep(name, alarm.by(until))
        self._rest(name, self._bell.rings, None)

    async def _sleep(self, name: str, alarm: asyncio.Future[None]) -> None:
        """Wait for the alarm, or for a ring and then the duty's lag."""

        def wake(_: object) -> None:
            self._wake(name)

        self._asleep[name] = waking = asyncio.get_running_loop().create_future()
        alarm.add_done_callback(wake)
        self._pass_on_ring(name)  # The bell may have rung during its step.
        try:
            await waking
        finally:
            alarm.remove_done_callback(wake)
            self._asleep.pop(name, None)

    def _hear(self) -> None:
        for name in self._tasks:
            self._pass_on_ring(name)
        self._changed.set()

    def _stop_hearing(self) -> None:
        with suppress(ValueError):
            self._bell.on_ring.remove(self._hear)
        while self._lag_ends:
            self._lag_ends.popitem()[1].cancel()

    def _has_news(self, name: str) -> bool:
        return name in self._asleep and self._idle[name][0] != self._bell.rings

    def _pass_on_ring(self, name: str) -> None:
        lag = self._lags.get(name)
        if lag in self._lag_ends or not self._has_news(name):
            return
        if lag:
            self._lag_ends[lag] = asyncio.get_running_loop().call_later(lag, self._end_lag, lag)
        else:
            self._wake(name)

    def _end_lag(self, lag: float) -> None:
        del self._lag_ends[lag]
        for name, own in self._lags.items():
            if own == lag and self._has_news(name):
                self._wake(name)

    def _wake(self, name: str) -> None:
        waking = self._asleep.pop(name, None)
        if waking and not waking.done():  # It is done if its task has just been cancelled.
            waking.set_result(None)

    def _rest(self, name: str, heard: int, due: datetime | None) -> None:
        self._idle[name] = heard, due
        self.busy.pop(name, None)
        self.rested[name] = self._clock.now()
        self._changed.set()

    def _note_fault(self, name: str, error: Exception) -> None:
        known = isinstance(error, WakefulError | OSError)
        fault = f"{name}: {error}" if known else f"{name}: an unexpected {type(error).__name__}"
        if self.faults.get(name) != fault:
            logger.error("%s", fault, exc_info=None if known else error)
        self.faults[name] = fault
