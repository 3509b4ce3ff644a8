"""Undo: the typed steps that take back what a receipt reports.

To make something undoable, add a step here, and a case for it in owner/talk/undo.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from wakeful.core.provenance import Provenance
from wakeful.store.db.tx import Tx, decoder, slots
from wakeful.store.tables import follow_ups, messages
from wakeful.store.tables.state import RaisedCaps, SettingEnd

LABEL = "Undo"
OPEN = "undos WHERE kind <> 'lapsed'"  # the steps that can still be taken


@dataclass(frozen=True)
class RemovePreference:
    number: int


@dataclass(frozen=True)
class RestorePreference:
    number: int


@dataclass(frozen=True)
class EndSchedule:
    number: int


@dataclass(frozen=True)
class RestoreSchedule:
    number: int
    text: str
    due: datetime | None
    cron: str | None
    countdown: bool
    depth: int
    provenance: Provenance


@dataclass(frozen=True)
class RemoveReaction:
    number: int
    earlier: int | None  # the reaction to the same message that it displaced


@dataclass(frozen=True)
class RestoreTriage:
    """Takes back a correction of triage."""

    event: int
    verdict: Literal["wake", "later"]
    reason: str
    learnt: Mapping[str, float]  # what the correction added to each weight


@dataclass(frozen=True)
class CancelPageWatch:
    number: int


@dataclass(frozen=True)
class ResumePageWatch:
    number: int


@dataclass(frozen=True)
class RestorePageInterval:
    number: int
    seconds: int


@dataclass(frozen=True)
class RestoreSetting:
    key: str
    written: str  # as JSON: what the settings file had, or null if it left the key out
    in_words: str
    caps: RaisedCaps | None  # what /budget had set, if the change ended that
    end: SettingEnd | None = None  # if the old value was only for a while


@dataclass(frozen=True)
class CancelJob:
    job: str


@dataclass(frozen=True)
class RestartJob:
    job: str


@dataclass(frozen=True)
class Lapsed:
    """What a CancelJob becomes when its job ends, so that a plain `/undo` passes over it."""

    job: str


@dataclass(frozen=True)
class RemoveLine:
    text: str  # of MEMORY.md


@dataclass(frozen=True)
class RestoreLine:
    text: str
    is_rule: bool
    said: str
    at: str  # This and the next are a Note's outside origin, if it has one.
    whose: str


@dataclass(frozen=True)
class RemoveCalendarRule:
    number: int


@dataclass(frozen=True)
class RestoreCalendarRule:
    number: int


@dataclass(frozen=True)
class ReverseChanges:
    """Takes back those of a job's applied changes that can be, such as archiving mail."""

    job: str


@dataclass(frozen=True)
class RestoreFollowUp:
    number: int
    state: follow_ups.State
    due: datetime | None
    origin: follow_ups.Origin


Step = (
    RemovePreference
    | ReverseChanges
    | RestoreFollowUp
    | RemoveCalendarRule
    | RestoreCalendarRule
    | RestorePreference
    | EndSchedule
    | RestoreSchedule
    | RemoveLine
    | RestoreLine
    | RemoveReaction
    | RestoreTriage
    | CancelPageWatch
    | ResumePageWatch
    | RestorePageInterval
    | RestoreSetting
    | CancelJob
    | RestartJob
    | Lapsed
)
# The ledger holds these names, so renaming one of the classes takes a migration.
_SHAPES: dict[str, Any] = {shape.__name__.lower(): shape for shape in get_args(Step)}


@dataclass(frozen=True)
class _Row:
    kind: str
    data: dict[str, Any]


def receipt(tx: Tx, text: str, *steps: Step, logged: bool = False) -> None:
    """Send the owner a receipt. If it has steps, every window offers Undo with it."""
    attach(tx, messages.send(tx, "receipt", text, prompted=True, logged=logged), *steps)


def reply(tx: Tx, text: str, *steps: Step) -> str:
    """Store a command's reply, which its window shows, so that `/undo` can take it back."""
    attach(tx, messages.send(tx, "command", text, prompted=True, seen=True), *steps)
    return text


def attach(tx: Tx, message: int | None, *steps: Step) -> None:
    """Give Undo to a message that has just been queued. The steps are taken in this order."""
    for step in steps:
        tx.insert("undos", message=message, kind=type(step).__name__.lower(), data=step)
    if steps:
        tx.update("messages", message, choices={LABEL: f"/undo {message}"})


def steps_of(tx: Tx, message: int) -> list[Step]:
    rows = tx.all(_Row, "undos WHERE message = ? ORDER BY id", message)
    return [decoder(_SHAPES[row.kind])(row.data) for row in rows]


def newest(tx: Tx) -> int | None:
    """The latest message that can still be undone."""
    message: int | None = tx.value(f"SELECT max(message) FROM {OPEN}")
    return message


def reversal_of(tx: Tx, job: str) -> int | None:
    """The receipt whose Undo takes back this job's changes, if that is still open."""
    sql = "SELECT max(message) FROM undos WHERE kind = ? AND data = ?"
    message: int | None = tx.value(sql, ReverseChanges.__name__.lower(), ReverseChanges(job))
    return message


def open_among(tx: Tx, numbers: Sequence[int]) -> set[int]:
    sql = f"SELECT message FROM {OPEN} AND message IN ({slots(numbers)})"
    return {message for (message,) in tx.run(sql, *numbers)}


def is_used_up(tx: Tx, message: int) -> bool:
    return not tx.value("SELECT 1 FROM undos WHERE message = ?", message)


def lapse(tx: Tx, job: str) -> None:
    """The start of this job can no longer be taken back."""
    tx.run("UPDATE undos SET kind = 'lapsed' WHERE kind = 'canceljob' AND data = ?", CancelJob(job))


def use_up(tx: Tx, message: int) -> None:
    tx.run("DELETE FROM undos WHERE message = ?", message)
