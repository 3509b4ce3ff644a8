"""wakeful.toml. Every key has a default."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass, replace
from datetime import timedelta
from functools import cache, cached_property
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from wakeful.config import thrift, toml
from wakeful.config.home import Home, read_text
from wakeful.config.secrets import Secret
from wakeful.config.tables.channels import ChannelSettings, Chat, Voice, parse_channel
from wakeful.config.tables.mcp import McpServer
from wakeful.config.tables.model import ModelSettings
from wakeful.config.tables.operation import EngineSettings, Supervision, Upkeep
from wakeful.config.tables.roles import Role, built_in
from wakeful.config.tables.sources import (
    Calendar,
    Imap,
    Line,
    SourceSettings,
    check_name,
    parse_source,
)
from wakeful.config.tables.store import StoreSettings
from wakeful.config.tables.tools import Account, Browser, Desktop, GitHub, Search, Weather
from wakeful.config.tables.triage import Level, TriageSettings
from wakeful.core.errors import BadInput
from wakeful.core.job import Grant, Limits, database_address, widened
from wakeful.core.shape import Composed, FieldError, at_least, or_off, read, text_of
from wakeful.core.text import digest, suggest
from wakeful.core.times import QuietHours, parse_duration
from wakeful.system.atomic import write_atomically


def _zone(value: object) -> ZoneInfo:
    name = text_of(value).strip()
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
    wanted = name.lower().replace(" ", "_")
    if wanted in known:
        return ZoneInfo(known[wanted])
    cities = [zone for key, zone in known.items() if key.endswith(f"/{wanted}")]
    hint = f'Did you mean "{min(cities, key=len)}"?' if cities else suggest(name, known.values())
    raise BadInput(f'"{name}" is not a time zone. {hint or "Write it like America/Chicago."}')


@cache
def host_zone() -> ZoneInfo:
    from tzlocal import get_localzone_name

    try:
        return ZoneInfo(get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):
        return ZoneInfo("UTC")


def _cap(value: object) -> float | None:
    if value is False or (isinstance(value, str) and value.strip().lower() == "off"):
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e15:
        raise BadInput('expected a number above zero, or "off".')
    return value


def _tokens_or_off(value: object) -> int | None:
    if (tokens := _cap(value)) is not None and tokens < 2000:
        raise BadInput('expected at least 2000, or "off".')
    return None if tokens is None else int(tokens)


@dataclass(frozen=True)
class Owner:
    name: Composed = ""
    handles: tuple[Composed, ...] = ()
    timezone: Annotated[ZoneInfo | None, _zone] = None
    quiet_hours: Annotated[QuietHours | None, or_off(QuietHours.parse)] = field(
        default_factory=lambda: QuietHours.parse("22:00-07:00")
    )


@dataclass(frozen=True)
class Heartbeat:
    every: Annotated[timedelta | None, or_off(parse_duration)] = timedelta(hours=1)


@dataclass(frozen=True)
class Thread:
    """The first four are the limits of one wake."""

    runtime: timedelta = timedelta(minutes=10)
    steps: int = 12
    tool_calls: int = 40
    tokens: int = 500_000
    memory_size: int = 4000  # characters
    unprompted_messages: int = 20  # a day
    new_lanes: int = 3  # a day
    wakes_per_source: int = 30  # an hour
    screening: bool = True
    fold_after: Annotated[int | None, _tokens_or_off] = 4000
    renew_cache: bool = True

    def __post_init__(self) -> None:
        at_least(1, self, "steps", "tool_calls", "tokens", "memory_size", "wakes_per_source")
        at_least(0, self, "unprompted_messages", "new_lanes")

    @property
    def limits(self) -> Limits:
        # Money is bounded by the day's cap.
        return Limits(self.runtime, self.steps, self.tool_calls, self.tokens, float("inf"))


@dataclass(frozen=True)
class Budget:
    daily_tokens: Annotated[float | None, _cap] = 2_000_000
    daily_cost: Annotated[float | None, _cap] = 5.0  # US dollars


@dataclass(frozen=True)
class Jobs:
    lease: timedelta = timedelta(seconds=30)
    idle_after: timedelta = timedelta(minutes=5)
    at_once: int = 4  # in one worker
    drain: timedelta = timedelta(seconds=30)  # how long a stopping worker lets its work finish
    folders: tuple[Line, ...] = ()  # The built-in roles that read files may read these too.

    def __post_init__(self) -> None:
        at_least(1, self, "at_once")
        if self.at_once > 64:
            raise FieldError(("at_once",), "must be at most 64.")


@dataclass(frozen=True)
class Web:
    port: int = 8790
    hooks_port: int | None = None  # webhooks move to it, and it serves nothing else
    hooks_host: Line = "127.0.0.1"

    def __post_init__(self) -> None:
        for key, port in (("port", self.port), ("hooks_port", self.hooks_port)):
            if not 0 <= (port or 0) < 65536:
                raise FieldError((key,), "must be a port number, below 65536.")
        if self.hooks_port is None and self.hooks_host != Web.hooks_host:
            raise FieldError(
                ("hooks_host",), "it needs a hooks_port, so that only hooks are exposed."
            )
        if self.hooks_port and self.hooks_port == self.port:
            raise FieldError(("hooks_port",), "must differ from port.")

    @property
    def hooks_address(self) -> tuple[str, int]:
        return self.hooks_host, self.port if self.hooks_port is None else self.hooks_port


@dataclass(frozen=True)
class Settings:
    owner: Owner = field(default_factory=Owner)
    model: ModelSettings = field(default_factory=ModelSettings)
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    thread: Thread = field(default_factory=Thread)
    budget: Budget = field(default_factory=Budget)
    jobs: Jobs = field(default_factory=Jobs)
    web: Web = field(default_factory=Web)
    store: StoreSettings = field(default_factory=StoreSettings)
    engine: EngineSettings = field(default_factory=EngineSettings)
    roles: Mapping[str, Role] = field(default_factory=dict)
    grants: Mapping[str, Grant] = field(default_factory=dict)  # added to the roles that they name
    databases: Mapping[str, Annotated[str, database_address]] = field(default_factory=dict)
    github: GitHub = field(default_factory=GitHub)
    sources: Mapping[str, Annotated[SourceSettings, parse_source]] = field(default_factory=dict)
    accounts: Mapping[str, Account] = field(default_factory=dict)
    search: Search = field(default_factory=Search)
    weather: Weather = field(default_factory=Weather)
    browser: Browser = field(default_factory=Browser)
    desktop: Desktop = field(default_factory=Desktop)
    mcpServers: Mapping[str, McpServer] = field(default_factory=dict)  # as other clients spell it
    channels: Mapping[str, Annotated[ChannelSettings, parse_channel]] = field(default_factory=dict)
    voice: Voice = field(default_factory=Voice)
    supervision: Supervision = field(default_factory=Supervision)
    upkeep: Upkeep = field(default_factory=Upkeep)
    triage: TriageSettings = field(default_factory=TriageSettings)
    lanes: Mapping[str, Level] = field(default_factory=dict)  # where each starts

    def __post_init__(self) -> None:
        for name in self.sources:
            check_name(name, ("sources", name))
        for name, account in self.accounts.items():
            for key, kind in (("mail", Imap), ("calendar", Calendar)):
                fitting = [each for each in self.sources if isinstance(self.sources[each], kind)]
                if (named := getattr(account, key)) and named not in fitting:
                    lack = f'there is no {kind.type} source "{named}". {suggest(named, fitting)}'
                    raise FieldError(("accounts", name, key), lack)

    @classmethod
    def parse(cls, text: str, place: str = "wakeful.toml") -> "Settings":
        with toml.located(text, place):
            return read(cls, toml.parse(text, place))

    @property
    def zone(self) -> ZoneInfo:
        return self.owner.timezone or host_zone()

    @property
    def own_addresses(self) -> tuple[str, ...]:
        """The addresses by which an invitation may name the owner."""
        known = (*(each.address for each in self.accounts.values()), *self.owner.handles)
        return tuple(dict.fromkeys(each.lower() for each in known if "@" in each[1:]))

    @property
    def all_roles(self) -> Mapping[str, Role]:
        calendars = [name for name, each in self.sources.items() if isinstance(each, Calendar)]
        roles = built_in(
            accounts=list(self.accounts),
            calendars=calendars,
            chats=[name for name, each in self.channels.items() if isinstance(each, Chat)],
            folders=self.jobs.folders,
            search=self.search.enabled,
            browser=self.browser.program,
        )
        return {
            name: replace(role, tools=widened(role.tools, self.grants.get(name, {})))
            for name, role in (roles | dict(self.roles)).items()
        }

    @property
    def opinion_model(self) -> ModelSettings | None:
        """The model for triage's doubts. With a paid one, screening does that work instead."""
        return self.triage.model or (self.model if thrift.is_free(self.model) else None)

    @property
    def narrow_model(self) -> ModelSettings:
        """The model for narrow questions about an event."""
        return self.triage.model or thrift.cheap(self.model)

    @property
    def screens(self) -> bool:
        return self.thread.screening and thrift.is_paid(self.model)

    @property
    def fold_after(self) -> int | None:
        """How much the view may grow before it is folded at a lull, to keep the bill down."""
        return self.thread.fold_after if thrift.is_paid(self.model) else None

    def model_of(self, role: str | None) -> ModelSettings:
        return (self.roles[role].model if role and role in self.roles else None) or self.model

    def secrets(self) -> list[Secret]:
        return list(self._secrets)

    @cached_property
    def _secrets(self) -> tuple[Secret, ...]:
        """This is cached because the gate of every run asks for the secrets."""
        return tuple(_secrets_in(self))

    @property
    def spending(self) -> str:
        """A digest of the models and caps. After a change, a refused call is worth a new try."""
        return digest(repr((self.model, self.budget)))


