"""Cards: what the agent wants to do, kept until the owner allows or declines it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any, Literal, get_args

from wakeful.core.errors import BadInput
from wakeful.core.job import Contract
from wakeful.core.preference import NewPreference
from wakeful.core.provenance import Provenance
from wakeful.core.shape import read
from wakeful.store.db.tx import Tx, decoder
from wakeful.store.tables.calendar_rules import NewCalendarRule
from wakeful.store.tables.pages import NewWatch
from wakeful.store.tables.schedules import NewSchedule

LIFETIME = timedelta(days=3)


@dataclass(frozen=True)
class LookUp:
    tool: Literal["search_web", "weather"]
    text: str
    days: int = 3


@dataclass(frozen=True)
class StartJob:
    contract: Contract
    lane: str


@dataclass(frozen=True)
class KeepChore:
    plan: Annotated[NewSchedule, decoder(NewSchedule)]


@dataclass(frozen=True)
class SteerJob:
    job: str
    text: str


@dataclass(frozen=True)
class AnswerJob:
    job: str
    question: str
    text: str


@dataclass(frozen=True)
class CancelJob:
    job: str


@dataclass(frozen=True)
class ChangeSchedule:
    number: int
    text: str
    due: str  # in ISO form
    cron: str | None = None


@dataclass(frozen=True)
class CancelSchedule:
    number: int


@dataclass(frozen=True)
class ChangeFollowUp:
    number: int
    state: Literal["open", "done", "dropped"]
    due: str | None = None  # in ISO form


@dataclass(frozen=True)
class WatchPage:
    watch: NewWatch


@dataclass(frozen=True)
class UnwatchPage:
    number: int


@dataclass(frozen=True)
class KeepRule:
    """A change to MEMORY.md: a new line, one in place of another, or none in its place."""

    text: str
    said: str = ""  # the owner's own words, which are kept beside it
    replaces: str = ""
    is_rule: bool = True


@dataclass(frozen=True)
class KeepPreference:
    preference: Annotated[NewPreference, decoder(NewPreference)]


@dataclass(frozen=True)
class DropPreference:
    number: int


@dataclass(frozen=True)
class React:
    number: int  # of the message
    kind: Literal["thanked", "dont", "corrected"]
    words: str = ""
    topic: str = ""  # What to mute, if it is unwanted. By default, events like the one reported.
    cues: tuple[str, ...] = ()


@dataclass(frozen=True)
class CorrectTriage:
    event: int
    should_wake: bool


@dataclass(frozen=True)
class ChangeSetting:
    key: str
    value: str
    until: str = ""  # in ISO form, if it is then to be changed back


@dataclass(frozen=True)
class KeepCalendarRule:
    rule: NewCalendarRule


@dataclass(frozen=True)
class RemoveCalendarRule:
    number: int


Action = (
    LookUp
    | StartJob
    | KeepChore
    | SteerJob
    | AnswerJob
    | CancelJob
    | ChangeSchedule
    | CancelSchedule
    | ChangeFollowUp
    | ChangeSetting
    | WatchPage
    | UnwatchPage
    | KeepCalendarRule
    | RemoveCalendarRule
    | KeepRule
    | KeepPreference
    | DropPreference
    | React
    | CorrectTriage
)
# The ledger holds these names, so renaming one of the classes takes a migration.
_SHAPES: dict[str, type[Action]] = {shape.__name__.lower(): shape for shape in get_args(Action)}


class State(StrEnum):
    WAITING = "waiting"
    ALLOWED = "allowed"  # a look-up that the worker has yet to make
    DONE = "done"
    DECLINED = "declined"


@dataclass(frozen=True)
class Occasion:
    """What the action inherits from the wake that asked for it."""

    wake: int | None
    prompted: bool
    depth: int
    provenance: Provenance


@dataclass(frozen=True)
class Card(Occasion):
    id: int
    at: datetime
    kind: str
    data: dict[str, Any]
    question: str
    text: str
    state: State

    @property
    def action(self) -> Action:
        return read(_SHAPES[self.kind], self.data)


def add(tx: Tx, action: Action, question: str, text: str, cause: Occasion) -> Card:
    columns = {"kind": type(action).__name__.lower(), "data": action, "state": State.WAITING}
    number = tx.insert("cards", at=tx.now, question=question, text=text, **columns, **vars(cause))
    return get(tx, number)


def get(tx: Tx, number: int) -> Card:
    if card := tx.one(Card, "cards WHERE id = ?", number):
        return card
    raise BadInput(f"there is no card {number}.")


def having(tx: Tx, state: State) -> list[Card]:
    """The cards in this state that have not expired."""
    return tx.all(Card, "cards WHERE state = ? AND at > ? ORDER BY id", state, tx.now - LIFETIME)


def next_allowed(tx: Tx) -> Card | None:
    return tx.one(Card, "cards WHERE state = ? ORDER BY id", State.ALLOWED)


def move(tx: Tx, card: Card, state: State) -> None:
    tx.update("cards", card.id, state=state)
