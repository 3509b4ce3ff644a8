"""The worker's duty of putting the mail that triage has let wait to screening, soon after it came.

Triage judges a mail by itself, but a dull one can matter in the light of a Note, an appointment or
a remark of the owner's. Screening is shown those. What it picks out wakes the thread.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.core.errors import ErrorClass, Failure
from wakeful.inbox import heeding
from wakeful.inbox.accept import as_it_came, sift_soon
from wakeful.loop.budget import OverBudget
from wakeful.loop.meter import Models
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, preferences, state
from wakeful.store.tables.events import Event
from wakeful.thread.screening import question, screen
from wakeful.thread.screening.question import READ

logger = logging.getLogger(__name__)

_FRESH = timedelta(days=1)
_LOOKED_AT = 1000  # of the newest unread items


class Sifting:
    def __init__(
        self,
        ledger: Ledger,
        settings: Callable[[], Settings],
        models: Models,
        guides: screen.Guides,
    ) -> None:
        self._ledger, self._settings, self._models, self._guides = ledger, settings, models, guides

    async def step(self, now: datetime) -> datetime | None:
        ledger, settings = self._ledger, self._settings()
        due = await ledger.read(state.SIFTING.get)
        if not due or due > now:
            return due
        if group := await ledger.write(_take, screen.is_on(settings, self._guides)):
            try:
                picked = await self._pick(group, settings)
            except (Failure, OverBudget) as error:
                logger.warning("the mail that waits is screened later: %s", error)
                await ledger.write(sift_soon)
                return now
            if picked is not None:
                await ledger.write(_settle, group, picked, settings)
        return now

    async def _pick(self, group: Sequence[Event], settings: Settings) -> list[Event] | None:
        """Those that the thread should read. If the group has any, each is asked about alone."""
        try:
            word = await question.ask(self._ledger, settings, self._models, group)
        except Failure as failure:
            if failure.kind is not ErrorClass.INVALID:
                raise
            word = READ  # The model gave no answer about these, and would give none later.
        if word != READ:
            return [] if word else None
        if len(group) == 1:
            return list(group)
        return [event for event in group if await self._pick([event], settings) != []]


def _waiting(tx: Tx) -> list[Event]:
    def is_siftable(event: Event) -> bool:
        details, signals = event.details, event.details.signals
        is_mail = event.kind == "outside" and signals.kind == "mail"
        is_passed_over = signals.own or signals.unverified or question.is_muted(event)
        is_new = not (details.screened or details.sifted) and tx.now - event.at < _FRESH
        return is_mail and is_new and not is_passed_over

    return list(filter(is_siftable, events.unread(tx, _LOOKED_AT)))


def _take(tx: Tx, is_on: bool) -> list[Event]:
    """The time is cleared first, so that a crash leaves the mail to the routine heartbeat."""
    state.SIFTING.clear(tx)
    if is_on and state.is_paused(tx):
        state.SIFTING_PAUSED.put(tx, True)
        return []
    waiting = _waiting(tx) if is_on else []
    if is_on and events.first_doubted(tx):  # It may yet be left to wait.
        sift_soon(tx)
    return question.first_group(waiting) if len(waiting) <= screen.BACKLOG else []


def _settle(tx: Tx, group: Sequence[Event], picked: Sequence[Event], settings: Settings) -> None:
    for judged in group:
        if not (event := screen.if_unchanged(tx, judged)):
            continue
        if judged in picked:
            _wake_for(tx, event, settings)
        elif screen.must_be_read(event):  # The routine heartbeat shows it, whatever was answered.
            events.set_details(tx, event.id, replace(event.details, sifted=True))
        else:
            screen.put_by(tx, event)
    if any(event.id < group[0].id for event in _waiting(tx)):  # They did not fit in this group.
        state.SIFTING.put(tx, tx.now)


def _wake_for(tx: Tx, event: Event, settings: Settings) -> None:
    reason = f"{event.reason}, {prompts.render('screening.noticed')}"
    event = replace(event, verdict="wake", reason=reason)
    events.decide(tx, event, settings.thread.wakes_per_source)
    # A mute or a quiet period is not looked for while an event waits, and the thread must see it.
    standing, came = preferences.active(tx), as_it_came(event)
    found = heeding.with_bearings(tx, standing, came, event, doubted=False, by_rule=False).details
    bearings = tuple(filter(None, map(heeding.unasked, found.preferences)))
    events.set_details(tx, event.id, replace(event.details, screened=READ, preferences=bearings))
    heeding.respect_quiet(tx, event.id)
