"""Screens what is about to wake the thread unprompted. With any doubt or fault, it wakes."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.config.tables.model import ModelSettings
from wakeful.core.cause import Cause
from wakeful.core.clock import race
from wakeful.core.errors import Failure
from wakeful.core.preference import Fit, Kind
from wakeful.core.text import count, tokens_in
from wakeful.loop.budget import OverBudget
from wakeful.loop.meter import Models
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.db.tx import Tx
from wakeful.store.tables import agenda, events, log
from wakeful.store.tables.events import Event
from wakeful.thread import intake
from wakeful.thread.context import entries
from wakeful.thread.screening import question
from wakeful.thread.screening.question import READ

if TYPE_CHECKING:
    from wakeful.thread.guide.guide import Guide

logger = logging.getLogger(__name__)

_REST = timedelta(minutes=5)  # After a failure, events wake unscreened for this long.
_BURST = 10  # More events than this are cheaper and quicker to read in one wake.
BACKLOG = 200  # More unread items than this are not screened.
_WHOLE = 2500  # tokens; a longer event that would wake is not judged by a part of it
# Other kinds come from a calendar, a monitor or a script, which the owner set up to be told of.
_KINDS = ("mail", "chat", "feed", "github")


Guides = Callable[[ModelSettings], "Guide | None"]


def is_on(settings: Settings, guides: Guides) -> bool:
    """A guide asks its own narrow question about each event, so it needs no screening."""
    guide = guides(settings.model)
    return settings.screens and (not guide or guide.stands_by)


@dataclass(frozen=True)
class _Case:
    events: Sequence[Event]
    heartbeat: Event | None = None  # They are in the inbox, and this would wake the thread to look.


class Screen:
    def __init__(self, ledger: Ledger, models: Models) -> None:
        self._ledger, self._models = ledger, models
        self._failed = ledger.clock.now() - _REST

    async def step(self, settings: Settings) -> bool:
        """Ask one question about what the next wake is for. Return False if it should begin."""
        ledger = self._ledger
        if abs(ledger.clock.now() - self._failed) < _REST or not await ledger.read(_next):
            return False
        if not (case := await ledger.write(_take)):
            return True
        try:
            asking = question.ask(ledger, settings, self._models, case.events)
            # The owner never waits for a screening. What was being screened then wakes.
            answer = await race(asking, ledger.until(_must_give_way))
        except LedgerError:
            raise
        except Exception as error:
            is_known = isinstance(error, Failure | OverBudget)
            logger.warning("a wake goes unscreened: %s", error, exc_info=not is_known)
            self._failed = ledger.clock.now()
            return False
        if answer and answer[0] and answer[0] != READ:
            await ledger.write(_hold, case, answer[0], settings)
        return True


def must_be_read(event: Event) -> bool:
    """Whether the records already say that this may matter, whatever a model makes of it."""
    details = event.details
    is_wanted = details.asked or event.prompted or event.tell or details.page_watch is not None
    is_awaited = details.touches or (details.known and details.known.is_answer)
    is_alerted = any(
        each.kind is Kind.ALERT or (each.unless and each.state is not Fit.ABOUT)
        for each in details.preferences
    )
    is_judged = details.opinion or details.screened == READ or event.attempts
    is_unsorted = event.kind != "outside" or event.score is None
    return bool(
        event.is_pressing or is_wanted or is_awaited or is_alerted or is_judged or is_unsorted
    )


def _may_hold(tx: Tx, event: Event) -> bool:
    if event.cause is Cause.ROUTINE:
        return not (event.details.screened or event.attempts)
    is_short = tokens_in(entries.describe(event)) <= _WHOLE
    is_of_the_kind = event.details.signals.kind in _KINDS or _is_a_bare_start(tx, event)
    return is_of_the_kind and is_short and not must_be_read(event)


def _is_a_start(event: Event) -> bool:
    return (event.details.signals.kind, event.details.signals.status) == ("calendar", "soon")


def _is_a_bare_start(tx: Tx, event: Event) -> bool:
    """Whether an appointment starts soon that has nowhere to go, nobody to meet and no notes."""
    if not (_is_a_start(event) and (starts := event.details.signals.starts)):
        return False
    alike = agenda.starting(tx, event.source, datetime.fromisoformat(starts))
    return bool(alike) and not any(each.place or each.people or each.notes for each in alike)


def _next(tx: Tx) -> Event | None:
    """The next event to screen. If one of a wake's events must be read, they all are."""
    if events.count(tx, "owed") or _must_give_way(tx):
        return None
    batch = intake.opening(events.ready(tx, owner_only=False, limit=500))
    is_small = 0 < len(batch) <= _BURST
    return batch[0] if is_small and all(_may_hold(tx, event) for event in batch) else None


def _must_give_way(tx: Tx) -> bool:
    first = events.ready(tx, owner_only=False, limit=1)
    return any(event.kind == "owner" or event.is_pressing for event in first)


def _take(tx: Tx) -> _Case | None:
    """Mark the next case as one to be read before it is asked about, so that a crash wakes."""
    if not (event := _next(tx)):
        return None
    if event.cause is not Cause.ROUTINE:
        _note(tx, [event], READ)
        return _Case([event])
    unread = events.unread(tx, BACKLOG + 1)
    fresh = [each for each in unread if not each.details.screened]
    if not fresh:
        events.mark(tx, [event], state="done")
        return None
    _note(tx, [event], READ)
    title = prompts.render("schedules.routine.inbox", items=count(len(unread), "new item"))
    tx.update("events", event.id, title=title)
    if len(unread) > BACKLOG or any(map(must_be_read, fresh)):
        _note(tx, fresh, READ)
        return None
    group = question.first_group(fresh)
    _note(tx, group, READ)
    return _Case(group, event)


def _note(tx: Tx, screened: Sequence[Event], word: str) -> None:
    for event in screened:
        events.set_details(tx, event.id, replace(event.details, screened=word))


def if_unchanged(tx: Tx, judged: Event) -> Event | None:
    """The event as it is now, unless the owner or the thread has dealt with it meanwhile."""
    event = events.get(tx, judged.id)
    if not event or event.verdict != judged.verdict:
        return None
    return event if event.state == judged.state or event.state == "unread" else None


def put_by(tx: Tx, event: Event, word: str = question.WAITS) -> None:
    """Leave the event in the inbox, as if a silent wake had read it."""
    _note(tx, [event], word)
    entry = log.append_unseen(tx, log.Kind.OUTSIDE, entries.describe(event), None)
    events.mark(tx, [event], state="read", entry=entry)


def _hold(tx: Tx, case: _Case, word: str, settings: Settings) -> None:
    for judged in case.events:
        if not (event := if_unchanged(tx, judged)):
            continue
        if case.heartbeat:
            put_by(tx, event)
            continue
        if _is_a_start(event):  # It is of no use later, so it is not left in the inbox.
            _note(tx, [event], word)
            events.mark(tx, [event], state="done", answered=True)
            continue
        why = prompts.lookup("screening.reasons")[word]
        held = replace(event, verdict="later", reason=f"{event.reason}; {why}")
        events.decide(tx, held, settings.thread.wakes_per_source)
        put_by(tx, event, word)
        # It counts as a wake of its source, so that a flood is capped.
        tx.update("events", event.id, taken=tx.now)
    if case.heartbeat:
        _note(tx, [case.heartbeat], "")  # It goes on to the next group, or ends.
