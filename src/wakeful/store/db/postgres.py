"""The ledger in PostgreSQL.

Every write takes the same advisory lock, so writes are serial, as in SQLite. A store call can then
read, decide and write without a race, and ids commit in order. One owner's agent writes far too
little for the lock to be a bottleneck.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from secrets import token_hex
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from wakeful.core.errors import Refused
from wakeful.core.text import one_line
from wakeful.store.care import copying
from wakeful.store.db import connections, dialect, link, upgrades
from wakeful.store.db.link import Damaged, Unreachable
from wakeful.store.db.migrate import before_upgrade, timeless
from wakeful.store.db.server import Server, ServerClock

CHANNEL = "wakeful"
LOCK = int.from_bytes(b"wakeful")
_WRITE = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({LOCK})"
# A reader blocks nobody and may be an export into a slow pipe, so it may be idle for longer.
_READ = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
    "SET LOCAL idle_in_transaction_session_timeout = '10min'"
)
_WHICH = "SELECT identity, format, clock_timestamp() FROM wakeful_ledger"
# A snapshot keeps deleted rows in every table of its database, even in those that it never reads.
_READERS = """
SELECT virtualtransaction FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE datname = current_database() AND pid <> pg_backend_pid()
AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)
"""
_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
_FUNCTIONS = (
    "SELECT proname::text, oid::regprocedure::text FROM pg_proc "
    "WHERE pronamespace = current_schema()::regnamespace"
)
_GONE = "the database was emptied, or holds another ledger now."
_CAUSES = {
    "55P03": "another process has held it for too long.",
    "53100": "the server's disk is full.",
    "25006": "the server is read-only.",
    "25P03": "this process stalled in the middle of a write, which was undone.",
}
# These SQLSTATE prefixes mean trouble with the server. Any other error is a bug of ours.
_TROUBLES = ("08", "3F", "40", "42501", "53", "54", "55", "57", "58", "XX")


class Rows(list[Any]):
    def fetchall(self) -> list[Any]:
        return self


class Postgres:
    def __init__(self, server: Server) -> None:
        self._server, self._changes = server, 0
        self._connection: connections.TimedConnection | None = None
        self._writing = True
        self._down: tuple[float, str] = (0, "")  # until when not to try again, and why

    def prepare(self, scripts: Sequence[str]) -> None:
        """Make the ledger or bring it up to date, if it is the one that this home knows."""
        server, known = self._server, self._server.witnessed()
        with self.explained():
            found = self.identify()
            server.vouch_for(found and found[0], known)
            if found and known and found[1] <= len(scripts):
                link.insist_on_records(timeless(self), f"at {server.address}")
        if not found or found[1] != len(scripts):
            with self.rebuilding():
                self._keep_copy(len(scripts))
                found = self.migrate(scripts)
        server.holds = found

    def clear_remains(self, scripts: Sequence[str]) -> None:
        """Drop what is left of a ledger that has no row at all, so that one can be made again."""
        names = [name for (name,) in self.execute(_TABLES)]
        if names and "wakeful_ledger" not in names:
            return
        if any(self.execute(f'SELECT 1 FROM "{name}" LIMIT 1') for name in names):
            return
        for name in names:
            self.execute(f'DROP TABLE "{name}" CASCADE')
        made = "".join(dialect.script_for("postgres", script) for script in scripts)
        functions = set(re.findall(r"CREATE FUNCTION (\w+)", made))
        for name, signature in self.execute(_FUNCTIONS):
            if name in functions:
                self.execute(f"DROP FUNCTION {signature}")
        [(schema,)] = self.execute("SELECT quote_ident(current_schema())")
        for name in re.findall(r"CREATE TEXT SEARCH DICTIONARY (\w+)", made):
            self.execute(f"DROP TEXT SEARCH DICTIONARY IF EXISTS {schema}.{name}")

    def _keep_copy(self, newest: int) -> None:
        """Back up a ledger before its upgrade, unless another process has just upgraded it."""
        if (found := self.identify()) and found[1] < newest:
            copying.to_file(timeless(self), before_upgrade(self._server.home.ledger, found[1]))

    def identify(self) -> tuple[str, int] | None:
        """The ledger's identity and format, or None if the database is empty."""
        self._connection = self._connection or self._connect()
        if not (tables := self.execute(_TABLES)):
            return None
        if ("wakeful_ledger",) not in tables:
            raise self._server.error("the database has other tables. Give wakeful an empty one.")
        if not (rows := self.execute(_WHICH)):
            raise self._server.error(_GONE, Damaged)
        return rows[0][0], rows[0][1]

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        """Run one long write, which may create the ledger.

        Its timeouts are an hour, since it is silent while a whole SQLite file is checked or copied.
        """
        with self.explained():
            try:
                self._open(f"{_WRITE}; SET LOCAL idle_in_transaction_session_timeout = '1h'")
                with self._patient():
                    yield
                    self.finish(ring=True)
            finally:
                self.abandon()

    def migrate(self, scripts: Sequence[str], identity: str = "") -> tuple[str, int]:
        if not (found := self.identify()):
            found = identity or token_hex(16), 0
            self.execute(
                "CREATE TABLE wakeful_ledger (identity text NOT NULL, format int NOT NULL)"
            )
            self.execute("INSERT INTO wakeful_ledger VALUES (?, ?)", found)
        if found[1] > len(scripts):
            raise Refused(
                f"the ledger at {self._server.address} has format {found[1]}, and this wakeful "
                f"reads up to {len(scripts)}. It was left untouched: upgrade wakeful to open it."
            )
        for number, script in enumerate(scripts[found[1] :], found[1] + 1):
            self._live().execute(dialect.script_for("postgres", script))
            if step := upgrades.STEPS.get(number):
                step(timeless(self))
        self.execute("UPDATE wakeful_ledger SET format = ?", [len(scripts)])
        return found[0], len(scripts)

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Rows:
        # Flags are stored as 0 and 1.
        values = [int(value) if isinstance(value, bool) else value for value in values]
        cursor = self._live().execute(dialect.for_postgres(sql), values)
        if (cursor.statusmessage or "").startswith(("INSERT", "UPDATE", "DELETE")):
            self._changes += cursor.rowcount
        return Rows(cursor.fetchall() if cursor.rownumber is not None else ())

    def begin(self, *, write: bool, patient: bool = True) -> None:
        clock, self._writing = self._server.clock, write
        asked = clock.own.now() if isinstance(clock, ServerClock) else None
        rows = self._open(f"{_WRITE if write else _READ}; {_WHICH}")
        if not rows or (holds := self._server.holds) is None or rows[0][0] != holds[0]:
            raise self._server.error(_GONE, Damaged)
        if rows[0][1] != holds[1]:
            raise self._server.error("a newer wakeful has changed its format. Upgrade this one.")
        if asked and isinstance(clock, ServerClock):
            clock.adjust(asked, rows[0][2])

    def finish(self, *, ring: bool) -> None:
        live = self._live()
        if live.info.transaction_status != TransactionStatus.INTRANS:
            raise self._server.error("a statement failed, so its transaction was undone.")
        try:
            live.execute(f"NOTIFY {CHANNEL}, '{self._server.place}'; COMMIT" if ring else "COMMIT")
        except psycopg.Error as error:
            if not (live.closed and self._writing) or error.sqlstate == "25P03":
                raise
            # We never retry a commit. The caller reads the ledger again, as it would after a crash.
            raise self._server.error(
                "the connection was lost during a commit, which may or may not have been recorded."
            ) from None

    def abandon(self) -> None:
        live = self._connection
        if live and not live.closed and live.info.transaction_status != TransactionStatus.IDLE:
            try:
                live.execute("ROLLBACK")
            except psycopg.Error:
                live.close()

    def total_changes(self) -> int:
        return self._changes

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            state = error.sqlstate or ""
            if state == "42P01":  # no such table
                raise self._server.error(_GONE, Damaged) from None
            if state in _CAUSES:
                raise self._server.error(_CAUSES[state]) from None
            if state.startswith(_TROUBLES):
                said = one_line(error.diag.message_primary or state)
                raise self._server.error(f"the server says: {said}.") from None
            if not state and isinstance(error, psycopg.OperationalError):
                raise self._server.error("the connection to the server was lost.") from None
            raise

    def purge(self) -> None:
        """Rewrite every table. Open readers must end first, or the rows that they see are kept."""
        self._open("SELECT 1")
        older, deadline = set(self.execute(_READERS)), time.monotonic() + connections.LOCK
        while older := older & set(self.execute(_READERS)):
            if time.monotonic() > deadline:
                raise self._server.error(_CAUSES["55P03"])
            self.execute("SELECT pg_sleep(0.05)")
        with self._patient():
            for (table,) in self.execute(_TABLES):
                # ANALYZE is needed too, because the planner's statistics hold sample values.
                self.execute(f'VACUUM (FULL, ANALYZE) "{table}"')

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _open(self, sql: str) -> list[Any]:
        """Begin a transaction. A lost connection is replaced only here, before any work is done."""
        if self._connection and not self._connection.closed:
            started = time.monotonic()
            try:
                return _last(self._connection.execute(sql))
            except psycopg.Error:
                if not self._connection.closed or time.monotonic() - started >= connections.ANSWER:
                    raise
        self.close()
        self._connection = self._connect()
        return _last(self._connection.execute(sql))

    def _connect(self) -> connections.TimedConnection:
        if (started := time.monotonic()) < self._down[0]:
            raise Unreachable(self._down[1])
        try:
            return connections.connect(self._server)
        except Unreachable as error:
            # After a slow failure, fail at once for a second, so that queued calls do not each
            # wait.
            if time.monotonic() - started > 1:
                self._down = time.monotonic() + 1, str(error)
            raise

    def _live(self) -> connections.TimedConnection:
        assert self._connection, "no transaction has begun"
        return self._connection

    @contextmanager
    def _patient(self) -> Iterator[None]:
        live = self._live()
        usual, live.patience = live.patience, 3600
        try:
            yield
        finally:
            live.patience = usual


def _last(cursor: psycopg.Cursor[Any]) -> list[Any]:
    while cursor.nextset():
        pass
    with suppress(psycopg.ProgrammingError):  # it gave no rows
        return cursor.fetchall()
    return []
