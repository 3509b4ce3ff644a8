"""Finds the calendar entries and follow-ups that an event may bear on.

Shared words and addresses only pick candidates. If triage would let the event wait, one narrow
question decides about each, in the worker. With doubt or no model, the event wakes the thread.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeVar

from wakeful.config.settings import Settings
from wakeful.core.cause import PlainVerdict, Touch
from wakeful.core.event import Incoming
from wakeful.core.source import AgendaEntry
from wakeful.core.text import digest, one_line
from wakeful.followups import closing, keeping
from wakeful.people import index
from wakeful.preferences import cues
from wakeful.store.db.tx import Tx
from wakeful.store.tables import agenda, follow_ups, people, state
from wakeful.store.tables.events import NewEvent
from wakeful.store.tables.follow_ups import FollowUp

E = TypeVar("E", bound=NewEvent)

# So many waiting events of one source are put to a model in a day, and so many of one sender's.
MOST_A_DAY, MOST_FROM_ONE = 40, 6
_WEAK, _STRONG = 2, 3  # A weak match gets only half of those questions, and only for this week.
_SOON, _THIS_WEEK = timedelta(days=2), timedelta(days=7)
_READ = 5000  # characters of a body
_KEPT = 2  # candidates for one event
_LINK = re.compile(r"\w{2,10}://\S+")
_REFERENCE = re.compile(r"\b(?=[A-Z]{0,11}\d)[A-Z\d]{5,12}\b")  # such as a booking's or a flight's


@dataclass(frozen=True)
class Plan:
    """A calendar entry or a follow-up, with what an event about it might contain."""

    touch: Touch
    words: frozenset[str]
    names: frozenset[str]  # Those that name a place, a booking or a person, and so say more.
    addresses: frozenset[str]
    ahead: timedelta
    follow_up: FollowUp | None = None


def plans(tx: Tx, settings: Settings) -> list[Plan]:
    # The owner's name and the year are in many entries and in most mail.
    dull = {*cues.of_topic(settings.owner.name), str(tx.now.year), str(tx.now.year + 1)}
    nearest = {(e.title, e.place): e for e in reversed(agenda.coming(tx, settings.sources))}
    found = [
        *(_of_entry(tx, entry) for entry in nearest.values()),
        *(_of_follow_up(tx, each, settings) for each in follow_ups.still_open(tx)),
    ]
    return [replace(each, words=each.words - dull, names=each.names - dull) for each in found]


def _of_entry(tx: Tx, entry: AgendaEntry) -> Plan:
    attending = (people.get(tx, address).name for address in entry.people[:5])
    named = [
        # A first word has a capital anyway, unless it is the whole title.
        *(word for word in entry.title.split()[1:] or [entry.title] if not word.islower()),
        _LINK.sub("", entry.place),
        *_REFERENCE.findall(_LINK.sub("", entry.notes)),
    ]
    names = {*cues.of_topic(" ".join(named)), *(name for name in attending if " " in name)}
    return Plan(
        Touch("entry", entry.line),
        frozenset((*cues.of_topic(entry.title), *names)),
        frozenset(names),
        frozenset(entry.people),
        entry.starts - tx.now,
    )


def _of_follow_up(tx: Tx, each: FollowUp, settings: Settings) -> Plan:
    touch = Touch("follow_up", keeping.summary(each, settings.zone, tx.now), each.id)
    if not each.is_asked_for:  # Otherwise a stranger's mail could make their next one wake.
        return Plan(touch, frozenset(), frozenset(), frozenset(), timedelta(), each)
    names = frozenset(cues.of_topic(each.who.partition("@")[0]))
    words = names | {*cues.of_topic(each.what)}
    return Plan(touch, words, names, frozenset(each.addresses), timedelta(), each)


def with_touches(tx: Tx, known: Sequence[Plan], event: Incoming, news: E, *, doubted: bool) -> E:
    """Note beside the event what it may bear on, and what triage alone said."""
    signals = event.signals
    if not known or signals.own or signals.unverified or signals.kind == "calendar":
        return news
    if news.details.by_rule and news.verdict == "later":
        return news
    touches = tuple(_answered(tx, known, event))
    if not touches:
        scored = _scored(known, event)
        is_free = news.verdict == "wake" and not doubted  # No question will be asked.
        least = _WEAK if is_free else _least_score(tx, news)
        touches = tuple(each.touch for score, each in scored[:_KEPT] if least and score >= least)
    if not touches:
        return news
    plain = news.details.plain or PlainVerdict(
        news.verdict == "wake", news.score, news.reason, news.details.asked, doubted
    )
    return replace(news, details=replace(news.details, touches=touches, plain=plain))


def _answered(tx: Tx, known: Sequence[Plan], event: Incoming) -> Iterator[Touch]:
    if not (mail := index.mail_of(event, tx.now)):
        return
    for plan in known:
        if not (each := plan.follow_up) or not closing.may_settle(tx, each, mail, event.sender):
            continue
        # `known` was read before this batch of events, of which another may have closed it.
        if follow_ups.get(tx, each.id).closed:
            continue
        if closing.settles(tx, each, mail, event):
            yield replace(plan.touch, kind="answer", state="sure" if each.is_asked_for else "noted")
        else:  # Only a reader can tell an answer in other words from a mail about something else.
            yield replace(plan.touch, kind="awaited", state="sure")


def _scored(known: Sequence[Plan], event: Incoming) -> list[tuple[int, Plan]]:
    """The best match comes first. Each word is looked for once, however many plans have it."""
    words = {word for plan in known for word in plan.words}
    heading, body = f"{event.sender} {event.title}", event.body[:_READ]
    in_heading = {word for word in words if cues.occur([word], heading)}
    in_body = {word for word in words if cues.occur([word], body)}
    scores = [(_score(plan, event, in_heading, in_body), plan) for plan in known]
    return sorted(scores, key=lambda pair: -pair[0])


def _score(plan: Plan, event: Incoming, in_heading: set[str], in_body: set[str]) -> int:
    asked_for = plan.follow_up if plan.follow_up and plan.follow_up.is_asked_for else None
    is_in_thread = asked_for and asked_for.thread and asked_for.thread == event.stream
    score = _STRONG if is_in_thread or event.signals.address in plan.addresses else 0
    score += 2 * len(plan.words & in_heading) + len(plan.words & in_body)
    names = (plan.names & in_heading) | (plan.names & in_body)
    if any(map(_is_reference, names)):
        score += _STRONG
    elif names and plan.ahead < _SOON:
        score += 1
    return score if score >= _STRONG or plan.ahead < _THIS_WEEK else 0


def _is_reference(name: str) -> bool:
    return bool(_REFERENCE.fullmatch(name.upper()))


def _least_score(tx: Tx, news: NewEvent) -> int | None:
    """How good a match must be to earn a question, or None if today's are used up."""
    asked = _asked_today(tx, news)
    if len(asked) >= MOST_A_DAY or sum(q.sender == _sender(news) for q in asked) >= MOST_FROM_ONE:
        return None
    return _WEAK if len(asked) < MOST_A_DAY // 2 else _STRONG


