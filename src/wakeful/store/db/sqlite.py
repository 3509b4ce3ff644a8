"""The ledger in a SQLite file."""

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import apsw

from wakeful.config.home import Home, make_private
from wakeful.store.db import link
from wakeful.store.db.link import Damaged, LedgerError
from wakeful.store.db.migrate import copy_to, migrate, timeless, version_of
from wakeful.store.queries import measures
from wakeful.store.tables import state

_CAUSES: dict[type[apsw.Error], str] = {
    apsw.FullError: "the disk is full",
    apsw.IOError: "the disk reported an error",
    apsw.CantOpenError: "it cannot be opened; check its permissions",
    apsw.ReadOnlyError: "it is read-only",
    apsw.BusyError: "another process has held it for a minute",
}
_DAMAGES: dict[type[apsw.Error], str] = {
    apsw.CorruptError: "it is damaged",
    apsw.NotADBError: "it is not a ledger, or it is damaged",
}
_KEPT_STATEMENTS = 250  # A wake and a job together use more than the default of 100.
_QUICKLY_CHECKED = 2**24  # bytes
_FIRST_PAUSE, _SLOWEST_PAUSE, _PAUSES = 0.0001, 0.01, 6100  # They add up to a minute.
_FEW_PAUSES = 20  # The pauses grow only after these, which take about 3 ms.


class Sqlite(apsw.Connection):
    def __init__(self, home: Home) -> None:
        self._home, self._path = home, home.ledger
        self._shared = home.shared_witness
        if self._shared.exists():
            raise LedgerError(
                f"this home's ledger is in PostgreSQL, but {home.settings} has no [store] url. "
                f"Put it back, or delete {self._shared} to leave that ledger behind."
            )
        link.insist_on_file(home)
        with self.explained():
            make_private(self._path)  # SQLite gives its WAL the same mode
            super().__init__(str(self._path), statementcachesize=_KEPT_STATEMENTS)
            self._pauses = _PAUSES
            self.set_busy_handler(self._wait_for_lock)
            try:
                self._inode = self._path.stat().st_ino
                self.pragma("synchronous", "full")
                self.pragma("fullfsync", True)  # on macOS, plain fsync stops short of the disk
                self.pragma("foreign_keys", True)
                # Otherwise a statement is compiled again at every call if its values might suit a
                # partial index. So a query that needs such an index must spell out its condition.
                self.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
            except BaseException:
                self.close()
                raise

    def prepare(self, scripts: Sequence[str]) -> None:
        path = self._path
        # This is asked first, since another process may be creating the ledger right now.
        was_made = self._home.has_had_ledger
        with self.explained():
            version = version_of(self, path, len(scripts))
            if was_made and not version:
                raise Damaged(f"the ledger {path} is missing or empty.")
            if was_made:
                self._insist_on_all_pages()
                link.insist_on_records(timeless(self), path)
            if self.pragma("journal_mode") != "wal":
                # SQLite ignores the busy timeout for this switch, so processes take turns by a
                # lock.
                with (self._home.state / ".first-use").open("w") as turn:
                    fcntl.flock(turn, fcntl.LOCK_EX)
                    self.pragma("journal_mode", "wal")
            migrate(self, path, scripts)

    def begin(self, *, write: bool, patient: bool = True) -> None:
        self._pauses = _PAUSES if patient else _FEW_PAUSES
        self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if write and os.access(self._shared, os.F_OK):
            raise LedgerError("the ledger has just moved to PostgreSQL. Run this again.")
        if not self._is_in_place() and not self._shared.exists():
            make_private(self._home.suspicion)
            raise Damaged(f"the ledger {self._path} was deleted, emptied or replaced while in use.")

    def finish(self, *, ring: bool) -> None:
        self.execute("COMMIT")

    def abandon(self) -> None:
        if self.in_transaction:
            self.execute("ROLLBACK")

    def explained(self) -> AbstractContextManager[None]:
        return _explained(self._path)

    def purge(self) -> None:
        self.pragma("temp_store", "file")  # The copy that this makes is as large as the ledger.
        self.execute("VACUUM")
        self.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

    def _wait_for_lock(self, tries: int) -> bool:
        """Most commits take under a millisecond, and a busy writer leaves only short gaps.

        SQLite's own pauses would soon be far longer than either.
        """
        time.sleep(min(_FIRST_PAUSE * max(1, tries - _FEW_PAUSES), _SLOWEST_PAUSE))
        return tries < self._pauses

    def _is_in_place(self) -> bool:
        """SQLite would go on writing to a deleted file, and all of it would vanish at the exit."""
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return False
        return status.st_ino == self._inode and status.st_size > 0

    def _insist_on_all_pages(self) -> None:
        if self._home.suspicion.exists() or self._may_lack_pages():
            if not measures.is_sound(timeless(self)):
                raise Damaged(f"cannot use the ledger {self._path}: it is damaged.")
            self._home.suspicion.unlink(missing_ok=True)

    def _may_lack_pages(self) -> bool:
        """SQLite notices a truncated file at once only if there is no WAL beside it."""
        size = int(self.pragma("page_count") * self.pragma("page_size"))
        lacking, wal = size - self._path.stat().st_size, Path(f"{self._path}-wal")
        if lacking <= 0 or not wal.exists():
            return False
        # The WAL usually holds those pages. A large file is read through only if it cannot.
        return size < _QUICKLY_CHECKED or lacking > wal.stat().st_size


def snapshot(path: Path, copy: Path) -> None:
    """Make a checked copy in whatever format the ledger has, without blocking writers."""
    with _explained(path):
        copy_to(path, copy)


def birth_of(path: Path) -> str | None:
    """When the ledger in this file was first opened, or None if it has no records."""
    with _explained(path), closing(apsw.Connection(str(path))) as connection:
        born = state.BORN.get(timeless(connection))
    return born.isoformat() if born else None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except tuple(_DAMAGES) as error:
        raise Damaged(f"cannot use the ledger {path}: {_DAMAGES[type(error)]}.") from error
    except tuple(_CAUSES) as error:
        raise LedgerError(f"cannot use the ledger {path}: {_CAUSES[type(error)]}.") from error
