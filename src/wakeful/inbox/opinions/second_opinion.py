"""The worker's duty of getting a second opinion on what triage is unsure of.

That is whether a preference bears on an event, whether the event matters, and whether it
affects the owner's plans.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.preference import Bearing, Fit, Origin
from wakeful.core.text import head, one_line
from wakeful.inbox import heeding
from wakeful.inbox.accept import as_it_came
from wakeful.inbox.agenda import touching
from wakeful.inbox.opinions import background, opinion
from wakeful.inbox.opinions.opinion import Kind, Opinion
from wakeful.loop.budget import Account, OverBudget, reserved
from wakeful.loop.meter import Meter, Models
from wakeful.preferences import asking, cues, keeping, matching
from wakeful.preferences.asking import Answer
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, preferences
from wakeful.store.tables.events import Event

logger = logging.getLogger(__name__)

# After a failure the model is not asked for this long, so that a backlog does not wait on it.
_REST = timedelta(minutes=5)
_AGAINST_TRIAGE = 0.6  # An event needs this chance if triage was sure that it can wait.
_LIKELY = 0.5


class SecondOpinions:
    def __init__(self, ledger: Ledger, settings: Callable[[], Settings], models: Models) -> None:
        self._ledger, self._settings, self._models = ledger, settings, models
        self._down_until = ledger.clock.now()
        self._without_cues: set[int] = set()

    async def step(self, now: datetime) -> datetime | None:
        ledger, settings = self._ledger, self._settings()
        if not (stored := await ledger.read(events.first_doubted)):
            return await self._write_cues(settings, now) if self._without_cues else None
        event = heeding.unheeded(stored)
        is_resting = now < self._down_until <= now + _REST  # The clock may have been set back.
        is_answered = False
        if not is_resting and now < event.not_before:
            try:
                for bearing in filter(heeding.is_open, event.details.preferences):
                    event = await self._settle(event, bearing, settings)
                if _needs_opinion(event, settings):
                    event = await self._ask(event, settings)
                if event.verdict == "later" and touching.needs_asking(event):
                    event = await self._weigh(event, settings)
                is_answered = True
            except (Failure, OverBudget) as error:
                logger.warning("triage goes without a second opinion: %s", error)
                self._down_until = ledger.clock.now() + _REST
        if not is_answered:
            event = replace(event, reason=f"{event.reason} (no second opinion could be had)")
        await ledger.write(_decide, event, settings)
        return now

    def _time_left(self, event: Event) -> timedelta:
        return max(event.not_before - self._ledger.clock.now(), timedelta(seconds=1))

    def _meter(self, settings: Settings) -> Meter:
        return Meter(self._ledger, settings, self._models(settings.narrow_model))

    async def _settle(self, event: Event, bearing: Bearing, settings: Settings) -> Event:
        """Return the event with the model's answer in place of this candidate."""
        found, settled = await self._ledger.read(preferences.get, bearing.id), None
        if found and not found.removed:
            settled = await matching.settle(
                self._meter(settings),
                Account("triage", f"event:{event.id}", optional=True),
                found,
                bearing,
                heeding.subject(as_it_came(event), event, (), may_wake=True),
                heeding.shown(event),
                self._time_left(event),
            )
            if not found.cues and found.origin is not Origin.DISLIKE:
                self._without_cues.add(found.id)
        after = (settled if each == bearing else each for each in event.details.preferences)
        return _with_bearings(event, after)

    async def _weigh(self, event: Event, settings: Settings) -> Event:
        """Keep only the entries and follow-ups that the event affects, or may."""
        account, kept = Account("triage", f"event:{event.id}", optional=True), []
        text = f"{one_line(event.title)}\n{head(event.body, 400)}"
        shown = prompts.render("preferences.event", sender=one_line(event.sender, 120), text=text)
        today = f"{event.at.astimezone(settings.zone):%a %Y-%m-%d}"
        for touch in event.details.touches:
            meter, left = self._meter(settings), self._time_left(event)
            answer = await asking.yes_or_no(
                meter, account, "affects", shown, left, plan=touch.line, today=today
            )
            if answer is not Answer.NO:
                kept.append(replace(touch, state="sure") if answer is Answer.YES else touch)
        return replace(event, details=replace(event.details, touches=tuple(kept)))

    async def _write_cues(self, settings: Settings, now: datetime) -> datetime:
        """This waits for a preference's first use, so that an idle agent calls no model."""
        if found := await self._ledger.read(preferences.get, self._without_cues.pop()):
            words: tuple[str, ...] = ()
            try:
                account = Account("triage", "cues", optional=True)
                words = await cues.write(self._meter(settings), account, found)
            except (Failure, OverBudget) as error:
                logger.warning("a preference goes without cue words: %s", error)
                if not (isinstance(error, Failure) and error.kind is ErrorClass.INVALID):
                    return now
            # The topic stands in for cues that the model cannot write, so it is not asked again.
            kept = keeping.cues_from(words) or keeping.cues_from([found.topic])
            await self._ledger.write(preferences.set_cues, found.id, kept)
        return now

    async def _ask(self, event: Event, settings: Settings) -> Event:
        ledger, account = self._ledger, Account("triage", f"event:{event.id}", optional=True)
        if jev := settings.triage.jev:
            from wakeful.models.jev import chance

            score = await chance(
                jev,
                prompts.render("second_opinion.for_jev"),
                opinion.case_of(event, (), settings).shown(),
                ledger.home.root,
                ledger.clock,
                partial(reserved, ledger, settings, account),
            )
            view = f"Jev said that it {'matters' if score >= _LIKELY else 'can wait'}"
            return _judged(event, "matters" if score >= _LIKELY else "", score, view)
        if not (settings.opinion_model or event.details.foreign):
            return event
        known = await ledger.read(background.closest, event, settings)
        question = opinion.question(opinion.case_of(event, known, settings))
        question = replace(question, timeout=self._time_left(event))
        decision = await self._meter(settings).choose(question, account)
        chances = decision.probabilities or {decision.option: 1.0}
        found = Opinion.from_answer(chances, event, known)
        if any(each.holds for each in event.details.preferences):
            return _past_its_mutes(event) if found.of(Kind.WANTED) >= _LIKELY else event
        matters = found.chance >= (_AGAINST_TRIAGE if event.details.second_look else opinion.ENOUGH)
        kind = found.likeliest(matters=matters).value
        # With a bare word, the score stays the classifier's.
        score = found.chance if decision.probabilities else event.score or 0.0
        event = _judged(
            event, kind if matters else "", score, f'the triage model took it for "{kind}"'
        )
        return _without_guessed_touches(event) if settings.opinion_model and not matters else event


