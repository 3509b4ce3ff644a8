"""Turns a calendar's documents into an agenda, and does so again only when they have changed.

The parsing may run in another process, so its libraries are imported only where it happens.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeful.core.errors import BadInput
from wakeful.core.text import one_line
from wakeful.sources.calendar.appointments import Agenda
from wakeful.system.apart import Parser

# Some servers stamp every event with the time of the download.
_STAMP = re.compile(rb"(?m)^DTSTAMP:\w+\r?\n")


@dataclass(frozen=True)
class Document:
    """One file of a CalDAV account."""

    calendar: str
    url: str
    data: bytes

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


class Reading:
    """Keeps the last agenda, since most polls find the calendar as it was. Its calls block."""

    def __init__(self, zone: ZoneInfo, *, apart: bool) -> None:
        self._zone, self._apart = zone, apart
        self._last: tuple[object, Agenda | BadInput] = (None, Agenda())

    def agenda(self, given: bytes | Sequence[Document], start: datetime, end: datetime) -> Agenda:
        """Raises BadInput if a single file is given, and it is not a calendar."""
        key = (_digest(given), start, end)
        known, found = self._last
        if key != known:
            with Parser(apart=self._apart) as parser:
                found = parser.call(_parse, given, start, end, self._zone)
            self._last = key, found
        if isinstance(found, BadInput):
            raise BadInput(str(found))
        return found


def _digest(given: bytes | Sequence[Document]) -> object:
    if isinstance(given, bytes):
        return hashlib.sha256(_STAMP.sub(b"", given)).digest()
    return hash(tuple((each.calendar, each.url, _digest(each.data)) for each in given))


def _parse(
    given: bytes | Sequence[Document], start: datetime, end: datetime, zone: ZoneInfo
) -> Agenda | BadInput:
    from wakeful.sources.calendar import ics
    from wakeful.sources.calendar.occurrences import expand

    if isinstance(given, bytes):
        try:
            return expand(ics.entries(given), start, end, zone)
        except BadInput as error:
            return error
    entries, broken = [], {}
    for document in given:
        try:
            found = ics.entries(document.data)
        except BadInput as error:
            broken[""] = f"{one_line(document.name)}: {error}"
            continue
        for entry in found:
            entry.header["X-WR-CALNAME"] = document.calendar
        entries += found
    agenda = expand(entries, start, end, zone)
    return replace(agenda, problems=agenda.problems | broken)
