"""A whole agent in one process: a real ledger and every duty, on a fake clock."""

import json
import os
from contextlib import AsyncExitStack, closing
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from tests.support import postgres
from tests.support.clock import FakeClock
from tests.support.model import ScriptedModel
from wakeful.config.home import Home
from wakeful.config.settings import LiveSettings
from wakeful.core.times import parse_duration
from wakeful.inbox import formats
from wakeful.inbox.accept import accept
from wakeful.jobs import jobfile
from wakeful.owner.jobs import approvals, record, steering
from wakeful.owner.talk import say as talk
from wakeful.runtime.runner import Runner
from wakeful.runtime.watch import watching
from wakeful.runtime.worker import working
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.migrate import shipped
from wakeful.store.db.sqlite import Sqlite
from wakeful.store.tables import messages
from wakeful.system.atomic import write_atomically

_TIMED = (
    "timers",
    "follow-ups",
    "heartbeats",
    "expiries",
    "setting ends",
    "silences",
    "digests",
    "overdue",
    "outbox",
)


@cache
def _blank_ledger():
    """Made once, since migrating is most of what a new world costs."""
    with TemporaryDirectory() as folder:
        (home := Home(Path(folder))).state.mkdir()
        with closing(Sqlite(home)) as file:
            file.prepare(shipped())
        return home.ledger.read_bytes()


class World:
    def __init__(self, folder, store=None, clock=None):
        """The store is "sqlite", "postgres", or the URL of a ledger that others may share."""
        store = store or os.environ.get("WAKEFUL_TEST_STORE", "sqlite")
        self.url = postgres.shared().new_schema() if store == "postgres" else store
        self.home, self.clock = Home(folder / "home"), clock or FakeClock()
        self.folder = folder / "project"
        self.folder.mkdir(parents=True)
        self.home.furnish()
        self._tables = {
            "owner": {"name": "Sam", "timezone": "America/Chicago"},
            "model": {"provider": "openai", "name": "scripted"},
            # These would add calls to every script. tests/thread/test_thrift.py turns them on.
            "thread": {"screening": False, "fold_after": "off"},
            "search": {"enabled": False},  # the real hosts are never asked
            "weather": {"enabled": False},
            "web": {"port": 0},
        }
        self.configure(**{} if store == "sqlite" else {"store": {"url": self.url}})
        if store == "sqlite" and not self.home.ledger.exists():
            write_atomically(self.home.ledger, _blank_ledger(), durable=False)
        self.ledger, self.model = Ledger(self.home, self.clock), ScriptedModel(self.clock)
        if not self.ledger.shared:  # No test cuts the power, and waiting for the disk is slow.
            self.ledger._connection.pragma("synchronous", "off")
        self.settings = LiveSettings(self.home)
        self.tools, self._running = {}, None

    def configure(self, **tables):
        for name, keys in tables.items():
            self._tables[name] = self._tables.get(name, {}) | keys
        write_atomically(self.home.settings, tomlkit.dumps(self._tables), durable=False)

    async def start(self):
        if not self._running:
            self.runner, self._running = Runner(self.ledger), AsyncExitStack()
            enter = self._running.enter_async_context
            await enter(watching(self.runner, self.ledger, self.settings))
            self._takers = await enter(
                working(self.runner, self.ledger, self.settings, lambda _: self.model, self.tools)
            )

    async def stop(self):
        if self._running:
            running, self._running = self._running, None
            await running.aclose()

    async def settle(self):
        """Run until there is nothing to do at this instant."""
        await self.start()
        await self.runner.settled()
        assert not self.runner.faults, self.runner.faults

    async def wait(self, span):
        """Let time pass, stopping wherever something is due."""
        end = self.clock.now() + (span if isinstance(span, timedelta) else parse_duration(span))
        await self.settle()
        while self.clock.now() < end:
            due = await self.runner.settled([*_TIMED, *self._takers])
            self.clock.set(min(due or end, end))
            await self.settle()

    async def until(self, look):
        await self.start()
        return await self.ledger.until(look)

    async def send(self, text):
        """Say it, and do not wait."""
        await self.start()
        return (await talk.say(self.ledger, self.settings(), text)).reply

    async def say(self, text):
        reply = await self.send(text)
        await self.settle()
        return reply

    def push(self, *events):
        items = list(formats.read_json(json.dumps(events).encode(), "test"))
        return self.do(accept, items, None, self.settings())

    async def alert(self, title, **keys):
        self.push({"title": title, "urgent": True} | keys)
        await self.wait("2s")

    def do(self, call, *args, **keys):
        with self.ledger.transaction() as tx:
            return call(tx, *args, **keys)

    def messages(self, *kinds):
        return [m for m in self.do(messages.latest, None) if not kinds or m.kind in kinds]

    def told(self, *kinds):
        return [m.own_words for m in self.messages(*kinds) if m.state == "delivered"]

    def submit(self, name="job", **keys):
        keys = {"id": name, "objective": "Do the thing."} | keys
        contract = jobfile.build(keys, self.folder, self.settings(), self.tools)
        return self.do(steering.submit, self.settings(), contract)

    def job(self, name="job"):
        return self.do(record.of, self.home, name)

    def states(self, name="job"):
        return [str(moment.state) for moment in self.job(name).history]

    async def approve(self, name="job", checksum=None):
        checksum = checksum or self.job(name).proposal.checksum
        return await approvals.approve(self.ledger, self.settings(), name, checksum)