def _judged(event: Event, kind: str, score: float, view: str) -> Event:
    """`kind` is empty if the event can wait."""
    if event.grave and event.verdict == "wake" and not kind:
        # A small model's mistake must not bury an emergency. The thread can still keep quiet.
        return replace(event, reason=f"{event.reason}; {view}, but it reads as grave")
    verdict: Literal["wake", "later"] = "wake" if kind else "later"
    details, reason = replace(event.details, opinion=kind), f"{event.reason}; {view}"
    return replace(event, verdict=verdict, score=score, reason=reason, details=details)


def _past_its_mutes(event: Event) -> Event:
    """It reads like an exception that the owner made, and in doubt a mute lets an event wake."""
    after = (replace(b, state=Fit.MAYBE) if b.holds else b for b in event.details.preferences)
    view = "the triage model took it for an exception that you made"
    return _judged(_with_bearings(event, after), Kind.WANTED.value, 1.0, view)


def _without_guessed_touches(event: Event) -> Event:
    """The model has seen those entries beside the event, so they need no question of their own."""
    kept = tuple(each for each in event.details.touches if each.state != "maybe")
    return replace(event, details=replace(event.details, touches=kept))


def _needs_opinion(event: Event, settings: Settings) -> bool:
    plain = event.details.plain
    is_muted = any(each.holds and each.unless for each in event.details.preferences)
    if is_muted and settings.opinion_model and not settings.triage.jev:
        return True
    return not plain or (plain.doubted and not heeding.is_decided(event))


def _with_bearings(event: Event, bearings: Iterable[Bearing | None]) -> Event:
    return replace(event, details=replace(event.details, preferences=tuple(filter(None, bearings))))


def _decide(tx: Tx, judged: Event, settings: Settings) -> None:
    """Store the verdict, unless the owner or another worker has decided first."""
    if (stored := events.get(tx, judged.id)) and stored.state == "doubted":
        judged = _with_bearings(judged, map(heeding.unasked, judged.details.preferences))
        judged = touching.weighed(heeding.heeded(tx, judged))
        events.decide(tx, judged, settings.thread.wakes_per_source)
        events.set_details(tx, judged.id, judged.details)
        heeding.respect_quiet(tx, judged.id)
