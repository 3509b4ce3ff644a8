"""What the ledger needs from either database, and how a lost ledger is told from a new one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from wakeful.config.home import Home, make_private
from wakeful.core.clock import Clock
from wakeful.core.errors import WakefulError
from wakeful.store.db.tx import Connection, Tx
from wakeful.store.tables import state


class LedgerError(WakefulError):
    """The ledger cannot be used. Nothing was recorded, unless the text says that it may be."""


class Unreachable(LedgerError):
    """No connection could be made, for a reason that may pass. Trying again costs nothing."""


class Damaged(LedgerError):
    """What the ledger held is gone or cannot be read. Only the owner can choose how to go on."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"{problem} Restore a backup: run `wakeful stop`, then `wakeful restore FILE`. "
            "With no backup, `wakeful store reset` starts an empty ledger."
        )


class Link(Connection, Protocol):
    def begin(self, *, write: bool, patient: bool = True) -> None:
        """Begin. A write waits until no other is open on any machine; a read sees a snapshot.

        If it is not `patient`, it may give up after a moment.
        """

    def finish(self, *, ring: bool) -> None:
        """Commit, durably."""

    def abandon(self) -> None:
        """Roll back whatever is open."""

    def total_changes(self) -> int: ...

    def explained(self) -> AbstractContextManager[None]:
        """Turn the database's own troubles into a LedgerError."""

    def purge(self) -> None:
        """Leave nothing of what was deleted in the database's files, as far as it allows."""

    def close(self) -> None: ...


@contextmanager
def transaction_on(
    link: Link, clock: Clock, *, write: bool = True, patient: bool = True
) -> Iterator[Tx]:
    """Run one transaction. Afterwards, `tx.quiet` is False if other processes should be woken."""
    with link.explained():
        try:
            link.begin(write=write, patient=patient)
            before = link.total_changes()
            yield (tx := Tx(link, clock.now()))
            tx.quiet = tx.quiet or link.total_changes() == before
            link.finish(ring=not tx.quiet)
        except BaseException:
            link.abandon()
            raise


def insist_on_records(tx: Tx, name: object) -> None:
    """Refuse a ledger that is known to have been used, but whose tables are empty."""
    if not state.BORN.get(tx):
        raise Damaged(f"the ledger {name} has been emptied.")


def insist_on_file(home: Home) -> None:
    """Call this before SQLite opens the file, which would create it anew and discard its WAL."""
    if home.has_had_ledger and not (home.ledger.exists() and home.ledger.stat().st_size):
        # The only evidence may be that state/ is missing, so keep a record of the loss.
        make_private(home.witnesses[1])
        make_private(home.suspicion)
        raise Damaged(f"the ledger {home.ledger} is missing or empty.")
