"""Finds the preferences that bear on an event.

`find` runs in the watch, and settles what code can: senders, sources and subscriptions. It leaves
a few candidates open, and `settle` puts each to a model, in the worker.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from wakeful.core.preference import Bearing, Fit, Kind, Origin, Preference
from wakeful.core.text import terms
from wakeful.loop.budget import Account
from wakeful.loop.meter import Meter
from wakeful.preferences import asking, cues
from wakeful.preferences.asking import Answer

_CANDIDATES = 4  # At most this many preferences are put to a model for one event.
_CUED = 3000  # Cue words are looked for in this many characters.


@dataclass(frozen=True)
class Subject:
    """What matching needs to know of an event. A sender who may be forged is left out of it."""

    source: str
    address: str
    text: str
    may_wake: bool  # Triage would wake the agent for it, or is unsure.
    urgent: bool
    grave: bool
    # The mutes that may not hold it, because a person wrote it whom they do not name.
    spared_by: frozenset[int] = frozenset()
    room: str = ""  # of a chat message, as in "#random"
    is_dull: bool = False  # Triage was sure that it can wait, though a second look may differ.

    @property
    def is_pressing(self) -> bool:
        return self.urgent or self.grave


def find(standing: Sequence[Preference], event: Subject, *, may_guess: bool) -> list[Bearing]:
    """With `may_guess`, a few whose cue words miss are candidates too, after all that hit."""
    is_quiet = any(each.kind is Kind.QUIET for each in standing)
    if any(_is_awaited(each, event) for each in standing):
        event = replace(event, may_wake=True)
    settled, candidates = [], []
    for each in standing:
        if not _in_scope(each, event):
            continue
        hits = cues.occur(_cues_of(each), event.text[:_CUED])
        if state := _first_sight(each, event, hits, may_guess=may_guess, is_quiet=is_quiet):
            bearing = Bearing(each.id, each.kind, each.topic, each.unless, state)
            if state is Fit.ABOUT:
                settled.append(bearing)
            else:
                # A mute that is passed over only lets an event wake, so the others go first.
                rank = (each.kind is Kind.QUIET, hits > 0, each.kind is Kind.ALERT, hits, each.id)
                candidates.append((rank, bearing))
    candidates.sort(key=lambda pair: pair[0], reverse=True)
    return settled + [bearing for _, bearing in candidates[:_CANDIDATES]]


def _in_scope(preference: Preference, event: Subject) -> bool:
    if preference.sources and event.source.casefold() not in preference.sources:
        return False
    domain = event.address.rpartition("@")[2] if "@" in event.address else ""
    return not preference.senders or any(
        sender == event.address or f".{domain}".endswith(f".{sender}")
        for sender in preference.senders
    )


def _cues_of(preference: Preference) -> set[str]:
    # The topic of a quiet period is only its reason.
    topic = "" if preference.kind is Kind.QUIET else preference.topic
    return {*preference.cues, *cues.of_topic(f"{topic} {preference.unless}")}


def _is_awaited(preference: Preference, event: Subject) -> bool:
    """Whether it is a subscription whose words all occur. "AA 1432" matches "AA1432"."""
    is_subscription = preference.origin is Origin.SUBSCRIPTION
    return is_subscription and set(terms(preference.topic)) <= set(terms(event.text))


def _is_exact(preference: Preference, event: Subject) -> bool:
    """Whether all that is in its scope is about it. Its topic is then only a label."""
    if preference.only_topic:
        return False
    places = (event.room, *preference.sources)
    return bool(preference.senders) or preference.topic.casefold() in places


def _first_sight(
    preference: Preference, event: Subject, hits: int, *, may_guess: bool, is_quiet: bool
) -> Fit | None:
    """What code can say: that it applies, that a model should be asked, or nothing."""
    if preference.origin is Origin.SUBSCRIPTION:
        return Fit.ABOUT if _is_awaited(preference, event) else None
    if preference.kind is Kind.QUIET:
        if event.is_pressing or not event.may_wake:
            return None
        return (Fit.MAYBE if hits else Fit.GUESS) if preference.unless else Fit.ABOUT
    is_exact = _is_exact(preference, event)
    if preference.kind is Kind.MUTE:
        is_dislike = preference.origin is Origin.DISLIKE
        if not (event.may_wake or preference.unless or is_exact):
            return None
        if preference.id in event.spared_by or (is_dislike and event.is_pressing):
            return Fit.SPARED if hits or is_exact else None
        # A guess must not delay what is pressing, and there may be hundreds of dislikes.
        # An exception is something to be told of, so it is looked for as an alert's topic is.
        may_change = (event.may_wake and not event.is_dull) or bool(preference.unless)
        may_guess &= may_change and not (event.is_pressing or is_dislike)
    else:
        may_guess &= is_quiet or preference.even_at_night or event.is_dull or not event.may_wake
    if is_exact and not preference.unless and not _needs_trouble(preference, event):
        return Fit.ABOUT
    if hits or is_exact or preference.only_topic:
        return Fit.MAYBE
    return Fit.GUESS if may_guess else None


def _needs_trouble(preference: Preference, event: Subject) -> bool:
    """Whether the mute must name the event's trouble.

    To mute an airline stops its offers, however urgent it calls them, but not a cancelled flight.
    """
    is_pressing = event.grave or (event.urgent and not preference.senders)
    return preference.kind is Kind.MUTE and is_pressing


async def settle(
    meter: Meter,
    account: Account,
    preference: Preference,
    bearing: Bearing,
    event: Subject,
    shown: str,
    timeout: timedelta,
) -> Bearing | None:
    """Ask a model about one candidate. Returns None if it does not bear on the event after all."""

    async def ask(name: str) -> Answer:
        fields = {"topic": preference.topic, "unless": preference.unless}
        return await asking.yes_or_no(meter, account, name, shown, timeout, **fields)

    if preference.kind is not Kind.QUIET and not _is_exact(preference, event):
        about = await ask("like" if preference.origin is Origin.DISLIKE else "about")
        if about is Answer.NO or (about is Answer.UNSURE and bearing.state is Fit.GUESS):
            return None
        if about is Answer.UNSURE:
            return bearing
    if preference.unless and (met := await ask("exception")) is not Answer.NO:
        return replace(bearing, state=Fit.EXCEPTED if met is Answer.YES else Fit.MAYBE)
    if _needs_trouble(preference, event) and await ask("trouble") is not Answer.YES:
        return replace(bearing, state=Fit.SPARED)
    return replace(bearing, state=Fit.ABOUT)
