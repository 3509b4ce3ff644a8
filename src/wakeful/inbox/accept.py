"""Puts events in the inbox, each with its verdict.

One-time codes and sign-in links are masked here, before anything else reads an event. So whatever
is made from a stored event may go to a model or a chat app. See `store.originals` for the rest.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from secrets import token_hex

from wakeful.config.settings import Settings
from wakeful.core import masking
from wakeful.core.cause import Cause, Details, Score
from wakeful.core.event import Incoming
from wakeful.core.shape import plain
from wakeful.core.text import digest, one_line
from wakeful.inbox import heeding, learning, mail
from wakeful.inbox.agenda import touching
from wakeful.inbox.opinions import notes
from wakeful.inbox.triage import Triage, TriageResult
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx, sparse
from wakeful.store.tables import echoes, events, originals, preferences, sources, state
from wakeful.store.tables.events import Event, NewEvent

# A transaction takes at most this many events, so that a flood cannot hold the ledger's lock.
AT_ONCE = 200
# Other writers get this many real seconds between batches, since SQLite has no queue for its lock.
_GAP = 0.05
# After this long without a second opinion, the classifier's verdict stands.
_SECOND_OPINION = timedelta(minutes=2)
_SECOND_LOOK = timedelta(minutes=30)  # What triage was sure can wait is read last.
_WHILE_PRESSING = timedelta(seconds=30)  # A mute delays an urgent event no longer than this.
SIFT_AFTER = timedelta(minutes=15)  # Mail gathers for this long, so that it shares a question.
_built = lru_cache(2)(Triage)


@dataclass(frozen=True)
class Accepted:
    wake: int = 0
    later: int = 0
    known: int = 0


def accept(tx: Tx, items: Iterable[Incoming], source: str | None, settings: Settings) -> Accepted:
    """Judge and store the events. `source`, if given, replaces the one that an event claims."""
    counts: Counter[str] = Counter()
    triage = sorter(settings)
    corrections = state.CORRECTIONS.get(tx)
    standing = preferences.active(tx)
    plans = touching.plans(tx, settings)
    noted = notes.known(tx, settings)
    given = list(items)
    fresh = echoes.left_out(tx, given)
    counts["known"] = len(given) - len(fresh)
    for item in fresh:
        original = replace(item, source=one_line(source or item.source, 100) or "notify")
        secrets = masking.secrets_of(original)
        event = secrets.hide_event(original)
        past = sources.stream_state(tx, event.source, event.stream)
        history = learning.history_of(tx, event, settings)
        verdict = triage.judge(event, past, corrections, history=history)
        news = _news(event, original, verdict, past)
        if history.known:
            news = replace(news, details=replace(news.details, known=history.known))
        # Senders flag their own adverts as urgent, so the thread also gets the unflagged verdict.
        if event.urgent and not verdict.by_rule:
            plainly = triage.judge(replace(event, urgent=False), past, corrections, history=history)
            unflagged = Score(plainly.score, plainly.reason)
            news = replace(news, details=replace(news.details, unflagged=unflagged))
        doubted = is_worth_asking(verdict, settings)
        if doubted or not (verdict.wake or verdict.by_rule):
            news = notes.with_note(tx, noted, news, settings)
            doubted &= not news.details.note  # The thread will read it beside that Note.
            if not doubted and notes.is_worth_reading(tx, noted, news, settings):
                news, doubted = replace(news, details=replace(news.details, second_look=True)), True
        news = heeding.with_bearings(
            tx, standing, event, news, doubted=doubted, by_rule=verdict.by_rule
        )
        news = touching.with_touches(tx, plans, event, news, doubted=doubted)
        is_open = any(map(heeding.is_open, news.details.preferences)) or touching.needs_asking(news)
        doubted = is_open or (doubted and not heeding.is_decided(news))
        news = touching.weighed(heeding.heeded(tx, news))
        wait = _WHILE_PRESSING if news.urgent else _SECOND_OPINION
        if news.details.second_look and news.verdict == "later":
            wait = _SECOND_LOOK
        until = tx.now + wait if doubted else None
        allowed = settings.thread.wakes_per_source
        if number := events.add(tx, news, allowed, doubted_until=until):
            if (indexed := mail.seen(tx, event, settings)) and verdict.evidence:
                learning.note(tx, indexed.mail, verdict.evidence)
            notes.count(tx, news)
            touching.count(tx, news)
            originals.keep(tx, number, original, secrets)
            if standing:
                heeding.note_guess(tx, news)
                heeding.respect_quiet(tx, number)
            if verdict.past is not past:
                sources.keep_stream_state(tx, event.source, event.stream, verdict.past)
            may_wait = doubted or news.verdict == "later"
            if may_wait and event.signals.kind == "mail" and settings.screens:
                sift_soon(tx)
            counts[news.verdict] += 1
        else:
            counts["known"] += 1
    return Accepted(**counts)


def sift_soon(tx: Tx) -> None:
    """Have screening look at the mail that is then waiting. See thread/screening/sifting.py."""
    due = state.SIFTING.get(tx)
    if not due or due > tx.now + SIFT_AFTER:  # The clock may have been set back.
        state.SIFTING.put(tx, tx.now + SIFT_AFTER)


async def accept_many(
    ledger: Ledger, items: Sequence[Incoming], source: str | None, settings: Settings
) -> Accepted:
    counts: Counter[str] = Counter()
    for first in range(0, len(items), AT_ONCE):
        if first:
            await asyncio.sleep(_GAP)
        some = await ledger.write(accept, items[first : first + AT_ONCE], source, settings)
        counts.update(vars(some))
    return Accepted(**counts)


def unjudged(event: Incoming) -> NewEvent:
    """Return the event as an agent with no triage would get it: waking, with no score or reason."""
    verdict = TriageResult(True, 0, "", urgent=event.urgent)
    return replace(_news(masking.mask_event(event), event, verdict, None), score=None)


def _news(
    event: Incoming, original: Incoming, verdict: TriageResult, past: Mapping[str, object] | None
) -> NewEvent:
    details = Details(
        stream=event.stream,
        me=event.me,
        context=event.context,
        signals=event.signals,
        extras=event.extras,
        past=past or None,
        asked=verdict.by_rule and verdict.wake,
        by_rule=verdict.by_rule,
        asks=verdict.asks,
        foreign=verdict.is_foreign,
        masked=event is not original,
    )
    return NewEvent(
        Cause.OUTSIDE,
        event.source,
        event.body,
        event.title,
        event.sender,
        key=_key(original),
        ref=event.id,
        details=details,
        verdict="wake" if verdict.wake else "later",
        reason=verdict.reason,
        score=verdict.score,
        urgent=verdict.urgent,
        grave=verdict.grave,
    )


def _key(original: Incoming) -> str:
    """Return the key that detects repeats.

    It covers the content, so a meeting that has moved is new although its id is not.
    """
    if not original.id:
        return token_hex(12)
    content = plain(replace(original, context=(), source="", extras={}))
    del content["filing"]
    content["signals"] = sparse(original.signals)
    # A mail that was stored before its sender was checked must still be known.
    content["signals"].pop("unverified", None)
    if original.signals.kind == "alert" and original.signals.starts:
        content["body"] = ""  # An alert's readings change while it keeps firing.
    return digest(json.dumps(content))


def sorter(settings: Settings) -> Triage:
    return _built(settings.triage, settings.owner.handles, settings.owner.name)


def as_it_came(event: Event) -> Incoming:
    return Incoming(
        source=event.source,
        stream=event.details.stream,
        sender=event.sender,
        title=event.title,
        body=event.body,
        context=event.details.context,
        me=event.details.me,
        signals=event.details.signals,
    )


def is_worth_asking(verdict: TriageResult, settings: Settings) -> bool:
    if settings.triage.model or settings.triage.jev or verdict.is_foreign:
        return verdict.doubtful
    return verdict.arguable and settings.opinion_model is not None
