"""Events from outside: by triage's verdict, or by a search of both piles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, time, timedelta

from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput
from wakeful.core.passages import passage
from wakeful.core.search_words import wanted_by
from wakeful.core.times import local_instant
from wakeful.inbox import corrections
from wakeful.store.db.tx import Tx
from wakeful.store.queries import overview
from wakeful.store.queries.overview import Item
from wakeful.store.tables import event_search, events, messages, originals, undos
from wakeful.store.tables.events import Event
from wakeful.thread.itself import timeline

_PAGE = 30
_LEAD = 15  # characters before a word that was found; a phone shows few
_SHOWN = 200  # characters
_WAITING = ("doubted", "pending", "parked")


@dataclass(frozen=True)
class Listed(Item):
    """An event with its codes and links unmasked, since the console is on the owner's machine."""

    unverified: bool
    masked: list[str]  # the codes and links that no model or chat app is shown
    passage: str  # the start of its text, or the place where a search found it
    attached: int
    waits: list[str]  # why it has not woken the agent yet, in words


@dataclass(frozen=True)
class Inbox:
    verdict: str  # A search has no regard to it.
    events: list[Listed]  # the newest first
    earlier: int | None


def look(
    tx: Tx, settings: Settings, verdict: str, words: str, day: date | None, before: int | None
) -> Inbox:
    """Given a day, the list begins with the last event of that day, or else an earlier one."""
    if day and not before:
        end = local_instant(day + timedelta(days=1), time(), settings.zone)
        before = overview.last_outside_before(tx, end) + 1
    if words.strip():
        found = event_search.find(tx, words, _PAGE + 1, before or overview.LAST, ["outside"])
    else:
        found = overview.with_verdict(tx, verdict, before or overview.LAST, _PAGE + 1)
    earlier = found[_PAGE - 1] if len(found) > _PAGE else None
    return Inbox(verdict, listed(tx, settings, found[:_PAGE], words), earlier)


def listed(tx: Tx, settings: Settings, numbers: Sequence[int], words: str = "") -> list[Listed]:
    return [_listed(tx, settings, outside_event(tx, number), words) for number in numbers]


def _listed(tx: Tx, settings: Settings, event: Event, words: str) -> Listed:
    shown, masked = unmasked(tx, event)
    return Listed(
        **vars(overview.item_of(shown)),
        unverified=event.is_unverified,
        masked=masked,
        passage=passage(shown.body, wanted_by(words), before=_LEAD, size=_SHOWN),
        attached=len(originals.rest_of(tx, event.id).attached),
        waits=list(timeline.fate(tx, settings, event)) if event.state in _WAITING else [],
    )


def unmasked(tx: Tx, event: Event) -> tuple[Event, list[str]]:
    """The event in its own words, and the secrets in them."""
    if not (kept := originals.for_local_display(tx, [event.id]).get(event.id)):
        return event, []
    return replace(event, title=kept.title, body=kept.body), kept.secrets.splitlines()


def outside_event(tx: Tx, number: int) -> Event:
    """The event is named by its row's id, since two sources may give the same id."""
    if not (event := events.get(tx, number)) or event.kind != "outside":
        raise BadInput(f"there is no event {number} in the inbox.")
    return event


def correct(tx: Tx, settings: Settings, number: int, *, should_wake: bool) -> str:
    event = outside_event(tx, number)
    text, undo = corrections.correct_with_undo(tx, settings, event, should_wake=should_wake)
    # It repeats a stranger's subject, so it is kept out of the model's log.
    undos.attach(
        tx, messages.send(tx, "command", text, prompted=True, seen=True, logged=True), undo
    )
    return text
