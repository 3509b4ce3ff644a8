import asyncio
import math
import threading

import apsw
import pytest

from tests.support.clock import FakeClock
from wakeful.config.home import Home
from wakeful.core.errors import WakefulError
from wakeful.store.db import commits, migrate
from wakeful.store.db import ledger as ledger_module
from wakeful.store.db.ledger import Ledger
from wakeful.store.tables import events, records


def reopen_with(monkeypatch, home, script):
    monkeypatch.setattr(ledger_module, "shipped", lambda: [*migrate.shipped(), script])
    return Ledger(home, FakeClock())


@pytest.fixture
def home(tmp_path):
    with Ledger(Home(tmp_path), FakeClock()) as ledger, ledger.transaction() as tx:
        events.add(tx, events.NewEvent("owner", "owner", "Keep me."))
    return Home(tmp_path)


def test_every_commit_waits_for_the_disk(home):
    with Ledger(home, FakeClock()) as ledger, ledger.transaction() as tx:
        assert tx.value("PRAGMA synchronous") == 2  # full
        assert tx.value("PRAGMA fullfsync") == 1


def test_a_newer_ledger_is_refused_untouched(home, monkeypatch):
    reopen_with(monkeypatch, home, "CREATE TABLE future (id INTEGER)").close()
    monkeypatch.undo()
    before = home.ledger.read_bytes()
    with pytest.raises(WakefulError, match="newer"):
        Ledger(home, FakeClock())
    assert home.ledger.read_bytes() == before


def test_a_migration_that_fails_changes_nothing(home, monkeypatch):
    with pytest.raises(apsw.SQLError):
        reopen_with(monkeypatch, home, "DELETE FROM events; SELECT * FROM nowhere")
    monkeypatch.undo()
    with Ledger(home, FakeClock()) as ledger, ledger.transaction() as tx:
        assert events.get(tx, 1).body == "Keep me."


def test_a_file_that_is_no_ledger_is_named(tmp_path):
    home = Home(tmp_path)
    home.furnish()
    home.ledger.write_text("not a database" * 100)
    with pytest.raises(WakefulError, match=r"wakeful\.db: it is not a ledger"):
        Ledger(home, FakeClock())


def thread_of_a_write(tx):
    events.add(tx, events.NewEvent("owner", "owner", "Hello."))
    return threading.current_thread()


@pytest.fixture
async def quick(home, monkeypatch):
    """A worker's ledger, which has found its disk quick."""
    monkeypatch.setattr(commits, "_QUICK", math.inf)
    with Ledger(home, FakeClock()) as ledger:
        ledger.prefer_speed()
        await ledger.write(thread_of_a_write)
        yield ledger


async def test_the_loop_commits_only_while_the_disk_is_quick(quick, monkeypatch):
    assert await quick.write(thread_of_a_write) is threading.current_thread()
    monkeypatch.setattr(commits, "_QUICK", 0)
    await quick.write(thread_of_a_write)
    await quick.write(lambda tx: None)  # This syncs nothing, so it says nothing about the disk.

    assert await quick.write(thread_of_a_write) is not threading.current_thread()


async def test_the_loop_goes_on_while_another_process_holds_the_ledger(quick, home):
    with Ledger(home, FakeClock()) as other, other.transaction():
        writes = asyncio.gather(*(quick.write(thread_of_a_write) for _ in range(3)))
        for _ in range(5):
            await asyncio.sleep(0)
        assert not writes.done()

    assert threading.current_thread() not in await writes
    assert await quick.read(events.count, "pending") == 5


def test_a_statement_is_compiled_once_whatever_its_values(home):
    with Ledger(home, FakeClock()) as ledger, ledger.transaction() as tx:
        compiled = []
        tx._connection.authorizer = lambda *step: compiled.append(step) or apsw.SQLITE_OK
        records.of_kind(tx, "job", "steer")
        assert compiled  # The authorizer is asked only while a statement is compiled.
        compiled.clear()
        records.of_kind(tx, "job", "left")

        assert not compiled
