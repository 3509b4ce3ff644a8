"""Reminders, heartbeats and recurring jobs, and their firings.

A subscription is a preference, but it ends at a time, so it is listed, moved and cancelled like a
schedule too. Its row here only gives it a number: its words and its end are the preference's.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from wakeful.core.errors import BadInput
from wakeful.core.job import Contract, Grant
from wakeful.core.preference import Preference
from wakeful.core.provenance import Provenance
from wakeful.core.spelling import spell_repeat, spell_time, spell_zone
from wakeful.core.text import one_line
from wakeful.store.db.tx import Tx
from wakeful.store.tables import preferences

Kind = Literal["reminder", "heartbeat", "job", "subscription"]
Outcome = Literal["on_time", "late", "missed"]
_DUE = "CASE WHEN created > ? THEN coalesce(due_if_behind, due) ELSE due END"  # as in due_by


@dataclass(frozen=True)
class Terms:
    """A repeat's end, and what else an imported cron line brought with it."""

    cron: str  # They lapse if the owner gives another line. If this is empty, they never do.
    zone: str = ""  # The line is read in this zone, wherever the owner is.
    ends: datetime | None = None  # its last run


@dataclass(frozen=True)
class Chore:
    """The job that a heartbeat starts each time, in place of waking the thread."""

    role: str
    folder: str  # the home, where its paths start
    inputs: tuple[str, ...] = ()
    granted: Grant = field(default_factory=dict)  # what the owner allowed it beyond its role


@dataclass(frozen=True)
class Anchor:
    """The appointment that a schedule comes before. It lapses if the schedule gets another time."""

    source: str
    uid: str
    occurrence: str
    starts: datetime
    before: str  # a duration, as When has it
    due: datetime
    has_moved: bool = False


@dataclass(frozen=True)
class NewSchedule:
    kind: Kind
    text: str
    due: datetime | None
    zone: str
    cron: str | None = None
    prompted: bool = False
    tell: bool = False
    depth: int = 0
    contract: Contract | None = None
    provenance: Provenance = field(default_factory=Provenance)
    countdown: bool = False  # its time was given as a duration
    terms: Terms | None = None
    chore: Chore | None = None
    anchor: Anchor | None = None
    preference: int | None = None  # of a subscription


@dataclass(frozen=True, kw_only=True)
class Schedule(NewSchedule):
    id: int
    created: datetime
    due_if_behind: datetime | None  # stands for `due` while the clock shows a time before `created`

    def due_by(self, now: datetime) -> datetime | None:
        is_behind = self.due and self.due_if_behind and now < self.created
        return self.due_if_behind if is_behind else self.due

    @property
    def terms_in_force(self) -> Terms:
        return self.terms if self.terms and self.terms.cron in ("", self.cron) else Terms("")

    @property
    def is_check(self) -> bool:
        """Whether the agent set it to look into something, unlike a reminder or a regular brief."""
        is_routine = self.cron and (self.tell or self.provenance.words)
        return self.kind == "heartbeat" and not (is_routine or self.chore)

    def timing(self, zone: ZoneInfo, now: datetime) -> str:
        """When it is due, in words. The zone is named, so that a wrong one is noticed."""
        if not self.due:
            return "is over"
        due = f"{spell_time(self.due, now, zone)} ({spell_zone(zone)})"
        if self.cron:
            terms, repeat = self.terms_in_force, spell_repeat(self.cron)
            repeat += f" ({spell_zone(ZoneInfo(terms.zone))})" if terms.zone else ""
            repeat += f" until {spell_time(terms.ends, now, zone)}" if terms.ends else ""
            return f"repeats {repeat}, next {due}"
        return f"{'until' if self.kind == 'subscription' else 'for'} {due}"

    def describe(self, zone: ZoneInfo, now: datetime) -> str:
        """Describe the stored row, so that the owner sees what really exists."""
        name = self.kind.capitalize()
        if self.kind == "heartbeat":  # That word would mean nothing to the owner.
            name = "Chore" if self.chore else "Check" if self.is_check else "Routine"
        line = f"{name} {self.id} {self.timing(zone, now)}: {one_line(self.text)}"
        if self.anchor and self.anchor.due == self.due:
            starts = spell_time(self.anchor.starts, now, zone)
            line += f" (It moves or ends with the appointment that starts {starts}.)"
        if self.chore and not self.tell:
            line += " (I tell you only if there is something to say.)"
        return line


