"""Applies the owner's preferences to what triage made of an event."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

from wakeful import prompts
from wakeful.core.cause import PlainVerdict
from wakeful.core.event import Incoming
from wakeful.core.preference import Bearing, Fit, Kind, Preference
from wakeful.core.text import head, one_line
from wakeful.inbox.triage import classifier, mutes
from wakeful.inbox.triage.people import address_of
from wakeful.preferences import matching
from wakeful.preferences.matching import Subject
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, preferences, state
from wakeful.store.tables.events import Event, NewEvent

E = TypeVar("E", bound=NewEvent)

# A model is asked about at most this many events a day that have none of the cue words.
MOST_GUESSES = 100
_SEARCHED = 100_000  # characters of a body


def subject(
    event: Incoming, news: NewEvent, standing: Sequence[Preference], *, may_wake: bool
) -> Subject:
    is_known = not event.signals.unverified
    sender = f"{event.stream} {event.sender}" if is_known else ""
    unnamed = (each for each in standing if each.kind is Kind.MUTE and not each.senders)
    # A thread's stream is its room, a slash and the thread's id.
    room = event.stream.partition("/")[0].removeprefix("#").casefold()
    return Subject(
        event.source,
        address_of(event).casefold() if is_known else "",
        f"{sender} {event.title} {event.body[:_SEARCHED]}",
        may_wake,
        news.urgent,
        news.grave,
        frozenset(each.id for each in unnamed if mutes.spares(each, event)),
        f"#{room}" if room and classifier.kind_of(event) == "chat" else "",
        news.details.second_look,
    )


def with_bearings(
    tx: Tx,
    standing: Sequence[Preference],
    event: Incoming,
    news: NewEvent,
    *,
    doubted: bool,
    by_rule: bool,
) -> NewEvent:
    """Note beside the event which preferences bear on it, or may, and what triage alone said."""
    if by_rule:  # A triage rule is exact, so a preference can only change when the owner hears.
        wakes = news.verdict == "wake"
        standing = [p for p in standing if p.kind is Kind.QUIET or (wakes and p.even_at_night)]
    if not standing or event.signals.own:
        return news
    guesses = [at for at in state.GUESSES.get(tx) if abs(tx.now - at) < timedelta(days=1)]
    may_wake = doubted or news.verdict == "wake"
    # The talk of a busy room would use up the day's guesses.
    is_chatter = classifier.kind_of(event) == "chat" and (news.details.second_look or not may_wake)
    may_guess = len(guesses) < MOST_GUESSES and not is_chatter
    about = subject(event, news, standing, may_wake=may_wake)
    if not (found := tuple(matching.find(standing, about, may_guess=may_guess))):
        return news
    plain = PlainVerdict(
        news.verdict == "wake", news.score, news.reason, news.details.asked, doubted
    )
    return replace(news, details=replace(news.details, preferences=found, plain=plain))


def note_guess(tx: Tx, news: NewEvent) -> None:
    if any(each.state is Fit.GUESS for each in news.details.preferences):
        state.GUESSES.put(tx, (*state.GUESSES.get(tx), tx.now)[-MOST_GUESSES:])


def is_open(bearing: Bearing) -> bool:
    return bearing.state in (Fit.MAYBE, Fit.GUESS)


def unasked(bearing: Bearing) -> Bearing | None:
    """What a guess comes to if no model could be asked: nothing, so a quiet period holds."""
    if bearing.state is not Fit.GUESS:
        return bearing
    return replace(bearing, state=Fit.ABOUT) if bearing.kind is Kind.QUIET else None


def shown(event: Event) -> str:
    """The event as a narrow question shows it."""
    stream = event.details.stream
    sender = "" if event.is_unverified else one_line(event.sender, 120)
    where = f"{event.source} {stream}" if stream.startswith("#") else event.source
    text = "\n".join(filter(None, (one_line(event.title), head(event.body, 200))))
    return prompts.render("preferences.event", sender=f"{sender} ({where})".strip(), text=text)


def is_decided(news: NewEvent) -> bool:
    """Whether a preference has decided, so that no second opinion is needed."""
    return bool(_having(news, Kind.MUTE, Fit.ABOUT, Fit.EXCEPTED)) or bool(
        _having(news, Kind.ALERT, Fit.ABOUT)
    )


def unheeded(news: E) -> E:
    """The event as triage alone judged it."""
    if not (plain := news.details.plain):
        return news
    return replace(
        news,
        verdict="wake" if plain.wake else "later",
        score=plain.score,
        reason=plain.reason,
        details=replace(news.details, asked=plain.asked),
    )


def heeded(tx: Tx, news: E) -> E:
    """Give the event the verdict that its preferences call for. In doubt, it wakes."""
    muted = _having(news, Kind.MUTE, Fit.ABOUT)
    alerts = _having(news, Kind.ALERT, Fit.ABOUT)
    if wanted := [each for each in alerts if _is_the_owners(tx, each)]:
        reason = f'you asked to hear of "{one_line(wanted[0].topic, 80)}"'
        return _woken(news, reason, asked=not muted)
    if excepted := _having(news, Kind.MUTE, Fit.EXCEPTED):
        reason = f'it is the exception that you made: "{one_line(excepted[0].unless, 80)}"'
        return _woken(news, reason, asked=not muted)
    if perhaps := _having(news, Kind.ALERT, Fit.MAYBE):
        reason = f'it may be about "{one_line(perhaps[0].topic, 80)}", which you asked to hear of'
        return news if news.verdict == "wake" else replace(news, verdict="wake", reason=reason)
    # The owner wants to hear of a mute's exception, so one that may be it wakes too.
    unclear = [each for each in _having(news, Kind.MUTE, Fit.MAYBE) if each.unless]
    if unclear and news.verdict == "later" and not muted:
        reason = f'it may be the exception that you made: "{one_line(unclear[0].unless, 80)}"'
        return replace(news, verdict="wake", reason=reason)
    if muted:
        reason = f'you asked not to hear of "{one_line(muted[0].topic, 80)}"'
        return replace(news, verdict="later", score=0.0, reason=reason)
    if alerts:
        return _woken(news, f'the agent is waiting for news of "{alerts[0].topic}"', asked=False)
    return news


def _woken(news: E, reason: str, *, asked: bool) -> E:
    # What the owner asked for passes the limits on messages, which forged mail must not.
    asked = news.details.asked or (asked and not news.details.signals.unverified)
    details = replace(news.details, asked=asked)
    return replace(news, verdict="wake", score=1.0, reason=reason, details=details)


def respect_quiet(tx: Tx, number: int) -> None:
    """Put a waking event off until the quiet period ends, unless the owner wants it even then."""
    event = events.get(tx, number)
    if not event or event.is_pressing or event.state != "pending":
        return
    wanted = (*_having(event, Kind.ALERT, Fit.ABOUT), *_having(event, Kind.MUTE, Fit.EXCEPTED))
    if not event.is_unverified and any(_is_the_owners(tx, each) for each in wanted):
        return
    passed = {each.id for each in _having(event, Kind.QUIET, Fit.EXCEPTED, Fit.MAYBE)}
    seen = {each.id for each in event.details.preferences}
    ends = [
        each.until
        for each in preferences.quiet_periods(tx)
        if each.until and each.id not in passed and (each.id in seen or each.is_for_all)
    ]
    if ends:
        preferences.put_off(tx, number, max(*ends, event.not_before))


def _having(news: NewEvent, kind: Kind, *states: Fit) -> list[Bearing]:
    return [each for each in news.details.preferences if each.kind is kind and each.state in states]


def _is_the_owners(tx: Tx, bearing: Bearing) -> bool:
    found = preferences.get(tx, bearing.id)
    return bool(found and found.prompted)
