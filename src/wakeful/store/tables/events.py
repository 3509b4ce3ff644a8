"""Everything that can wake the thread, or wait in its inbox.

An event with the verdict "wake" goes from pending to owed (it is in the log, and the thread must
deal with it) to done. One with the verdict "later" goes from new to unread (a heartbeat has noticed
it) to read. Either may first be doubted, while it awaits a second opinion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Literal

from wakeful.core.cause import Cause, Details
from wakeful.core.job import REPORTED
from wakeful.core.provenance import Provenance, combined
from wakeful.core.text import one_line
from wakeful.store.db.tx import Tx, as_key, sparse
from wakeful.store.tables import chat_search, event_search

Kind = Literal["owner", "outside", "heartbeat", "job"]
State = Literal[
    "doubted", "pending", "owed", "done", "withdrawn", "parked", "new", "unread", "read"
]

_KINDS: dict[Cause, Kind] = {Cause.OWNER: "owner", Cause.OUTSIDE: "outside", Cause.JOB_END: "job"}

GATHER = timedelta(seconds=1)  # an outside event waits this long for the rest of its burst
_HOUR, _WEEK = timedelta(hours=1), timedelta(weeks=1)
_UNTOLD = (
    "events WHERE kind IN ('outside', 'job') AND state IN ('read', 'done') AND answered = 0 "
    "AND at >= ?"
)

# Asked for "verdict = 'later'" since some time, SQLite would read the whole of that pile.
LEFT_TO_WAIT = "kind = 'outside' AND verdict <> 'wake'"


@dataclass(frozen=True)
class NewEvent:
    """Why the thread may wake (`cause`), on whose word (`provenance`), and with what facts."""

    cause: Cause
    source: str  # names where it came from, for the owner and for the cap on wakes
    body: str = ""
    title: str = ""
    sender: str = ""
    key: str = field(default_factory=lambda: token_hex(12))  # the same key is the same event
    ref: str = ""  # its source's own id for it
    details: Details = field(default_factory=Details)
    verdict: Literal["wake", "later"] = "wake"
    reason: str = ""
    score: float | None = None
    urgent: bool = False  # may break quiet hours
    prompted: bool = False  # it follows from something that the owner asked for
    tell: bool = False  # the owner must hear something about it
    depth: int = 0  # how many dispatches and schedules lie between it and its first cause
    provenance: Provenance = field(default_factory=Provenance)
    grave: bool = False  # it reads like an emergency, fraud or the like

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.cause, "heartbeat")


@dataclass(frozen=True, kw_only=True)
class Event(NewEvent):
    id: int
    at: datetime
    state: State
    not_before: datetime
    entry: int | None
    answered: bool
    attempts: int

    @property
    def channel(self) -> str:
        """Where the owner said this. Empty for the terminal and the console."""
        return self.details.channel

    @property
    def is_completed_job(self) -> bool:
        ending = self.details.ending
        return ending is not None and ending.state in REPORTED

    @property
    def is_pressing(self) -> bool:
        return self.urgent or self.grave

    @property
    def is_unverified(self) -> bool:
        return self.details.signals.unverified

    @property
    def headline(self) -> str:
        """Its sender and title, for a message that no model writes."""
        sender = one_line(self.sender or self.source, 80)
        doubt = " (unverified sender)" if self.is_unverified else ""
        return f"{sender}{doubt}: {one_line(self.title or self.body, 200)}"

    @property
    def is_waiting(self) -> bool:
        return self.tell and not self.answered


def provenance_of(causes: Sequence[Event]) -> Provenance:
    """The provenance of a wake. An owner's message or an outside event begins its own chain."""
    return combined(
        [
            replace(event.provenance, events=(event.id,))
            if event.kind in ("owner", "outside")
            else event.provenance
            for event in causes
        ]
    )


def add(
    tx: Tx,
    news: NewEvent,
    wakes_an_hour: int | None = None,
    *,
    doubted_until: datetime | None = None,
) -> int | None:
    """Store an event and return its id, or None if its source and key are already known."""
    place = _place(tx, news, wakes_an_hour)
    if doubted_until:
        place = {"state": "doubted", "not_before": doubted_until}
    columns = vars(news) | {
        "kind": news.kind,
        "source": as_key(news.source),
        "key": as_key(news.key),
        "details": sparse(news.details),
    }
    event: int | None = tx.insert("events", **columns, at=tx.now, **place)
    if event and news.kind == "owner":
        chat_search.add_said(tx, event, news.body)
    if event:
        event_search.note_added(tx, event, len(news.body))
    return event


