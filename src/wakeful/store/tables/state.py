"""Small named values: switches, and where each duty left off. Every key is declared here.

They live in the table `marks`. `PAUSED.get(tx)` reads one, and `PAUSED.put(tx, tx.now)` writes it.
`forget` rewrites any text in them except times and the fields that care/phrases.py spares, so an
enum belongs in a field with such a name as `kind` or `origin`.
"""

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Self, TypeVar, cast, get_args

from wakeful.core.acquaintance import Habits
from wakeful.core.event import Remark
from wakeful.core.shape import canonical
from wakeful.core.source import Cursor
from wakeful.store.db.tx import Tx, as_key, decoder

T = TypeVar("T")


class Key(Generic[T]):
    """Declare one as `Key[type](name, default)`. A key that holds its default has no row."""

    __orig_class__: object  # Python sets this to `Key[type]`.

    def __init__(self, name: str, default: T) -> None:
        self.name, self.default = name, default

    def of(self, member: str) -> Self:
        """For a key that has one value for each source, calendar, group or file."""
        key = copy(self)
        key.name = as_key(f"{self.name} {member}")
        return key

    def get(self, tx: Tx) -> T:
        text = tx.value("SELECT value FROM marks WHERE name = ?", self.name)
        if text is None:
            return self.default
        return cast(T, decoder(get_args(self.__orig_class__)[0])(json.loads(text)))

    def put(self, tx: Tx, value: T) -> None:
        """Putting the same value again is no change, so it wakes no other process."""
        if value == self.default:
            self.clear(tx)
            return
        tx.run(
            "INSERT INTO marks (name, value) VALUES (?, ?) ON CONFLICT (name) "
            "DO UPDATE SET value = excluded.value WHERE marks.value <> excluded.value",
            self.name,
            canonical(value),
        )

    def clear(self, tx: Tx) -> None:
        tx.run("DELETE FROM marks WHERE name = ?", self.name)


# The ledger


@dataclass(frozen=True)
class MaskingProgress:
    event: int = 0
    entry: int = 0


@dataclass(frozen=True)
class SharedFile:
    copy: str


BORN = Key[datetime | None]("born", None)  # when the ledger was first opened; never removed
ERASING = Key[bool]("erasing", False)  # lifts the schema's ban on changing an entry of the log
UNMASKED = Key[MaskingProgress | None]("unmasked", None)  # the last old rows that were masked
LANES_NEED_MUTES = Key[bool]("lanes need mutes", False)  # set by the upgrade from format 2
TRIMMED = Key[datetime | None]("trimmed", None)  # when retention last ran
IMPORTED = Key[tuple[str, ...]]("imported", ())  # the keys of what `import` has carried over
FILE = Key[SharedFile | None]("file", None)  # of each Markdown file that several homes share

# Settings and spending


@dataclass(frozen=True)
class RaisedCaps:
    day: datetime  # the start of the one day for which they hold
    daily_tokens: float | None
    daily_cost: float | None


@dataclass(frozen=True)
class SettingEnd:
    """When a setting is changed back, and to what."""

    key: str
    at: datetime
    meanwhile: str  # a digest of the value until then, which `forget` therefore leaves alone
    afterwards: str  # as JSON: what the settings file had, or null if it left the key out
    in_words: str  # what holds afterwards


PAUSED = Key[datetime | None]("paused", None)  # since when the owner has paused the agent
SETTINGS = Key[str]("settings", "")  # a digest, whose change tells other processes to reload
BAD_SETTINGS = Key[str | None]("bad settings", None)  # the error that the owner was told of
SPENDING = Key[str]("spending", "")  # a digest of the settings that limit spending
RAISED_CAPS = Key[RaisedCaps | None]("raised", None)  # what the owner set with /budget
SETTING_ENDS = Key[tuple[SettingEnd, ...]]("setting ends", ())


def setting_end(tx: Tx, key: str) -> SettingEnd | None:
    return next((each for each in SETTING_ENDS.get(tx) if each.key == key), None)


# The thread


@dataclass(frozen=True)
class Hold:
    until: datetime
    why: str
    firm: bool  # A new message from the owner does not lift it.
    settings: str  # A change in the spending settings, of which this is a digest, lifts it.
    waiting: int  # how many events the owner was waiting for when it began