def count(tx: Tx, news: NewEvent) -> None:
    """Call this once the event is stored, so that one which is seen again costs nothing."""
    if needs_asking(news):
        asked = (*_asked_today(tx, news), state.AgendaQuestion(tx.now, _sender(news)))
        state.AGENDA_QUESTIONS.of(news.source).put(tx, asked)


def _asked_today(tx: Tx, news: NewEvent) -> list[state.AgendaQuestion]:
    asked = state.AGENDA_QUESTIONS.of(news.source).get(tx)
    return [each for each in asked if abs(tx.now - each.at) < timedelta(days=1)]


def _sender(news: NewEvent) -> str:
    return digest(news.details.signals.address or news.sender)[:24]


def needs_asking(news: NewEvent) -> bool:
    plain = news.details.plain
    may_wait = plain is not None and (not plain.wake or plain.doubted) and not _is_muted(news)
    return may_wait and any(each.state == "maybe" for each in news.details.touches)


def weighed(news: E) -> E:
    """Wake for a waiting event that still has a candidate. The owner's own mute comes first."""
    touches = [each for each in news.details.touches if each.state != "noted"]
    if not touches or news.verdict == "wake" or _is_muted(news):
        return news
    what = {
        "entry": "it may affect your calendar",
        "follow_up": "it may affect a follow-up",
        "awaited": "it may answer a follow-up",
        "answer": "it answers a follow-up",
    }[touches[0].kind]
    return replace(news, verdict="wake", reason=f'{what}: "{one_line(touches[0].line, 80)}"')


def _is_muted(news: NewEvent) -> bool:
    return any(each.holds for each in news.details.preferences)
