"""Reports each new mail once. What the folder holds at the first poll is not reported."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from wakeful.config.tables.sources import Imap
from wakeful.core.clock import race
from wakeful.core.errors import BadInput, ErrorClass, Failure
from wakeful.core.event import Incoming
from wakeful.core.source import Batch, Cursor, Headers
from wakeful.sources.context import SourceContext, claim
from wakeful.sources.formats import sort_out
from wakeful.sources.items import LARGEST, attempt, explain, paragraphs, stamp
from wakeful.sources.mail import eml, mime
from wakeful.sources.mail.imap import history, mailbox
from wakeful.sources.mail.imap.connection import Connection, will_pass
from wakeful.sources.mail.imap.folders import Folders
from wakeful.sources.mail.imap.mailbox import Envelope
from wakeful.sources.mail.imap.reader import Reader, with_reader
from wakeful.sources.mail.imap.search import Filter, Search
from wakeful.system.apart import Parser

# Far below the protocol's 29 minutes: routers forget a quiet connection, and tell neither end.
RENEW_IDLE = timedelta(minutes=4)
AT_ONCE = 50
_OUTLOOK = "outlook.office365.com"
_REMEMBERED = 200
_SEARCH_FETCHED = 2**19


class ImapSource:
    def __init__(self, settings: Imap, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._connection = Connection(settings, context)
        self._me = (settings.address or settings.user).lower()

    async def poll(self, cursor: Cursor) -> Batch:
        now, reused = self._context.clock.now(), self._connection.is_open
        try:
            return await self._connection.call(lambda client: self._poll(client, cursor, now))
        except Failure as failure:
            if not reused or failure.kind is not ErrorClass.TRANSIENT:
                raise
        # An old connection may have died while the server is fine, so try once on a new one.
        return await self._connection.call(lambda client: self._poll(client, cursor, now))

    async def wait(self, cursor: Cursor) -> None:
        clock, connection = self._context.clock, self._connection
        while True:
            exists, news, can_idle = await connection.call(
                lambda client: self._look(client, cursor)
            )
            if news:
                return
            if not can_idle:
                # Without IDLE there is nothing to wait for, and the poller's interval applies.
                await asyncio.Event().wait()
            await connection.idle()
            renew = clock.now() + RENEW_IDLE
            while await race(connection.readable(), clock.sleep_until(renew)):
                said = await connection.heard()
                if not said or any(_stirs(line, exists) for line in said):
                    break

    async def search(self, query: str, limit: int) -> Sequence[Incoming]:
        return await with_reader(
            self._settings, self._context, lambda reader: self._search(reader, query, limit)
        )

    async def headers(self, cursor: Cursor, polled: Cursor) -> Headers:
        (cursor, start), polled = self._claim(cursor), self._claim(polled)[0]

        def read(client: Any) -> Headers:
            sent, inbox = self._sent_folder(client), self._settings.folder
            folders = [history.Folder(sent, is_sent=True, is_followed=True)] if sent else []
            if inbox != sent:
                folders.append(history.Folder(inbox, is_followed=not polled, polled=polled))
            # Many people file away what they have answered.
            if (archive := Folders(client, self._settings).archive) not in ("", sent, inbox):
                folders.append(history.Folder(archive))
            return history.read(client, folders, cursor.get("folders", {}), self._context.zone)

        found = await self._connection.call(read)
        return replace(found, cursor={**start, "folders": found.cursor})

    async def fetch(self, folder: str, uid: int) -> Incoming | None:
        def read(client: Any) -> Incoming | None:
            mailbox.examine(client, folder)
            return next(iter(self._read_all(client, mailbox.envelopes(client, [uid]))), None)

        return await self._connection.call(read)

    async def close(self) -> None:
        self._connection.drop()

    def _claim(self, cursor: Cursor) -> tuple[Cursor, dict[str, str]]:
        # The host is left out, because a mailbox that moves to another server holds the same mail.
        return claim(cursor, self._me, self._settings.folder)

    def _look(self, client: Any, cursor: Cursor) -> tuple[int, bool, bool]:
        cursor, opened = self._claim(cursor)[0], mailbox.examine(client, self._settings.folder)
        news = cursor.get("validity") != opened.validity or cursor["owed"]
        news = news or (opened.exists and mailbox.after(client, cursor["uid"]))
        return opened.exists, bool(news), client.has_capability("IDLE")

    def _poll(self, client: Any, cursor: Cursor, now: datetime) -> Batch:
        """Fetch new mail.

        The cursor holds the highest uid seen, and the lower ones not yet delivered.
        """
        cursor, start = self._claim(cursor)
        opened = mailbox.examine(client, self._settings.folder)
        if cursor.get("validity") != opened.validity:
            cursor = {**start, **_find_place(client, opened, cursor, now)}
        arrived = mailbox.after(client, cursor["uid"]) if opened.exists else []
        waiting = cursor["owed"] + arrived
        taken, read, size = waiting[:AT_ONCE], [], 0
        with Parser(apart=self._context.parses_apart) as parser:
            for envelope in mailbox.envelopes(client, taken):
                if size > LARGEST:
                    taken = [uid for uid in taken if uid < envelope.uid]
                    break
                size += min(envelope.size, mailbox.FETCHED)
                read.append((envelope, *self._read(client, envelope, mailbox.FETCHED, parser)))
        mine = self._sent_by_me(client, {parent for _, _, parent in read if parent})
        sent = self._lying_in_sent(client, [(envelope, item) for envelope, item, _ in read])
        events, problems = sort_out(
            self._placed(item, answers_me=parent in mine, is_sent=envelope.uid in sent)
            for envelope, item, parent in read
        )
        times = [datetime.fromisoformat(cursor["newest"]), *(one.arrived for one, _, _ in read)]
        after = {
            "uid": max([cursor["uid"], *taken]),
            "owed": cursor["owed"][len(taken) :],
            "newest": min(max(times), now).astimezone(UTC).isoformat(),
            "marks": [*cursor["marks"], *(one.mark for one, _, _ in read)][-_REMEMBERED:],
        }
        return Batch({**cursor, **after}, events, problems, now if taken != waiting else None)

    def _read(
        self, client: Any, envelope: Envelope, most: int, parser: Parser
    ) -> tuple[Incoming | BadInput, str]:
        """The mail, and the id of the one that it answers."""
        zone, home, parent = self._context.zone, self._context.home, ""

        def convert(raw: bytes) -> Incoming:
            nonlocal parent
            event = parser.call(_event_of, raw, zone, home, (*self._context.handles, self._me))
            parent = event.filing.parent
            signals = replace(event.signals, at=event.signals.at or stamp(envelope.arrived, zone))
            filing = replace(event.filing, folder=self._settings.folder, uid=envelope.uid)
            body = paragraphs(event.body, cut)
            return replace(event, me=self._me, body=body, signals=signals, filing=filing)

        place = f"mail {envelope.uid} in {self._settings.folder}"
        cut = "[a large mail: only its start was read]" if envelope.size > most else ""
        try:
            raw = mailbox.content(client, envelope.uid, most)
        except client.Error as error:
            if isinstance(error, client.AbortError) or will_pass(error):
                raise
            # The mail is damaged on the server, so fetching it again would fail for ever.
            if not (raw := envelope.identity).strip():
                return explain(error, place), ""
            cut = "[the server could not give this mail's text]"
        return attempt(place, convert, raw), parent

    def _read_all(
        self, client: Any, envelopes: Iterable[Envelope], most: int = _SEARCH_FETCHED
    ) -> list[Incoming]:
        """Those of the open folder's mails that can be read."""
        with Parser(apart=self._context.parses_apart) as parser:
            items = [self._read(client, envelope, most, parser)[0] for envelope in envelopes]
        return [item for item in items if isinstance(item, Incoming)]

    def _sent_by_me(self, client: Any, ids: set[str]) -> set[str]:
        """Which of these ids are in the Sent folder.

        This proves a reply, as anyone can write "Re:".
        """
        if not ids:
            return set()
        try:
            if not (sent := self._sent_folder(client)):
                return set()
            mailbox.examine(client, sent)
            return {
                one for one in ids if mailbox.holding(client, "HEADER Message-ID", [f"<{one}>"])
            }
        except client.AbortError:
            raise
        except client.Error:
            return set()  # a search that the server refuses must not hold up the mail

    def _sent_folder(self, client: Any) -> str:
        return self._settings.sent_folder or client.find_special_folder(b"\\Sent") or ""

    def _lying_in_sent(
        self, client: Any, read: list[tuple[Envelope, Incoming | BadInput]]
    ) -> set[int]:
        """The uids of the mails that the owner sent.

        From is not used, since anyone can forge it.
        """
        mails = [(envelope, item) for envelope, item in read if isinstance(item, Incoming)]
        try:
            if not mails or not (sent := self._sent_folder(client)):
                return set()
            if sent == self._settings.folder:
                return {envelope.uid for envelope, _ in mails}
            mails = [pair for pair in mails if self._may_be_sent(client, pair[1])]
            if mails:
                mailbox.examine(client, sent)
            return {one.uid for one, item in mails if self._has_copy(client, one, item)}
        except client.AbortError:
            raise
        except (client.Error, Failure):
            return set()  # a Sent folder that cannot be read must not hold up the mail

    def _may_be_sent(self, client: Any, item: Incoming) -> bool:
        # These servers also file in Sent what an alarm or a scanner sends with the owner's login.
        files_all = client.has_capability("X-GM-EXT-1") or self._settings.host == _OUTLOOK
        to_self = item.signals.to == (self._me,)
        return item.signals.address == self._me and not (files_all and to_self)

    def _has_copy(self, client: Any, envelope: Envelope, item: Incoming) -> bool:
        """Whether the open folder has this mail.

        The text is compared too, as headers can be copied.
        """
        uids = mailbox.holding(client, "HEADER Message-ID", [item.id])[-5:]
        alike = (one for one in mailbox.envelopes(client, uids) if one.mark == envelope.mark)
        copies = self._read_all(client, alike, mailbox.FETCHED)
        return any(copy.body == item.body for copy in copies)

    def _placed(
        self, item: Incoming | BadInput, *, answers_me: bool, is_sent: bool
    ) -> Incoming | BadInput:
        if isinstance(item, BadInput):
            return item
        authors, own = (self._me,) if answers_me else (), item.signals.own or is_sent
        return replace(item, signals=replace(item.signals, parent_authors=authors, own=own))

    def _search(self, reader: Reader, query: str, limit: int) -> list[Incoming]:
        found = []
        wanted = Filter(tuple(query.split()[:20]))
        for hit in islice(Search(reader, reader.folders.searched, wanted), limit):
            reader.examine(hit.folder)
            found += self._read_all(reader.client, [hit.envelope])
        return found


