"""The ledger: opening it wherever it lives, and running store calls as whole transactions."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from wakeful.config.home import Home, make_private
from wakeful.config.ledger_address import address_of
from wakeful.core.clock import Clock
from wakeful.store.care import remasking
from wakeful.store.db.bell import Bell
from wakeful.store.db.commits import Commits
from wakeful.store.db.link import LedgerError, Link, transaction_on
from wakeful.store.db.migrate import shipped
from wakeful.store.db.server import Server
from wakeful.store.db.sqlite import Sqlite
from wakeful.store.db.tx import Tx
from wakeful.store.tables import state

if TYPE_CHECKING:
    from wakeful.store.db.postgres import Postgres

__all__ = ["Ledger", "LedgerError", "postgres_link"]

P = ParamSpec("P")
T = TypeVar("T")


class Ledger:
    """Reads have a connection to spare, so they never wait for a commit."""

    _connection: Link
    _reader: Link

    def __init__(self, home: Home, clock: Clock) -> None:
        home.furnish()
        self.home, self.clock = home, clock
        self.bell = Bell(home.state / "bells")
        self.fence: Callable[[Tx], None] | None = None  # may refuse each transaction as it begins
        self._writing, self._reading = threading.Lock(), threading.Lock()
        address = address_of(home)
        self.server = Server(home, address, clock) if address else None
        with ExitStack() as stack:
            if self.server:
                self._open_postgres(self.server, stack)
            else:
                self._connection = first = stack.enter_context(closing(Sqlite(home)))
                first.prepare(shipped())
                self._reader = stack.enter_context(closing(Sqlite(home)))
            commits = Commits(self._connection, self.clock, self.transaction)
            self._commits = stack.enter_context(closing(commits))
            self._reads = stack.enter_context(ThreadPoolExecutor(1, "ledger-reads"))
            with self.transaction(write=False) as tx:
                born = state.BORN.get(tx)
            if not born:
                with self.transaction() as tx:
                    # Another process may have got there first.
                    state.BORN.put(tx, state.BORN.get(tx) or tx.now)
            self._witness()
            self._mask_older_records()
            self._opened = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def shared(self) -> bool:
        """It is in PostgreSQL, so other machines may be using it."""
        return self.server is not None

    def prefer_speed(self) -> None:
        """For a process whose writes are short, and which need not stay small.

        Writes are spared their trip to a thread, and those that share a commit a temporary file.
        """
        if isinstance(self._connection, Sqlite):
            self._commits.may_use_loop = True
            with self._writing:
                self._connection.pragma("temp_store", "memory")

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def transaction(self, *, write: bool = True, patient: bool = True) -> Iterator[Tx]:
        """Run a blocking transaction. A commit that changed something wakes the other processes.

        Unless it is `patient`, it raises LedgerError rather than wait long for another writer.
        """
        lock, connection = (
            (self._writing, self._connection) if write else (self._reading, self._reader)
        )
        if not lock.acquire(blocking=patient):
            raise LedgerError("another thread is using the ledger.")
        try:
            with transaction_on(connection, self.clock, write=write, patient=patient) as tx:
                yield self._fenced(tx)
        finally:
            lock.release()
        if not tx.quiet:
            self.bell.ring()

    async def write(self, call: Callable[Concatenate[Tx, P], T], *a: P.args, **k: P.kwargs) -> T:
        return await self._commits.submit(lambda tx: call(tx, *a, **k))

    def write_with_next(
        self, call: Callable[Concatenate[Tx, P], object], *a: P.args, **k: P.kwargs
    ) -> None:
        """Share the next write's commit, and come before it. Nobody hears if this one fails."""
        self._commits.submit_with_next(lambda tx: call(tx, *a, **k))

    async def read(self, call: Callable[Concatenate[Tx, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a quick read. Use `survey` for one that can take long.

        SQLite is read on the event loop, since a thread would cost several times as much. So no
        other task runs meanwhile. The writer's connection is preferred, because each commit empties
        the caches of all others.
        """
        choices = (self._writing, self._connection), (self._reading, self._reader)
        for lock, connection in () if self.server else choices:
            if lock.acquire(blocking=False):
                try:
                    with transaction_on(connection, self.clock, write=False) as tx:
                        return call(self._fenced(tx), *a, **k)
                finally:
                    lock.release()
        return await self.survey(call, *a, **k)

    async def survey(self, call: Callable[Concatenate[Tx, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a read in a thread, so that it does not block the event loop."""

        def whole() -> T:
            with self.transaction(write=False) as tx:
                return call(tx, *a, **k)

        return await asyncio.get_running_loop().run_in_executor(self._reads, whole)

    async def until(self, look: Callable[[Tx], T | None]) -> T:
        """Wait until `look` returns something true. The caller must be listening to the bell."""
        while True:
            heard = self.bell.rings
            if found := await self.read(look):
                return found
            await self.bell.wait(heard)

    def purge(self) -> None:
        """Leave nothing of what was deleted in free pages, or in SQLite's WAL."""
        with self._writing, self._reading, self._connection.explained():
            self._connection.purge()

    def _witness(self) -> None:
        """Record outside the ledger that it exists, so that its loss can be noticed.

        This is done only after its first record, so an empty ledger is never vouched for.
        """
        if not self.server:
            for path in self.home.witnesses:
                make_private(path)
        elif holds := self.server.holds:
            self.server.witness(holds[0])

    def _mask_older_records(self) -> None:
        with self.transaction(write=False) as tx:
            more = state.UNMASKED.get(tx) is not None
        while more:
            with self.transaction() as tx:
                more = remasking.step(tx)

    def _fenced(self, tx: Tx) -> Tx:
        if fence := self.fence:
            fence(tx)
        return tx

    def _open_postgres(self, server: Server, stack: ExitStack) -> None:
        from wakeful.store.db.remote_bell import RemoteBell  # It imports psycopg.

        self._connection = first = stack.enter_context(closing(postgres_link(server)))
        first.prepare(shipped())
        self._reader = stack.enter_context(closing(postgres_link(server)))
        self.clock = server.clock
        remote_bell = stack.enter_context(closing(RemoteBell(server, self.bell)))
        self.bell.share(server.place, remote_bell.start)


def postgres_link(server: Server) -> "Postgres":
    from wakeful.store.db.postgres import Postgres  # psycopg is an optional extra, and heavy.

    return Postgres(server)