@dataclass(frozen=True)
class UnfinishedAnswer:
    """See `Answering` in thread/speaking for the meaning of each field."""

    done: tuple[str, ...]
    acted: bool
    confirmed: bool
    looked_since: bool
    aside: str
    nudged: bool
    heard: tuple[int, ...]


@dataclass(frozen=True)
class TokenGauge:
    ratio: float = 1.0  # the provider's count of tokens, divided by our estimate
    fixed: int = 0  # the estimate for the system prompt and the tools


@dataclass(frozen=True)
class Tidied:
    at: datetime
    size: int  # the tokens that were in view afterwards


@dataclass(frozen=True)
class Renewal:
    """How the provider's cache of the view is kept until the next wake."""

    due: datetime
    lapses: datetime  # After this there is nothing left to renew.
    left: int  # how many more renewals this sleep may have, with this one
    settings: str  # a digest of the spending settings, which name the model that has the cache


@dataclass(frozen=True)
class GuideQuestion:
    """What the guide has asked the owner about a request, which their next message may answer."""

    kind: str  # the intent that waits for the answer
    request: str
    question: str
    at: datetime
    event: int  # the message that held the request
    is_an_offer: bool = False  # It asks whether the request was understood, and for no detail.


GUIDE_QUESTION = Key[GuideQuestion | None]("guide question", None)
# None until a guide has passed over HEARTBEAT.md, and then whether the owner has been told so.
CHECKLIST_TOLD = Key[bool | None]("checklist told", None)
HOLD = Key[Hold | None]("hold", None)  # why the thread may not call the model for now
FAILURES = Key[int]("failures", 0)  # how many model calls in a row have failed
ANSWERING = Key[UnfinishedAnswer | None]("answering", None)  # for the wake that carries on
GAUGE = Key[TokenGauge]("gauge", TokenGauge())  # corrects our estimates of a request's size
RENEWAL = Key[Renewal | None]("renewal", None)  # See thread/context/renewing.py.
RENEWAL_FAILED = Key[datetime | None]("renewal failed", None)
CAN_RENEW = Key[bool]("can renew", False)  # The provider of the latest wake takes renewals.
SIFTING_PAUSED = Key[bool]("sifting paused", False)  # It fell due during a pause.
SIFTING = Key[datetime | None]("sifting", None)  # when the mail that waits is next screened
THINKING = Key[str]("thinking", "")  # changed to stop sending signed thinking that was refused
PLAIN_MODELS = Key[tuple[str, ...]]("plain_models", ())  # those that answer without thinking
JOINED_TOOLS = Key[tuple[str, ...]]("joined_tools", ())  # See thread/tools/joining.py.
OWN_NOTES = Key[tuple[str, ...]]("own notes", ())  # the Notes and Rules that the agent worded
LAST_HEARTBEAT = Key[datetime | None]("beat", None)  # when the routine heartbeat last ran
TIDIED = Key[Tidied | None]("tidy", None)  # when the context was last folded

# Calendars


@dataclass(frozen=True)
class WeekEntry:
    starts: datetime
    routine: str  # a digest that is the same for each week's occurrence of a series
    line: str
    uid: str = ""


@dataclass(frozen=True)
class Week:
    at: datetime
    items: Mapping[str, WeekEntry]


PLANNED = Key[str]("planned for", "")  # of each calendar: a digest of what its plans were made from
WEEK = Key[Week | None]("week of", None)  # of each calendar, at the last look-ahead

# Sources and triage


@dataclass(frozen=True)
class KnownRule:
    text: str
    due: datetime | None  # when a model is to read it; None once one has
    attempts: int = 0


CURSOR = Key[Cursor]("cursor of", {})  # of each source, in a form that only that source reads
GROUP = Key[tuple[Remark, ...]]("group", ())  # the last remarks of each group chat
RULES = Key[tuple[KnownRule, ...]]("rules", ())  # those of MEMORY.md, as the watch last saw it
NOTES = Key[tuple[str, ...]]("notes", ())  # likewise, except those that outside text influenced
SECOND_LOOKS = Key[tuple[datetime, ...]]("second looks", ())  # when a model read a waiting event
NOTE_WAKES = Key[tuple[datetime, ...]]("note wakes", ())  # when an event last woke for a Note
GUESSES = Key[tuple[datetime, ...]]("guesses", ())  # the latest questions that no cue led to
CORRECTIONS = Key[Mapping[str, object] | None]("taste", None)  # weights that only triage reads