def shelve(tx: Tx, event: int) -> None:
    """Keep an event in the inbox as read, so that not even the routine heartbeat wakes for it."""
    tx.update("events", event, state="read")


def set_details(tx: Tx, event: int, details: Details) -> None:
    tx.update("events", event, details=sparse(details))


def decide(tx: Tx, event: Event, wakes_an_hour: int) -> None:
    """Give an event that the thread has not taken the verdict, reason and score of this copy."""
    judged = {"verdict": event.verdict, "reason": event.reason, "score": event.score}
    tx.update("events", event.id, **judged, **_place(tx, event, wakes_an_hour))


def _place(tx: Tx, news: NewEvent, wakes_an_hour: int | None) -> dict[str, object]:
    """Choose an event's state and earliest time. A source over its hourly cap is delayed.

    An urgent or grave event counts only wakes of its own sort, so a flood cannot delay it.
    """
    not_before = tx.now + GATHER if news.kind == "outside" else tx.now
    if wakes_an_hour and news.verdict == "wake":
        oldest = tx.time(
            "SELECT DISTINCT taken FROM events WHERE source = ? AND taken > ? AND taken <= ? "
            "AND urgent >= ? AND urgent + grave >= ? ORDER BY taken DESC LIMIT 1 OFFSET ?",
            *(as_key(news.source), tx.now - _HOUR, tx.now, news.urgent, news.grave),
            wakes_an_hour - 1,
        )
        not_before = max(not_before, oldest + _HOUR) if oldest else not_before
    return {"state": "pending" if news.verdict == "wake" else "new", "not_before": not_before}


def get(tx: Tx, event: int) -> Event | None:
    return tx.one(Event, "events WHERE id = ?", event)


def by_ref(tx: Tx, ref: str) -> Event | None:
    """The newest event that its source calls by this id, or else the event with this number."""
    source = "events WHERE kind IN ('outside', 'job') AND"
    found = tx.one(Event, f"{source} ref = ? ORDER BY id DESC", ref)
    number = int(ref) if ref.isdecimal() and len(ref) < 18 else None
    return found or tx.one(Event, f"{source} ref = '' AND id = ?", number)


def by_key(tx: Tx, source: str, key: str) -> Event | None:
    return tx.one(Event, "events WHERE source = ? AND key = ?", as_key(source), as_key(key))


def by_entry(tx: Tx, entry: int) -> Event | None:
    return tx.one(Event, "events WHERE entry = ? AND kind = 'outside'", entry)


def from_source(tx: Tx, source: str, since: datetime) -> list[Event]:
    return tx.all(Event, "events WHERE kind = 'outside' AND source = ? AND at >= ?", source, since)


def first_doubted(tx: Tx) -> Event | None:
    order = "urgent DESC, grave DESC, not_before, id"
    return tx.one(Event, f"events WHERE state = 'doubted' ORDER BY {order}")


def having(tx: Tx, state: State) -> list[Event]:
    return tx.all(Event, "events WHERE state = ? ORDER BY id", state)


def ready(tx: Tx, *, owner_only: bool, limit: int) -> list[Event]:
    """The owner's messages come first, then what is urgent, then what is grave."""
    return tx.all(
        Event,
        "events WHERE state = 'pending' AND (kind = 'owner' OR not_before <= ? AND ? = 0) "
        "ORDER BY kind <> 'owner', urgent DESC, grave DESC, id LIMIT ?",
        *(tx.now + GATHER, owner_only, limit),
    )


def pressing_and_untold(tx: Tx) -> list[Event]:
    waiting = "state IN ('pending', 'owed') AND urgent + grave > 0 AND answered = 0"
    return tx.all(Event, f"events WHERE {waiting} ORDER BY id")


