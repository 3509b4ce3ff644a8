"""The watch's duty of listening on each chat, and of sending what waits for a channel."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from wakeful.channels import open_channel, pairing, reachable
from wakeful.config.settings import Settings
from wakeful.config.tables.channels import Chat
from wakeful.core.channel import TwoWay
from wakeful.core.errors import Failure
from wakeful.core.times import earliest
from wakeful.inbox import conditions
from wakeful.inbox.duties import TaskSet
from wakeful.outbox import courier, gathering
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import chats, events, wakes
from wakeful.store.tables.chats import Delivery

logger = logging.getLogger(__name__)

# The typing indicator is renewed this often, since Telegram shows it for five seconds.
_TYPING = timedelta(seconds=4)


class Channels:
    def __init__(self, ledger: Ledger, settings: Callable[[], Settings], tasks: TaskSet) -> None:
        self._ledger, self._settings, self._tasks = ledger, settings, tasks
        self._followed: object = None
        # This maps each channel that shows "typing" to the time of its renewal.
        self._typing: dict[str, datetime] = {}

    async def step(self, now: datetime) -> datetime | None:
        ledger, settings = self._ledger, self._settings()
        await self._follow(settings)
        line, busy = await ledger.read(_look)
        if not (line or busy or self._typing):
            return None
        ways = reachable(ledger.home, settings)
        ready = [each for each in line.values() if each.due <= now or each.channel not in ways]
        async with asyncio.TaskGroup() as group:
            for delivery in ready:
                group.create_task(self._send(delivery, settings, ways))
            for name in busy | self._typing.keys():
                group.create_task(self._type(name, settings, ways, on=name in busy))
        return earliest(*(each.due for each in line.values()), *self._typing.values())

    async def _follow(self, settings: Settings) -> None:
        """Keep a listener on each chat. A new pairing code restarts it, since it may have ended."""
        wanted = {
            name: (own, pairing.of(self._ledger.home, name, own).until)
            for name, own in settings.channels.items()
            if isinstance(own, Chat)
        }
        if (wanted, list(settings.channels)) != self._followed:
            await self._tasks.follow("channel", wanted, self._listen)
            keys = [*map(chats.key_of, wanted), *map(chats.sending_key_of, settings.channels)]
            await conditions.clear_others(self._ledger, "channel", keys)
            self._followed = wanted, list(settings.channels)

    async def _listen(self, name: str) -> None:
        # This import is late because it loads triage, which a watch with no chat does not need.
        from wakeful.owner.talk.listener import Listener

        if isinstance(own := self._settings().channels.get(name), Chat):
            await Listener(self._ledger, self._settings, name, own).run(self._tasks.one_pass)

    async def _send(self, delivery: Delivery, settings: Settings, ways: Mapping[str, str]) -> None:
        ledger = self._ledger
        if delivery.channel not in ways:
            return await ledger.write(courier.abandon, delivery, ways)
        channel = open_channel(settings.channels[delivery.channel], ledger.home, ledger.clock)
        return await courier.carry(ledger, delivery, channel, ways)

    async def _type(
        self, name: str, settings: Settings, ways: Mapping[str, str], *, on: bool
    ) -> None:
        ledger, now = self._ledger, self._ledger.clock.now()
        if on and self._typing.get(name, now) > now:
            return
        self._typing.pop(name, None)
        if name in ways:
            self._typing |= {name: now + _TYPING} if on else {}
            channel = open_channel(settings.channels[name], ledger.home, ledger.clock)
            if isinstance(channel, TwoWay):
                # The indicator is only a courtesy, so it must not delay an answer.
                with suppress(Failure, TimeoutError):
                    async with asyncio.timeout(2):
                        await channel.typing(ways[name], on=on)


def _look(tx: Tx) -> tuple[dict[str, Delivery], set[str]]:
    """The first delivery of each channel, and the channels on which more is about to be said."""
    line, busy = chats.next_deliveries(tx), _answering(tx)
    for name, first in line.items():
        if until := gathering.waits_until(tx, first, busy):
            line[name] = replace(first, due=until)
            busy.add(name)
    return line, busy


def _answering(tx: Tx) -> set[str]:
    owed = events.having(tx, "owed") if wakes.current(tx) else ()
    return {event.channel for event in owed if event.channel and event.is_waiting}
