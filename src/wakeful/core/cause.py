"""Why an event exists, and the facts that come with each cause.

An event holds a `Cause` (why it can wake the thread), a `Provenance` (on whose word) and `Details`.
Code branches on these, and never on an event's title, reason or source.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from wakeful.core.acquaintance import Acquaintance
from wakeful.core.event import Remark, Signals
from wakeful.core.job import JobState
from wakeful.core.preference import Bearing


class Cause(StrEnum):
    OWNER = "owner"  # The owner wrote a message.
    OUTSIDE = "outside"  # A source, a watch or a webhook brought something.
    JOB_END = "job_end"  # A job ended. `Details.ending` says how.
    SCHEDULE = "schedule"  # A heartbeat that the agent scheduled is due.
    ROUTINE = "routine"  # The routine heartbeat found new items in the inbox.
    CHECKLIST = "checklist"  # The routine heartbeat found items in HEARTBEAT.md.
    TIDY = "tidy"  # The thread's context has grown, and should be folded.
    LOOK_AHEAD = "look_ahead"  # A calendar's coming week has changed.
    CALENDAR_RULE = "calendar_rule"  # One of the owner's calendar rules applies to an entry.
    CARD = "card"  # The owner allowed a look-up by tapping its card.


@dataclass(frozen=True)
class JobEnding:
    state: JobState
    reason: str = ""  # The job's code for why it ended, such as "rejected".
    applied: bool = False  # It ended by applying approved changes.


@dataclass(frozen=True)
class PlainVerdict:
    """What triage made of an event before the owner's preferences were applied."""

    wake: bool
    score: float | None
    reason: str
    asked: bool
    doubted: bool  # It is worth a second opinion, unless a preference decides.


@dataclass(frozen=True)
class Touch:
    """A calendar entry or a follow-up that an event bears on, or may."""

    # The last two are a follow-up that waits for the event's sender, and one that it closes.
    kind: Literal["entry", "follow_up", "awaited", "answer"]
    line: str
    id: int = 0  # of the follow-up
    # Only words match; or it is known to bear on it; or that is known, but is no reason to wake.
    state: Literal["maybe", "sure", "noted"] = "maybe"


@dataclass(frozen=True)
class Score:
    score: float
    reason: str


@dataclass(frozen=True)
class Details:
    """Every field has a default, because retention empties the details of large, old events."""

    asked: bool = False  # The owner asked to hear of it, by a rule, preference or checklist.
    told: int | None = None  # The latest message that reported this event.

    # Cause.OWNER
    channel: str = ""  # Where the owner wrote. It is empty for the terminal and the console.
    files: tuple[str, ...] = ()  # What came with the message, as paths from the home.
    delayed: bool = False  # The owner has been told that its answer is slow to come.
    stopped: bool = False  # The owner said /stop before it was answered.
    resent: bool = False  # They have sent it again since.

    # Cause.JOB_END
    ending: JobEnding | None = None
    objective: str = ""
    lane: str = ""

    # Cause.OUTSIDE: what came with it. See `Incoming` for the first five.
    stream: str = ""
    me: str = ""
    context: tuple[Remark, ...] = ()
    signals: Signals = field(default_factory=Signals)
    extras: Mapping[str, object] = field(default_factory=dict)
    masked: bool = False  # A one-time code or a sign-in link in it has been masked.
    page_watch: int | None = None  # The page watch that saw this change.

    # Cause.OUTSIDE: what triage made of it.
    known: Acquaintance | None = None  # How the owner knew its sender when it came.
    foreign: bool = False  # The classifier could not read its language.
    asks: bool = False  # It asks something of the owner.
    preferences: tuple[Bearing, ...] = ()  # Those that bear on it, or may.
    touches: tuple[Touch, ...] = ()
    plain: PlainVerdict | None = None  # It is set if either of those two has anything.
    by_rule: bool = False  # One of the owner's triage rules gave the verdict.
    note: str = ""  # The Note that it woke the thread for, though triage would have let it wait.
    second_look: bool = False  # Triage was sure that it can wait, but a model is to read it.
    unflagged: Score | None = None  # Its score if its sender had not marked it as urgent.
    opinion: str = ""  # The kind of message that a second opinion took it for, if it matters.
    screened: str = ""  # What screening took it for. See thread/screening/.
    sifted: bool = False  # It was put to screening soon after triage had let it wait.
    # The state of the conversation when it was judged, which a correction must be learnt from.
    past: Mapping[str, object] | None = None
