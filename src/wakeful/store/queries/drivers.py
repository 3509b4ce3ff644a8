"""Spending by what caused it, in the groups that the owner is shown."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from wakeful.core.cause import Cause
from wakeful.store.db.tx import Tx
from wakeful.store.tables import spend, state
from wakeful.store.tables.spend import Total


class Driver(StrEnum):
    MESSAGES = "messages"
    EVENTS = "events"
    HEARTBEATS = "heartbeats"
    BRIEF = "brief"
    JOBS = "jobs"
    SCREENING = "screening"
    FOLDING = "folding"
    RENEWALS = "renewals"
    OTHER = "other"


WORDS = {
    Driver.MESSAGES: "Your messages",
    Driver.EVENTS: "Mail and other events",
    Driver.HEARTBEATS: "Heartbeats",
    Driver.BRIEF: "The brief",
    Driver.JOBS: "Jobs",
    Driver.SCREENING: "Second opinions and screening",
    Driver.FOLDING: "Folding the conversation",
    Driver.RENEWALS: "Keeping the provider's cache",
    Driver.OTHER: "Searches and the rest",
}
# By the purpose that a call was booked to.
_DRIVERS = {
    "owner": Driver.MESSAGES,
    "transcription": Driver.MESSAGES,
    "outside": Driver.EVENTS,
    "heartbeat": Driver.HEARTBEATS,
    "brief": Driver.BRIEF,
    "job": Driver.JOBS,
    "triage": Driver.SCREENING,
    "screening": Driver.SCREENING,
    "tidy": Driver.FOLDING,
    "renewal": Driver.RENEWALS,
}
# A brief that a model writes is booked as a heartbeat, and is told apart by its wake.
_PURPOSE = """CASE WHEN purpose = 'heartbeat' AND subject IN (
    SELECT 'wake:' || entries.wake FROM events JOIN entries ON entries.id = events.entry
    WHERE events.ref = ? AND events.cause = ?
) THEN 'brief' ELSE purpose END"""


@dataclass(frozen=True)
class Spending:
    total: Total
    by_driver: dict[Driver, Total]
    cache_cost: float  # the part of the cost that paid for writing to the provider's cache


def between(tx: Tx, start: datetime, end: datetime) -> Spending:
    """Calls that are still under way are left out, since only their worst case is known."""
    brief, found = state.BRIEF.get(tx), dict[Driver, Total]()
    rows = tx.run(
        f"SELECT {_PURPOSE}, sum(cache_cost), {spend.SUMS} FROM spend "
        "WHERE at > ? AND at <= ? AND settled = 1 GROUP BY 1",
        *(str(brief.schedule if brief else 0), Cause.SCHEDULE, start, end),
    )
    for purpose, _, *sums in rows:
        driver = _DRIVERS.get(purpose, Driver.OTHER)
        found[driver] = found.get(driver, Total()) + Total(*sums)
    return Spending(sum(found.values(), Total()), found, sum(row[1] for row in rows))


def first_call(tx: Tx) -> datetime | None:
    return tx.time("SELECT min(at) FROM spend")
