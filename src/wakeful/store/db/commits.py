"""Commits the writes that tasks await, in groups that share one sync of the disk."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from wakeful.core.clock import Clock
from wakeful.store.db.link import LedgerError, Link
from wakeful.store.db.tx import Tx

T = TypeVar("T")

logger = logging.getLogger(__name__)

_WAIT_FOR_NEXT = 0.05  # After this many seconds, a write that would share a commit gets its own.
_MOST = 128  # writes in one commit, so that other processes get their turn
_QUICK = 0.005  # After a sync of more seconds than this, the next commit is left to the thread.


class Transactions(Protocol):
    def __call__(self, *, patient: bool) -> AbstractContextManager[Tx]: ...


@dataclass
class _Write:
    call: Callable[[Tx], Any]
    answer: "asyncio.Future[Any]"
    result: Any = None
    error: BaseException | None = None

    def give_answer(self) -> None:
        if self.answer.cancelled():
            return
        if self.error is None:
            self.answer.set_result(self.result)
        else:
            self.answer.set_exception(self.error)


class Commits:
    """No awaited write is delayed to form a group: that is whatever arrived during the last commit.

    A thread commits them, so that the event loop never waits for the disk. Handing a write to it
    and back takes about as long as a fast disk's sync, though. So with `may_use_loop`, the loop
    itself commits for as long as the disk is quick and no other writer holds the ledger.
    """

    def __init__(self, link: Link, clock: Clock, transaction: Transactions) -> None:
        self._link, self._clock, self._transaction = link, clock, transaction
        self._waiting: deque[_Write] = deque()
        self._thread = ThreadPoolExecutor(1, "ledger")
        self._is_disk_quick = False
        self.may_use_loop = False

    def submit(self, call: Callable[[Tx], T]) -> "asyncio.Future[T]":
        self._waiting.append(write := _Write(call, asyncio.get_running_loop().create_future()))
        self._commit_soon()
        return write.answer

    def submit_with_next(self, call: Callable[[Tx], object]) -> None:
        loop = asyncio.get_running_loop()
        self._waiting.append(write := _Write(call, loop.create_future()))
        alone = loop.call_later(_WAIT_FOR_NEXT, self._commit_soon)

        def conclude(answer: "asyncio.Future[object]") -> None:
            alone.cancel()
            if error := answer.exception():
                logger.warning("a write was lost: %s", error)
                self._commit_soon()  # It may have failed in the next write's turn.

        write.answer.add_done_callback(conclude)

    def close(self) -> None:
        self._thread.shutdown()

    def _commit_soon(self) -> None:
        if self.may_use_loop and self._is_disk_quick:
            asyncio.get_running_loop().call_soon(self._commit_on_loop)
        else:
            self._thread.submit(self._commit_in_thread)

    def _commit_on_loop(self) -> None:
        group = self._commit(patient=False) if self._is_disk_quick else []
        for write in group:
            write.give_answer()
        if self._waiting and not group:
            self._thread.submit(self._commit_in_thread)

    def _commit_in_thread(self) -> None:
        for write in self._commit(patient=True):
            with suppress(RuntimeError):  # The loop has closed.
                write.answer.get_loop().call_soon_threadsafe(write.give_answer)

    def _commit(self, *, patient: bool) -> list[_Write]:
        """Return the writes that were dealt with. Without patience, they may all be left."""
        group: list[_Write] = []
        if not self._waiting:
            return group
        try:
            with self._transaction(patient=patient) as whole:
                has_changed = self._run(whole, group)
                syncing_since = time.monotonic()
            if has_changed:
                self._is_disk_quick = time.monotonic() - syncing_since < _QUICK
        except BaseException as error:
            if patient and not group:
                # We could not even begin. The waiting writes fail now, so each need not time out.
                group.extend(iter(self._next, None))
            for write in group:
                write.error = error
        return group

    def _run(self, whole: Tx, group: list[_Write]) -> bool:
        """Run waiting writes and add them to the group. Return whether anything has changed."""
        before = self._link.total_changes()
        # The first write needs no savepoint, since a rollback would undo nobody else's work.
        if first := self._next():
            group.append(first)
            first.result = first.call(whole)
        whole.quiet = whole.quiet or self._link.total_changes() == before
        while len(group) < _MOST and (write := self._next()):
            group.append(write)
            whole.quiet &= not self._join(write)
        return self._link.total_changes() != before

    def _next(self) -> _Write | None:
        while self._waiting:
            if not (write := self._waiting.popleft()).answer.cancelled():
                return write
        return None

    def _join(self, write: _Write) -> bool:
        """Run one more write of a group, and return whether other processes should hear of it."""
        link, tx = self._link, Tx(self._link, self._clock.now())
        before = link.total_changes()
        tx.run("SAVEPOINT one_write")
        try:
            with link.explained():
                write.result = write.call(tx)
                tx.run("RELEASE one_write")
        except Exception as error:
            write.error = error
            try:
                tx.run("ROLLBACK TO one_write")
                tx.run("RELEASE one_write")
            except Exception:
                # The whole transaction is lost. The other writes must not get this one's own error.
                if isinstance(error, LedgerError):
                    raise error from None
                raise
            return False
        return not tx.quiet and link.total_changes() != before
