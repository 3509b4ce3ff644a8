"""Gives an event that triage would let wait a second look, in the light of what is known.

A club's bulletin is dull to triage, but not to an owner who runs in its race tomorrow. If a model
gives second opinions, it reads such an event. Otherwise, words in common with a Note wake the
thread, whose model then decides whether it matters.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from wakeful.config.settings import Settings
from wakeful.core.text import one_line
from wakeful.inbox.opinions import background
from wakeful.store.db.tx import Tx
from wakeful.store.tables import state
from wakeful.store.tables.events import NewEvent

MOST_A_DAY = 10  # wakes
MOST_READ = 150  # second opinions a day, of which half are kept for mail that shares a word
_SHARED = 2  # words


@dataclass(frozen=True)
class Known:
    """Each text with its telling words, and the newest last."""

    notes: dict[str, frozenset[str]]  # for a home with no second opinions
    facts: frozenset[str]  # the words of all that is known, for a home that has them


def known(tx: Tx, settings: Settings) -> Known:
    if settings.opinion_model and not settings.triage.jev:
        words = (background.telling(each.text, settings) for each in background.facts(tx, settings))
        return Known({}, frozenset().union(*words))
    notes = {text: background.telling(text, settings) for text in state.NOTES.get(tx)}
    return Known(notes, frozenset())


def is_worth_reading(tx: Tx, known: Known, news: NewEvent, settings: Settings) -> bool:
    signals = news.details.signals
    if signals.own or signals.unverified or signals.kind == "calendar" or not known.facts:
        return False
    read = len(_today(tx, state.SECOND_LOOKS))
    shared = background.shared(f"{news.sender} {news.title} {news.body}", known.facts, settings)
    # The talk of a busy room, a feed or a monitor would use up the day's share.
    is_addressed = signals.kind == "mail" or signals.direct
    if is_addressed and shared:
        return read < MOST_READ
    return bool(is_addressed or shared) and read < MOST_READ // 2


def with_note(tx: Tx, known: Known, news: NewEvent, settings: Settings) -> NewEvent:
    signals, notes = news.details.signals, known.notes
    if signals.own or signals.unverified or not notes:
        return news
    found = background.words_in(news, settings)
    closest = max(reversed(notes), key=lambda note: len(found & notes[note]))
    if len(found & notes[closest]) < _SHARED or len(_today(tx, state.NOTE_WAKES)) >= MOST_A_DAY:
        return news
    reason = f'it may touch what is known of you: "{one_line(closest, 80)}"'
    return replace(news, verdict="wake", reason=reason, details=replace(news.details, note=closest))


def count(tx: Tx, news: NewEvent) -> None:
    """Call this once the event is stored, so that one which is seen again costs nothing."""
    if news.details.note or news.details.second_look:
        key = state.NOTE_WAKES if news.details.note else state.SECOND_LOOKS
        key.put(tx, (*_today(tx, key), tx.now))


def _today(tx: Tx, key: state.Key[tuple[datetime, ...]]) -> list[datetime]:
    return [at for at in key.get(tx) if abs(tx.now - at) < timedelta(days=1)]