def next_ready(tx: Tx) -> datetime | None:
    """When the next wake is due. A burst is over after a quiet second, or after five in all."""
    first, last, settled = tx.run(
        "SELECT min(not_before), max(at), min(CASE WHEN kind <> 'outside' THEN not_before END) "
        "FROM events WHERE state = 'pending'"
    )[0]
    if not first:
        return None
    start = datetime.fromisoformat(first)
    over = min(max(start, datetime.fromisoformat(last) + GATHER), start + 4 * GATHER)
    return min(over, datetime.fromisoformat(settled)) if settled else over


def count(tx: Tx, *states: State, kind: Kind | None = None, cause: Cause | None = None) -> int:
    # With no filter the index alone gives the answer, however many events there are.
    given = {name: value for name, value in (("+kind", kind), ("cause", cause)) if value}
    sql = " AND ".join(
        ["SELECT count(*) FROM events WHERE state = ?", *(f"{n} = ?" for n in given)]
    )
    return sum(tx.value(sql, state, *given.values()) for state in states)


def take(tx: Tx, event: Event, entry: int) -> None:
    # The attempt is counted before the work, since a crash would not come back to count it.
    tx.update(
        "events", event.id, state="owed", entry=entry, taken=tx.now, attempts=event.attempts + 1
    )


def mark(tx: Tx, events: Sequence[Event], **columns: State | int) -> None:
    for event in events:
        tx.update("events", event.id, **columns)


def notice_new(tx: Tx) -> None:
    tx.run("UPDATE events SET state = 'unread' WHERE state = 'new'")


def unread(tx: Tx, limit: int) -> list[Event]:
    return tx.all(Event, "events WHERE state IN ('new', 'unread') ORDER BY id DESC LIMIT ?", limit)


def untold(tx: Tx, limit: int) -> list[Event]:
    """What the agent has seen in the last week and kept to itself, the newest first."""
    return tx.all(Event, f"{_UNTOLD} ORDER BY at DESC LIMIT ?", tx.now - _WEEK, limit)


def logged_in(tx: Tx, wake: int) -> list[Event]:
    """The events whose entries this wake wrote, the newest first."""
    source = "events WHERE entry IN (SELECT id FROM entries WHERE wake = ?)"
    return tx.all(Event, f"{source} ORDER BY at DESC, id DESC", wake)


def held_back(tx: Tx, since: datetime) -> list[tuple[str, int]]:
    """How many events of each sender triage has let wait, and nobody passed on. Most first."""
    return tx.run(
        "SELECT CASE WHEN sender = '' THEN source ELSE sender END, count(*) FROM events "
        f"WHERE {LEFT_TO_WAIT} AND at >= ? AND answered = 0 "
        "GROUP BY 1 ORDER BY 2 DESC, 1",
        since,
    )


def count_untold(tx: Tx) -> int:
    """Count only up to a hundred, so that a busy week does not slow each wake."""
    some = f"SELECT 1 FROM {_UNTOLD} LIMIT 100"
    return int(tx.value(f"SELECT count(*) FROM ({some}) AS few", tx.now - _WEEK))


def count_awaited(tx: Tx) -> int:
    """Pending events for which the owner is waiting."""
    return int(tx.value("SELECT count(*) FROM events WHERE state = 'pending' AND tell = 1"))


def inbox(tx: Tx, limit: int | None, words: str = "") -> list[Event]:
    """The latest outside events and job endings that have all the words, oldest first."""
    if words.strip():
        found = event_search.find(tx, words, limit or 2**62)
        return [event for number in reversed(found) if (event := get(tx, number))]
    source = "events WHERE kind IN ('outside', 'job') ORDER BY id DESC LIMIT ?"
    return tx.all(Event, source, limit or 2**62)[::-1]


def last_heard(tx: Tx) -> datetime | None:
    # The source is named only so that the index `events_taken` is used.
    theirs = "source = 'owner' AND +kind = 'owner' AND taken IS NOT NULL"
    return tx.time(f"SELECT taken FROM events WHERE {theirs} ORDER BY taken DESC LIMIT 1")


def last_channel(tx: Tx) -> str:
    last = tx.one(Event, "events WHERE kind = 'owner' ORDER BY id DESC")
    return last.channel if last else ""


def last_spoke(tx: Tx) -> datetime | None:
    return tx.time("SELECT at FROM events WHERE kind = 'owner' ORDER BY id DESC LIMIT 1")
