"""The watch's duties of polling sources and running watches.

Each source and watch has a task of its own, so that one which hangs delays nothing else.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from wakeful.config.settings import Settings
from wakeful.core.clock import Clock
from wakeful.core.errors import BadInput, Refused, WakefulError
from wakeful.inbox import conditions
from wakeful.inbox.watches import layout
from wakeful.inbox.watches.cycle import Cycle
from wakeful.inbox.watches.layout import WatchFile
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import sources, state

if TYPE_CHECKING:
    from wakeful.inbox.poller import AfterPoll

logger = logging.getLogger(__name__)
LOOK = timedelta(seconds=10)  # Folders are checked this often, because an edit rings no bell.


class TaskSet:
    def __init__(self, clock: Clock, *, one_pass: bool = False) -> None:
        """With one_pass, each task is to end after one turn."""
        self._clock, self.one_pass = clock, one_pass
        self._members: dict[tuple[str, str], tuple[object, asyncio.Task[None]]] = {}
        # Task.cancelling() cannot serve here, because it also counts a library's own brief cancels.
        self._dismissed: set[tuple[str, str]] = set()

    async def follow(
        self, kind: str, wanted: Mapping[str, object], work: Callable[[str], Awaitable[None]]
    ) -> None:
        """Have a task for each name, and start it afresh whenever the name's value changes."""
        for key, (value, _) in list(self._members.items()):
            if key[0] == kind and wanted.get(key[1]) != value:
                await self._dismiss(key)
        for name, value in wanted.items():
            if (kind, name) not in self._members:
                task = asyncio.create_task(self._serve(kind, name, work))
                self._members[kind, name] = value, task

    async def finished(self) -> None:
        """Wait for a single pass to end."""
        while busy := [task for _, task in self._members.values() if not task.done()]:
            await asyncio.wait(busy)
        for _, task in self._members.values():
            if not task.cancelled():
                task.result()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self._dismiss, list(self._members)))

    async def _dismiss(self, key: tuple[str, str]) -> None:
        task = self._members[key][1]
        if key not in self._dismissed:  # A second cancel would interrupt the task's clean-up.
            self._dismissed.add(key)
            task.cancel()
        await asyncio.shield(asyncio.gather(task, return_exceptions=True))
        del self._members[key]
        self._dismissed.remove(key)

    async def _serve(self, kind: str, name: str, work: Callable[[str], Awaitable[None]]) -> None:
        """Run the work, and restart it if it raises.

        The work records its own failures, so an error here usually comes from the ledger.
        """
        last = ""
        while True:
            try:
                return await work(name)
            except Exception as error:
                if self.one_pass:
                    raise
                if repr(error) != last:
                    known = isinstance(error, WakefulError | OSError)
                    logger.error("%s %s: %s", kind, name, error, exc_info=not known)
                last = repr(error)
            await self._clock.sleep_until(self._clock.now() + conditions.RETRY)


class Polling:
    """Keeps a task at work on each source in the settings."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Callable[[], Settings],
        tasks: TaskSet,
        after_poll: "AfterPoll",
        *,
        parses_apart: bool,
    ) -> None:
        self._ledger, self._settings, self._tasks = ledger, settings, tasks
        self._after_poll, self._parses_apart = after_poll, parses_apart
        self._followed: object = None

    async def step(self, now: datetime) -> None:
        settings = self._settings()
        asked = await self._ledger.read(state.POLLS_ASKED.get) if settings.sources else {}
        wanted = {
            name: (source, settings.zone, asked.get(name))
            for name, source in settings.sources.items()
        }
        if wanted != self._followed:
            await self._tasks.follow("source", wanted, self._serve)
            keys = list(map(sources.source_id, wanted))
            await conditions.clear_others(self._ledger, "source", keys)
            self._followed = wanted

    async def _serve(self, name: str) -> None:
        # This import is late because it loads triage and its weights, which a watch with no sources
        # does not need.
        from wakeful.inbox import poller

        if source := self._settings().sources.get(name):
            await poller.serve(
                self._ledger,
                self._settings,
                name,
                source,
                self._after_poll,
                one_pass=self._tasks.one_pass,
                parses_apart=self._parses_apart,
            )


class Watches:
    """Runs each folder in watches/ when its cycle is due."""

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings], tasks: TaskSet) -> None:
        self._ledger, self._settings, self._tasks = ledger, settings, tasks
        self._followed: list[str] | None = None

    async def step(self, now: datetime) -> datetime:
        if (names := layout.names(self._ledger.home)) != self._followed:
            # Tasks follow only the name, so that an edit does not kill a cycle that is under way.
            await self._tasks.follow("watch", dict.fromkeys(names, True), self._serve)
            await conditions.clear_others(self._ledger, "watch", list(map(sources.watch_id, names)))
            self._followed = names
        return now + LOOK

    async def _serve(self, name: str) -> None:
        clock = self._ledger.clock
        while True:
            look = clock.now() + LOOK
            due = await self._turn(name)
            if self._tasks.one_pass:
                return
            await clock.sleep_until(min(due or look, look))

    async def _turn(self, name: str) -> datetime | None:
        """Run a cycle if one is due, and return when the next is."""
        ledger, key = self._ledger, sources.watch_id(name)
        try:
            watch = layout.load(ledger.home, name)
            due = await ledger.read(_due, key, watch)
            # It runs a little early, or cron at the same interval would miss every other turn.
            slack = min(watch.every / 10, conditions.RETRY) if self._tasks.one_pass else timedelta()
            if due and due - slack <= ledger.clock.now():
                await Cycle(ledger, self._settings(), name, watch).run()
                return await ledger.read(_due, key, watch)
            return due
        except Refused:
            return None
        except (BadInput, OSError) as error:
            await conditions.report(ledger, key, str(error))
            if (await ledger.read(sources.get, key)).due:
                # It will run as soon as it is fixed.
                await ledger.write(sources.put, key, due=None)
            return None


def _due(tx: Tx, key: str, watch: WatchFile) -> datetime | None:
    last = sources.get(tx, key)
    if watch.once and last.captured:
        return tx.now if last.problem else None  # One more turn clears the problem.
    if state.is_paused(tx):
        return None
    # A due time too far ahead means that the clock was set back, so it is ignored.
    stands = last.due and last.settings == watch.digest and last.due <= tx.now + watch.every
    return last.due if stands else tx.now