def _event_of(raw: bytes, zone: ZoneInfo, home: Path, mine: Collection[str]) -> Incoming:
    return eml.event_of(mime.parse(raw), raw, zone, home, mine)


def _find_place(client: Any, opened: mailbox.Opened, old: Cursor, now: datetime) -> Cursor:
    """At the start, and whenever the server has numbered its mail anew."""
    latest = mailbox.envelopes(client, mailbox.last(client, opened.exists, _REMEMBERED))
    place = {"validity": opened.validity, "uid": max((one.uid for one in latest), default=0)}
    if not old:
        newest = min(max((one.arrived for one in latest), default=now), now)
        marks = [one.mark for one in latest]
        return {**place, "owed": [], "newest": newest.isoformat(), "marks": marks}
    newest = datetime.fromisoformat(old["newest"])
    recent = mailbox.envelopes(client, mailbox.since(client, newest)) if latest else []
    unseen = [one for one in recent if one.arrived >= newest and one.mark not in old["marks"]]
    return {**old, **place, "owed": [one.uid for one in unseen if one.uid <= place["uid"]]}


def _stirs(line: tuple[Any, ...], exists: int) -> bool:
    """Keep-alives and changed flags are no reason to look, nor is a count that we know."""
    if b"EXISTS" in line[1:2]:
        return bool(line[0] != exists)
    return b"EXPUNGE" in line[1:2] or line[0] == b"BYE"
