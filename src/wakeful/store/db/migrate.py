"""Numbered, forward-only migrations."""

import os
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

import apsw

from wakeful.config.home import make_private
from wakeful.core.errors import Refused
from wakeful.store.db import upgrades
from wakeful.store.db.dialect import script_for
from wakeful.store.db.link import Damaged
from wakeful.store.db.tx import Connection, Tx
from wakeful.system.atomic import sync_folder


def shipped() -> list[str]:
    folder = Path(__file__).parent / "migrations"
    return [script.read_text() for script in sorted(folder.iterdir(), key=lambda each: each.name)]


def version_of(connection: apsw.Connection, path: Path, newest: int) -> int:
    version = int(connection.pragma("user_version"))
    if version > newest:
        raise Refused(
            f"{path} has format {version}, and this wakeful reads up to {newest}. "
            "It was left untouched: upgrade wakeful to open it."
        )
    return version


def migrate(connection: apsw.Connection, path: Path, scripts: Sequence[str]) -> None:
    """Back up an older ledger, then bring it up to date in one transaction."""
    if (version := version_of(connection, path, len(scripts))) == len(scripts):
        return
    connection.execute("BEGIN IMMEDIATE")
    try:
        # Another process may have done it while we waited for the lock.
        version = version_of(connection, path, len(scripts))
        if 0 < version < len(scripts):
            copy_to(path, before_upgrade(path, version))
        for number, script in enumerate(scripts[version:], version + 1):
            connection.execute(script_for("sqlite", script)).fetchall()
            if step := upgrades.STEPS.get(number):
                step(timeless(connection))
        connection.execute(f"PRAGMA user_version = {len(scripts)}; COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def before_upgrade(path: Path, version: int) -> Path:
    """Where the copy of a ledger is kept when it leaves this format."""
    return path.with_name(f"{path.name}.format-{version}.backup")


def copy_to(path: Path, copy: Path) -> None:
    """Copy a ledger. Any earlier copy stays until the new one is checked and on the disk."""
    spare = copy.with_name(f"{copy.name}.{token_hex(4)}.backup")
    make_private(spare)
    try:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)) as reader:
            reader.set_busy_timeout(60_000)
            reader.execute("VACUUM INTO ?", (str(spare),))
        with closing(apsw.Connection(str(spare))) as written:
            if not written.pragma("user_version"):
                raise Damaged(f"the ledger {path} is missing or empty.")
            if problem := damage(timeless(written)):
                raise Damaged(f"cannot use the ledger {path}: {problem}.")
        with spare.open("rb") as file:
            os.fsync(file.fileno())
        spare.replace(copy)
        sync_folder(copy.parent)
    finally:
        spare.unlink(missing_ok=True)


def timeless(connection: Connection) -> Tx:
    """A transaction with no real time, for use before the ledger has a clock."""
    return Tx(connection, datetime.min.replace(tzinfo=UTC))


def damage(tx: Tx) -> str | None:
    """The first fault that SQLite's own check finds. PostgreSQL reports faults as it reads."""
    if tx.is_postgres:
        return None
    found = tx.value("PRAGMA integrity_check(1)")
    return None if found == "ok" else f"it is damaged: {found}"