def _secrets_in(value: object) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif is_dataclass(value):
        yield from _secrets_in(vars(value))
    elif isinstance(value, Mapping | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _secrets_in(part)


class LiveSettings:
    """Call this object for the current settings. A bad edit leaves the last good ones in force."""

    def __init__(self, home: Home, *, forgiving: bool = False) -> None:
        """With `forgiving`, a file that is bad at the start gives way to the last good copy."""
        self._home = home
        self._copy = home.state / "last-good.toml"
        self._stamp = self._look()
        self.problem: str | None = None
        try:
            self._load(read_text(home.settings, missing=""))
        except BadInput as error:
            if not (forgiving and self._copy.exists()):
                raise
            self.problem = str(error)
            self._load(read_text(self._copy))

    def __call__(self) -> Settings:
        if (stamp := self._look()) != self._stamp:
            self._stamp = stamp
            try:
                # An editor may remove or empty the file for a moment, which must not reset the
                # settings.
                if not (text := read_text(self._home.settings)).strip() and self._text.strip():
                    raise BadInput(f"{self._home.settings.name} is empty.")
                self._load(text)
                self.problem = None
            except BadInput as error:
                self.problem = str(error)
        return self._settings

    def keep_copy(self) -> None:
        """Save the settings in force, so that a worker started after a bad edit has them too."""
        with suppress(BadInput):
            if read_text(self._copy) == self._text:
                return
        write_atomically(self._copy, self._text)

    def _load(self, text: str) -> None:
        self._settings, self._text = Settings.parse(text), text

    def _look(self) -> tuple[int, int, int] | None:
        try:
            status = self._home.settings.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
