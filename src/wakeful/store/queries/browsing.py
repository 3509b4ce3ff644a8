"""Reads history a page at a time. Each query is bounded by an index, and clips long text.

SQLite's planner would often scan every row of a kind instead of a range of times. `INDEXED BY` and
`+kind` prevent that.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from wakeful.core.job import JobState
from wakeful.store.db.tx import Tx, slots
from wakeful.store.tables import chat_search
from wakeful.store.tables.events import LEFT_TO_WAIT, Event
from wakeful.store.tables.log import Entry
from wakeful.store.tables.messages import Message
from wakeful.store.tables.wakes import Wake

LONGEST = 20_000  # characters of one text

# A series is the name of a time column, and the SQL for the rows that it orders.
Series = tuple[str, str]
SPOKEN = ("at", "events INDEXED BY owners_events_by_time WHERE kind = 'owner'")
DELIVERED = ("delivered", f"messages WHERE {chat_search.SHOWN}")
WAKES = ("started", "wakes WHERE true")
NOTICES = ("at", "messages WHERE +kind IN ('reminder', 'notice', 'escalation')")
JOBS = ("updated", "jobs WHERE true")


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime  # exclusive
    has_earlier: bool


@dataclass(frozen=True)
class JobLine:
    id: str
    objective: str
    origin: str
    state: JobState
    reason: str
    activity: str
    updated: datetime


def last_page(tx: Tx, series: Sequence[Series], start: datetime, end: datetime, size: int) -> Span:
    """The span of the newest rows of all these together. Rows of one instant stay on one page."""
    times = []
    for column, rows in series:
        within = f"{rows} AND {column} >= ? AND {column} < ?"
        sql = f"SELECT {column} FROM {within} ORDER BY {column} DESC LIMIT ?"
        times += [text for (text,) in tx.run(sql, start, end, size + 1)]
    if len(times) <= size:
        return Span(start, end, False)
    return Span(datetime.fromisoformat(sorted(times)[-size]), end, True)


def end_of_page(tx: Tx, series: Sequence[Series], start: datetime, size: int) -> datetime | None:
    """The time of the first row beyond a page that begins then, or None if there is no such row."""

    def times(condition: str, bound: datetime, limit: int) -> list[datetime]:
        found = []
        for column, rows in series:
            sql = (
                f"SELECT {column} FROM {rows} AND {column} {condition} ? ORDER BY {column} LIMIT ?"
            )
            found += [datetime.fromisoformat(text) for (text,) in tx.run(sql, bound, limit)]
        return sorted(found)[:limit]

    page = times(">=", start, size)
    return min(times(">", page[-1], 1), default=None) if page else None


def spoken(tx: Tx, span: Span) -> list[Event]:
    source = f"{SPOKEN[1]} AND at >= ? AND at < ? ORDER BY at, id"
    return tx.all(Event, source, span.start, span.end)


def unread(tx: Tx, limit: int) -> list[int]:
    """The messages that no window has shown, the newest first."""
    sql = "SELECT id FROM messages WHERE seen = 0 AND state = 'delivered' ORDER BY id DESC LIMIT ?"
    return [number for (number,) in tx.run(sql, limit)]


def messages_in(tx: Tx, series: Series, span: Span) -> list[Message]:
    column, rows = series
    source = f"{rows} AND {column} >= ? AND {column} < ? ORDER BY {column}, id"
    return tx.all(Message, source, span.start, span.end)


def wakes_in(tx: Tx, span: Span) -> list[Wake]:
    source = "wakes WHERE started >= ? AND started < ? ORDER BY started, id"
    return tx.all(Wake, source, span.start, span.end)


def turns_of(tx: Tx, wake: Wake) -> list[Entry]:
    source = "entries WHERE wake = ? AND kind IN ('reply', 'result') ORDER BY id"
    return tx.all(Entry, source, wake.id)


def tally(tx: Tx, start: datetime, end: datetime) -> dict[str, int]:
    counted = {
        "wakes": "wakes WHERE started >= ? AND started < ?",
        "silent": "wakes WHERE started >= ? AND started < ? AND outcome = 'silent'",
        "later": "events INDEXED BY outside_events_by_time "
        f"WHERE {LEFT_TO_WAIT} AND at >= ? AND at < ?",
        "jobs": "jobs WHERE updated >= ? AND updated < ?",
    }
    return {k: tx.value(f"SELECT count(*) FROM {rows}", start, end) for k, rows in counted.items()}


def jobs_in(tx: Tx, span: Span) -> list[JobLine]:
    which = "updated >= ? AND updated < ? ORDER BY updated DESC, id DESC"
    return _job_lines(tx, which, span.start, span.end)


def jobs_that_are(tx: Tx, states: Sequence[JobState], limit: int) -> list[JobLine]:
    which = f"state IN ({slots(states)}) ORDER BY updated DESC, id LIMIT ?"
    return _job_lines(tx, which, *states, limit)


def _job_lines(tx: Tx, which: str, *values: object) -> list[JobLine]:
    columns = "id, contract AS objective, origin, state, reason, activity, updated"
    lines = tx.all(JobLine, f"(SELECT {columns} FROM jobs) AS lines WHERE {which}", *values)
    return [
        replace(each, objective=json.loads(each.objective)["objective"][:300]) for each in lines
    ]


def jobs_wanting_grants(tx: Tx) -> list[str]:
    sql = "SELECT substr(matter, 7) FROM messages WHERE matter > 'wants:' AND matter < 'wants;'"
    return [name for (name,) in tx.run(sql)]


def view_by_kind(tx: Tx) -> dict[str, int]:
    """The number of tokens in the model's view, for each kind of entry."""
    return dict(tx.run("SELECT kind, sum(tokens) FROM entries WHERE hidden_by IS NULL GROUP BY 1"))


def folds(tx: Tx, limit: int) -> list[Entry]:
    source = "entries WHERE hidden_by IS NULL AND kind IN ('fold', 'drop') ORDER BY id DESC LIMIT ?"
    return tx.all(Entry, source, limit)
