"""What a source is given by the process that polls it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from wakeful.config.secrets import Secret
from wakeful.config.tables.sources import Calendar, Feed, Fields, web_address
from wakeful.core.clock import Clock
from wakeful.core.errors import BadInput, ErrorClass, Failure
from wakeful.core.source import Cursor
from wakeful.core.text import digest
from wakeful.sources import formats
from wakeful.sources.items import Items
from wakeful.system import http


@dataclass(frozen=True)
class SourceContext:
    home: Path
    zone: ZoneInfo
    clock: Clock
    read_json: formats.JsonReader | None = None
    handles: tuple[str, ...] = ()  # the owner's names and addresses
    parses_apart: bool = False  # The process stays for good, so heavy parsers run in a child.

    def path(self, given: str) -> Path:
        return self.home / os.path.expanduser(given)  # noqa: PTH111 - never raises

    def address(self, link: str | Secret) -> str:
        if isinstance(link, str):
            return link
        try:
            return web_address(link.reveal(self.home))
        except BadInput as error:
            raise Failure(ErrorClass.NEEDS_PERSON, f"in {link}: {error}") from None

    async def fetch(self, source: Calendar | Feed, url: str, **options: Any) -> http.Answer:
        """Make a request with the source's login and time limit."""
        login = (source.user, source.password.reveal(self.home)) if source.password else None
        return await http.fetch(
            url, source.timeout, self.clock.now(), authorization=http.basic(login), **options
        )

    def read(self, format: str, data: bytes, place: str, fields: Fields | None) -> Items:
        return formats.read(
            format,
            data,
            place,
            self.zone,
            fields=fields,
            read_json=self.read_json,
            home=self.home,
            mine=self.handles,
        )


def claim(cursor: Cursor, *origin: object) -> tuple[Cursor, dict[str, str]]:
    """Return the cursor to read from, and the first keys of the next cursor.

    A cursor made for another origin is replaced by an empty one. A source that is pointed somewhere
    new thus starts afresh, and its backlog is not taken for news.
    """
    mark = digest(" ".join(map(str, origin)))[:12]
    return cursor if cursor.get("of") == mark else {}, {"of": mark}
