"""Picks the few things known of the owner that are shown beside an event, for an opinion on it.

Those that share words with the event come first. The newest remarks and the nearest appointments
fill what room is left, since a lift that stops has no word in common with a guest's wheelchair.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.core.preference import Kind, Origin, Preference
from wakeful.core.text import head, is_unspaced, one_line
from wakeful.core.words import words_of
from wakeful.store.db.tx import Tx
from wakeful.store.queries import remarks
from wakeful.store.tables import agenda, preferences, state
from wakeful.store.tables.events import NewEvent

_LINES, _TOKENS = 4, 90  # so many lines are shown, each of at most this size
_SHORTEST = 4  # letters of a word
_READ = 3000  # characters of a text
_REMARKED_FOR = timedelta(days=14)
_THIS_WEEK = timedelta(days=6)  # Within this, a weekday names one day.


@dataclass(frozen=True)
class Fact:
    kind: Literal["note", "said", "calendar"]
    text: str
    at: datetime | None = None  # when it was said, or when it starts
    preference: int | None = None
    is_a_mute: bool = False
    entry: str = ""  # the line of an appointment, as a `Touch` has it
    is_linked: bool = False  # Its words, or a record, tie it to the event.

    def line(self, now: datetime, settings: Settings) -> str:
        text = head(one_line(self.text, _READ), _TOKENS)
        if not self.at:
            return prompts.render("second_opinion.known.note", text=text)
        is_said, is_near = self.kind == "said", abs(self.at - now) < _THIS_WEEK
        day = "%A" if is_said else "%a %H:%M"
        when = self.at.astimezone(settings.zone).strftime(day if is_near else f"{day}, %d %B")
        key = "second_opinion.known.said" if is_said else "second_opinion.known.calendar"
        return prompts.render(key, when=when, text=text)


def facts(tx: Tx, settings: Settings) -> list[Fact]:
    said = (Fact("said", text, at) for at, text in remarks.within(tx, _REMARKED_FOR))
    noted = (Fact("note", text) for text in reversed(state.NOTES.get(tx)))
    wished = map(_of_preference, filter(_is_in_their_words, preferences.active(tx)))
    # One message may have become several preferences.
    by_text = {each.text: each for each in (*noted, *said, *wished)}
    return [*by_text.values(), *_appointments(tx, settings)]


def _is_in_their_words(preference: Preference) -> bool:
    is_theirs = preference.prompted and preference.origin is not Origin.DISLIKE
    return is_theirs and preference.kind is not Kind.QUIET


def _of_preference(preference: Preference) -> Fact:
    """The owner's words say more than the topic, unless they only point, as in "not these"."""
    text, is_a_mute = preference.words, preference.kind is Kind.MUTE
    if not words_of(preference.topic) & words_of(text):
        key = "second_opinion.preference.mute" if is_a_mute else "second_opinion.preference.alert"
        text = prompts.render(key, topic=preference.topic)
        if case := preference.unless:
            text = prompts.render("second_opinion.preference.unless", text=text, case=case)
    return Fact("said", text, preference.at, preference.id, is_a_mute)


def _appointments(tx: Tx, settings: Settings) -> Iterator[Fact]:
    seen = set()
    for entry in agenda.coming(tx, settings.sources):
        text = ", at ".join(filter(None, (entry.title, entry.place)))
        if text not in seen:
            seen.add(text)
            yield Fact("calendar", text, entry.starts, entry=entry.line)


def closest(tx: Tx, event: NewEvent, settings: Settings) -> list[Fact]:
    """The likeliest to bear on the event comes first."""
    words, details = words_in(event, settings), event.details
    bearing, touched = {b.id for b in details.preferences}, {t.line for t in details.touches}
    has_no_words = any(map(is_unspaced, words))  # Its script has no spaces to find them by.
    ranked = [
        (
            fact.preference in bearing or fact.entry in touched,
            shared(fact.text, words, settings),
            -abs(fact.at - tx.now) if fact.at else -_THIS_WEEK,
            fact,
        )
        for fact in facts(tx, settings)
    ]
    ranked.sort(key=lambda each: each[:3], reverse=True)
    return [
        *(Fact("note", t.line, is_linked=True) for t in details.touches if t.kind != "entry"),
        *(
            replace(fact, is_linked=bool(by_record or by_words or has_no_words))
            for by_record, by_words, _, fact in ranked
        ),
    ][:_LINES]


def shared(text: str, words: frozenset[str], settings: Settings) -> int:
    """The letters of the words in common. The shortest are mostly another language's "the"."""
    return sum(len(word) for word in words & telling(text, settings) if len(word) >= _SHORTEST)


def telling(text: str, settings: Settings) -> frozenset[str]:
    """The owner's name and a year are in many Notes and in most mail."""
    words = words_of(text[:_READ]) - words_of(settings.owner.name)
    return frozenset(word for word in words if not word.isdigit())


def words_in(news: NewEvent, settings: Settings) -> frozenset[str]:
    return telling(f"{news.sender.partition('<')[0]} {news.title} {news.body[:_READ]}", settings)