# Supervision, the cluster and the console


@dataclass(frozen=True)
class LastPulse:
    """What a watch last said of itself. The defaults stand for a pulse that cannot be read."""

    agent: str = ""
    last_alive: datetime | None = None
    current_task: str = ""
    steps_completed: int = 0
    health: str = ""
    problems: tuple[str, ...] = ()
    duty_problems: tuple[str, ...] = ()  # those of them that the ledger does not know of
    failing: tuple[str, ...] = ()
    duties: Mapping[str, datetime] = field(default_factory=dict)
    supervisor: str | None = None
    pid: int | None = None
    machine: str | None = None


@dataclass(frozen=True)
class Ports:
    console: int | None = None
    hooks: int | None = None


PULSE = Key[LastPulse | None]("pulse", None)  # for the other machines of a shared ledger
CRASHES = Key[tuple[datetime, ...]]("crashes", ())  # the latest starts after an unclean stop
CHECKED = Key[datetime | None]("checked", None)  # when `wakeful check` last ran
FOLDERS_OFFERED = Key[bool]("folders offered", False)  # the owner is asked only once
RUN_BY_CRON = Key[bool]("passes", False)  # so no resident watch is to be expected
SERVICE_OFFERED = Key[bool]("service offered", False)  # the owner is asked only once
REPORT_CONSIDERED = Key[datetime | None]("report considered", None)  # the last daily report
HOME_MACHINE = Key[str | None]("home", None)  # the machine that serves the queue "home"
UNSERVED = Key[tuple[str, ...]]("unserved", ())  # the queues reported as having no worker
POLLS_ASKED = Key[Mapping[str, int]]("polls asked", {})  # how often, for each source
PORTS = Key[Ports]("ports", Ports())  # where the web server is listening
CONSOLE_TROUBLE = Key[str | None]("console trouble", None)  # why the console is not served
CONSOLE_ORIGINS = Key[tuple[str, ...]]("console origins", ())  # the owner's trusted proxies
SIGN_IN_CODES = Key[Mapping[str, datetime]]("sign-in codes", {})  # each digest, with its expiry


def next_unread_rule(tx: Tx) -> KnownRule | None:
    unread = (rule for rule in RULES.get(tx) if rule.due)
    return min(unread, key=lambda rule: (rule.due, rule.attempts), default=None)


def is_paused(tx: Tx) -> bool:
    return PAUSED.get(tx) is not None


# The owner's people


@dataclass(frozen=True)
class MailRead:
    cursor: Cursor = field(default_factory=dict)
    done: int = 0
    left: int = 0


HABITS = Key[Habits]("habits", Habits())  # what triage has learnt from the owner's answers
MAIL_READ = Key[MailRead]("mail read", MailRead())  # of each mailbox: how far it is in the index
MEETINGS_READ = Key[datetime | None]("meetings read", None)  # of each calendar


# When each was expected. See echoes.py.
ECHOES = Key[Mapping[str, datetime]]("echoes", {})

# Follow-ups, the agenda and the brief


@dataclass(frozen=True)
class Inference:
    due: datetime | None = None  # None while there is no mail to read
    queued: tuple[int, ...] = ()  # the mails that wait for the next batch
    chosen: tuple[int, ...] = ()  # those that are left of the batch under way


@dataclass(frozen=True)
class AgendaQuestion:
    at: datetime
    sender: str  # a digest of the address


@dataclass(frozen=True)
class Brief:
    schedule: int
    text: str  # If the owner rewords the schedule, a model writes the brief in place of code.


INFERENCE = Key[Inference]("inference", Inference())
AGENDA_READ = Key[bool]("agenda read", False)  # of each calendar
AGENDA_QUESTIONS = Key[tuple[AgendaQuestion, ...]]("agenda questions", ())  # of each source
FIRST_LOOK = Key[tuple[str, ...]]("first look", ())  # the sources that it has yet to describe
BRIEF = Key[Brief | None]("brief", None)
BRIEF_IS_DUE = Key[bool]("brief is due", False)
