"""Reports what is new, moved, cancelled or about to start. The first poll reports only the last."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from wakeful.config.tables.sources import Calendar
from wakeful.core.errors import BadInput, ErrorClass, Failure
from wakeful.core.event import Incoming
from wakeful.core.source import AgendaEntry, Batch, Cursor
from wakeful.core.text import digest
from wakeful.sources.calendar import changes
from wakeful.sources.calendar.appointments import Agenda, Appointment
from wakeful.sources.calendar.reading import Reading
from wakeful.sources.context import SourceContext, claim
from wakeful.sources.items import LARGEST_CALENDAR
from wakeful.system.threads import aside

_HORIZON = timedelta(days=60)  # how far a series is followed
_LOOK_BACK = timedelta(days=1)
_COMING, _KEPT = timedelta(days=30), 300  # how much of a poll is kept for the agenda
_YEAR = timedelta(days=366)
# Outlook answers 500 for a published calendar unless it is asked by a browser that it knows.
_AS_BROWSER = {"User-Agent": "Mozilla/5.0 (X11) Chrome/139.0.0.0 wakeful"}


class CalendarSource:
    def __init__(self, settings: Calendar, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._copy: tuple[str, dict[str, str], bytes] = ("", {}, b"")  # address, validators, data
        self._coming: list[Appointment] | None = None
        self._reading = Reading(context.zone, apart=context.parses_apart)
        self._account = None
        if settings.caldav:
            from wakeful.sources.calendar.caldav import Account

            self._account = Account(settings, context)
        self._service = None
        if settings.service:
            from wakeful.sources.calendar.hosted import open_service

            self._service = open_service(settings, context)

    async def poll(self, cursor: Cursor) -> Batch:
        now = self._context.clock.now()
        agenda = await self._agenda(_midnight(now) - _LOOK_BACK, _horizon(now), now + 5 * _YEAR)
        ahead = [i for i in agenda.standing() if i.ends >= now and i.starts < now + _COMING]
        self._coming = [replace(item, notes=item.notes[:600]) for item in ahead[:_KEPT]]
        far = await self._moved_far(cursor, agenda, now)
        return await aside(lambda: self._batch(cursor, agenda, far, now))

    def coming(self, mine: Collection[str]) -> Sequence[AgendaEntry] | None:
        if self._coming is None:
            return None
        mine = {*mine, self._settings.user.lower()} - {""}
        attended = (item for item in self._coming if not item.is_declined_by(mine))
        return [item.entry(self._context.zone, mine) for item in attended]

    async def upcoming(self, start: datetime, end: datetime) -> Sequence[Incoming]:
        items = (await self._agenda(start, end, end)).standing()
        inside = (i for i in items if i.starts < end and (i.ends > start or i.starts >= start))
        return [item.event("", self._context.zone) for item in inside]

    async def series(self, uid: str) -> list[Appointment]:
        """The occurrences of one event that are still on, from yesterday to a year ahead."""
        now = self._context.clock.now()
        agenda = await self._agenda(now - _LOOK_BACK, now + _YEAR, now + _YEAR)
        return [item for item in agenda.standing() if item.uid == uid]

    async def search(self, query: str, limit: int) -> Sequence[Incoming]:
        """Search a year back and a year ahead. A series is found once, by its nearest date."""
        now, words = self._context.clock.now(), query.casefold().split()
        items = (await self._agenda(now - _YEAR, now + _YEAR, now + _YEAR)).standing()
        found: dict[str, Appointment] = {}
        for item in sorted(items, key=lambda item: (item.ends < now, abs(item.starts - now))):
            text = " ".join((item.title, item.where, item.notes, item.organiser, *item.required))
            if all(word in text.casefold() for word in words):
                found.setdefault(item.uid, item)
        return [
            item.event("", self._context.zone) for item in list(found.values())[: max(0, limit)]
        ]

    async def close(self) -> None:
        self._copy = ("", {}, b"")

    @property
    def _drops_silently(self) -> bool:
        return bool(self._service and self._service.drops_silently)

    async def _moved_far(self, cursor: Cursor, agenda: Agenda, now: datetime) -> list[Appointment]:
        """The occurrences that have left the agenda because they now lie beyond its horizon."""
        if not self._drops_silently:
            return []
        missing = {
            (uid, slot)
            for uid, seen in cursor.get("series", {}).items()
            for slot in changes.missing_slots(uid, seen, agenda.series.get(uid, []), now)
        }
        if not missing:
            return []
        later = await self._agenda(_horizon(now), now + _YEAR, now + _YEAR)
        return [item for item in later.standing() if (item.uid, item.slot) in missing]

    def _batch(
        self, cursor: Cursor, agenda: Agenda, far: Sequence[Appointment], now: datetime
    ) -> Batch:
        settings, zone = self._settings, self._context.zone
        url = self._context.address(settings.url)
        origin = (settings.path, url, settings.caldav, settings.user, settings.calendars, zone)
        cursor, start = claim(cursor, *origin)
        before = cursor.get("series", {})
        news: list[Incoming] = []
        # A document that could not be read at all may hold any of those that are missing.
        unsure = {uid for uid in before.keys() - agenda.series.keys() if "" in agenda.problems}
        unsure |= agenda.problems.keys() & before.keys()
        series = {uid: before[uid] for uid in unsure}
        for uid in sorted((agenda.series.keys() | before.keys()) - unsure):
            items = agenda.series.get(uid, [])
            if cursor:
                horizon = datetime.fromisoformat(cursor["horizon"])
                # What was moved far is reported, but not remembered, as the next poll lacks it too.
                every = [*items, *(item for item in far if item.uid == uid)]
                seen, silently = before.get(uid), self._drops_silently
                news += changes.compare(
                    uid, seen, every, now, horizon, zone, drops_silently=silently
                )
            if standing := [item for item in items if item.is_on]:
                series[uid] = changes.remember(standing)
        # An appointment that is moved, moved back and moved again gives the same event twice. The
        # revision makes the second one news too.
        revision = cursor.get("revision", 0) + bool(news)
        news = [replace(event, id=f"{event.id}#{revision}") for event in news]
        imminent, due = self._imminent(agenda, now)
        told = cursor.get("told", [])
        news += [item.event("soon", zone) for key, item in imminent.items() if key not in told]
        after = {"series": series, "revision": revision, "told": list(imminent)}
        after |= start | {"horizon": _horizon(now).isoformat()}
        news.sort(key=lambda event: event.signals.starts)
        return Batch(after, tuple(news), tuple(agenda.problems.values()), due)

    def _imminent(
        self, agenda: Agenda, now: datetime
    ) -> tuple[dict[str, Appointment], datetime | None]:
        """What starts soon, and when the next will."""
        if not (notice := self._settings.soon):
            return {}, None
        ahead = [item for item in agenda.standing() if item.starts >= now and not item.all_day]
        near = [item for item in ahead if item.starts - notice <= now]
        due = next((item.starts - notice for item in ahead[len(near) :]), None)
        return {digest(f"{item.uid} {item.starts}")[:12]: item for item in near}, due

    async def _agenda(self, start: datetime, end: datetime, furthest: datetime) -> Agenda:
        mine = (*self._context.handles, self._settings.user)
        return (await self._everything(start, end, furthest)).for_owner(mine)

    async def _everything(self, start: datetime, end: datetime, furthest: datetime) -> Agenda:
        if self._service:
            return await self._service.agenda(start, end, furthest)
        if not self._account:
            place, data = await self._download() if self._settings.url else await aside(self._file)
            try:
                return await aside(lambda: self._reading.agenda(data, start, end))
            except BadInput as error:
                # This must not pass for an empty calendar, which would read as if all were
                # cancelled.
                raise Failure(ErrorClass.TRANSIENT, f"{place}: {error}") from None
        documents = await self._account.documents(start - _LOOK_BACK, furthest + _LOOK_BACK)
        return await aside(lambda: self._reading.agenda(documents, start, end))

    def _file(self) -> tuple[str, bytes]:
        path = self._context.path(self._settings.path)
        try:
            with path.open("rb") as file:
                return str(path), file.read(LARGEST_CALENDAR + 1)
        except OSError as error:
            raise Failure(
                ErrorClass.NEEDS_PERSON, f"cannot read {path}: {error.strerror}"
            ) from None

    async def _download(self) -> tuple[str, bytes]:
        url = self._context.address(self._settings.url)
        headers = self._copy[1] if self._copy[0] == url else {}
        if urlsplit(url).path.lower().startswith("/owa/calendar/"):
            headers = headers | _AS_BROWSER
        answer = await self._context.fetch(self._settings, url, headers=headers)
        if answer.status != 304:
            self._copy = (url, answer.validators, answer.body)
        return urlsplit(url).hostname or "", self._copy[2]


def _midnight(now: datetime) -> datetime:
    """A poll's span moves only once a day, so that an unchanged calendar is parsed no oftener."""
    return now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def _horizon(now: datetime) -> datetime:
    return _midnight(now) + timedelta(days=1) + _HORIZON
