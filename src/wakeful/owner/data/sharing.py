"""Keeps the Markdown files and drafts the same in all the homes that share a ledger."""

import asyncio
import fcntl
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from secrets import token_hex

from wakeful.config.home import DEFAULTS, Home, read_leniently
from wakeful.config.settings import Settings
from wakeful.core.text import digest, storable
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import drafts, messages, state
from wakeful.system.atomic import write_atomically
from wakeful.system.charsets import decode_file


class Sharing:
    """Exchanges the files. It is a separate duty so that a failed write cannot delay a lease."""

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings

    async def step(self, now: datetime) -> datetime:
        await asyncio.to_thread(exchange, self._ledger)
        return now + self._settings().jobs.lease / 3


def exchange(ledger: Ledger, *, wait: bool = False) -> None:
    """Send this home's edits to the ledger, and take those of other homes from it."""
    if not ledger.shared:
        return
    home = ledger.home
    with (home.state / ".exchanging").open("w") as turn:
        try:
            fcntl.flock(turn, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:  # Another process of this home is already exchanging them.
            return
        with ledger.transaction(write=False) as tx:
            copies = {path: _copy(tx, path) for path in (home.soul, home.checklist, home.memory)}
        record, agreed = home.state / "shared-files.json", {}
        with suppress(ValueError, TypeError):
            agreed = dict(json.loads(read_leniently(record)))
        for path, theirs in copies.items():
            text = _settle(ledger, path, theirs, agreed.get(path.name))
            if text is not None and agreed.get(path.name) != digest(text):
                agreed[path.name] = digest(text)
                write_atomically(record, json.dumps(agreed))


def fetch_drafts(tx: Tx, home: Home, job: str) -> None:
    """Write a job's drafts from the ledger to drafts/, since another machine may have run it."""
    for draft in drafts.with_content(tx, job):
        path = home.drafts / job / draft.name
        with suppress(OSError):  # The record is worth showing without them.
            if not path.is_file() or path.read_bytes() != draft.content:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, draft.content, durable=False)


def _settle(ledger: Ledger, path: Path, theirs: str | None, agreed: str | None) -> str | None:
    """Reconcile a file with the ledger's copy. Return the agreed text, or None to try later."""
    if (ours := _read(path)) is None or ours == theirs:
        return ours
    agreed = agreed or digest((DEFAULTS / path.name).read_bytes())
    if theirs is None or digest(theirs) == agreed:
        with ledger.transaction() as tx:
            if _copy(tx, path) != theirs:
                return None
            state.FILE.of(path.name).put(tx, state.SharedFile(ours))
        return ours
    if digest(ours) != agreed:
        write_atomically(aside := ledger.home.state / f"{path.stem}.{token_hex(3)}.md", ours)
        with ledger.transaction() as tx:
            text = f"{path.name} was edited on two machines. The first edit stands"
            messages.send(tx, "notice", f"{text}; the second is kept on its machine, in {aside}.")
    if _read(path) != ours:
        return None
    write_atomically(path, theirs)
    return theirs


def _read(path: Path) -> str | None:
    """Return None for an unreadable file, because an empty text would be sent to every home."""
    try:
        return storable(decode_file(path.read_bytes()))
    except OSError:
        return None


def _copy(tx: Tx, path: Path) -> str | None:
    shared = state.FILE.of(path.name).get(tx)
    return shared.copy if shared else None