@dataclass(frozen=True)
class Firing:
    schedule: int
    instant: datetime
    at: datetime
    outcome: Outcome


def add(tx: Tx, plan: NewSchedule) -> Schedule:
    return get(tx, tx.insert("schedules", **vars(plan), created=tx.now))


def add_subscription(tx: Tx, alert: Preference) -> None:
    row = NewSchedule("subscription", "", None, "UTC", preference=alert.id)
    add(tx, replace(row, prompted=alert.prompted, depth=int(not alert.prompted)))


def _filled_in(tx: Tx, row: Schedule) -> Schedule:
    if not (alert := preferences.get(tx, row.preference) if row.preference else None):
        return row
    stands = not alert.removed and alert.until and alert.until > tx.now
    return replace(row, text=alert.topic, due=alert.until if stands else None)


def get(tx: Tx, schedule: int) -> Schedule:
    if found := tx.one(Schedule, "schedules WHERE id = ?", schedule):
        return _filled_in(tx, found)
    raise BadInput(f"there is no schedule {schedule}.")


def change(tx: Tx, schedule: int, /, **columns: object) -> Schedule:
    if (old := get(tx, schedule)).preference:
        if columns.get("cron"):
            raise BadInput("a subscription cannot repeat.")
        due, text = columns.get("due", old.due), columns.get("text", old.text)
        end = {"until": due, "removed": None} if due else {"removed": tx.now}
        tx.update("preferences", old.preference, topic=text, **end)
        columns |= {"text": "", "due": None}
    tx.update("schedules", schedule, **columns)
    return get(tx, schedule)


def active(tx: Tx) -> list[Schedule]:
    return tx.all(Schedule, "schedules WHERE due IS NOT NULL ORDER BY due, id")


def listed(tx: Tx) -> list[Schedule]:
    """The active schedules, and the subscriptions, which never fire."""
    standing = "SELECT id FROM preferences WHERE removed IS NULL AND until > ?"
    rows = tx.all(Schedule, f"schedules WHERE preference IN ({standing})", tx.now)
    found = [*active(tx), *(_filled_in(tx, row) for row in rows)]
    return sorted(found, key=lambda each: (each.due, each.id))


def due(tx: Tx, zone: ZoneInfo) -> list[Schedule]:
    """Those that have come due, and cron lines that were worked out in another zone."""
    return tx.all(
        Schedule,
        f"schedules WHERE due IS NOT NULL AND ({_DUE} <= ? OR cron IS NOT NULL AND zone <> ?) "
        "ORDER BY due, id",
        *(tx.now, tx.now, zone.key),
    )


def anchored(tx: Tx) -> list[Schedule]:
    """Those that still follow an appointment. One that has fired does until that begins."""

    def follows(each: Schedule, anchor: Anchor) -> bool:
        if each.due:
            return each.due == anchor.due
        fired = (
            [firing.instant for firing in firings(tx, each.id, 1)] if anchor.starts > tx.now else []
        )
        return fired == [anchor.due]

    found = tx.all(Schedule, "schedules WHERE anchor IS NOT NULL ORDER BY id")
    return [each for each in found if each.anchor and follows(each, each.anchor)]


def next_due(tx: Tx) -> datetime | None:
    return tx.time(f"SELECT min({_DUE}) FROM schedules WHERE due IS NOT NULL", tx.now)


def any_made(tx: Tx) -> bool:
    return bool(tx.value("SELECT 1 FROM schedules WHERE kind <> 'job' LIMIT 1"))


def record(tx: Tx, schedule: int, instant: datetime, outcome: Outcome) -> bool:
    """Record a firing. Return False if this instant has been recorded before."""
    return bool(
        tx.run(
            "INSERT INTO firings (schedule, instant, at, outcome) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING RETURNING schedule",
            *(schedule, instant, tx.now, outcome),
        )
    )


def firings(tx: Tx, schedule: int, limit: int) -> list[Firing]:
    source = "firings WHERE schedule = ? ORDER BY instant DESC LIMIT ?"
    return tx.all(Firing, source, schedule, limit)[::-1]


def just_fired(tx: Tx, start: datetime) -> list[Schedule]:
    """One-off reminders that are over, and recent enough to be snoozed."""
    return tx.all(
        Schedule,
        "schedules WHERE kind = 'reminder' AND due IS NULL "
        "AND id IN (SELECT schedule FROM firings WHERE at >= ?) ORDER BY id DESC LIMIT 5",
        start,
    )
