"""The watch's duty of sending the brief, the first look and what is overdue, all with no model."""

from collections.abc import Callable
from datetime import datetime, timedelta

from wakeful.config.settings import Settings
from wakeful.config.tables.sources import Calendar, Imap, Polled
from wakeful.core.text import one_line, quote
from wakeful.core.times import earliest
from wakeful.followups import batches, closing, keeping
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import follow_ups, messages, sources, state
from wakeful.store.tables.follow_ups import FollowUp, Kind, State
from wakeful.store.tables.messages import HeldFor
from wakeful.thread.brief import brief, first_look
from wakeful.thread.speaking import lanes

# After a start or a sleep the answer may lie unread on the server, so a poll is awaited this long.
_FOR_A_POLL = timedelta(minutes=5)


class FollowUps:
    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings
        self._started = ledger.clock.now()
        self._waiting_since: datetime | None = None

    async def step(self, now: datetime) -> datetime | None:
        ledger, settings = self._ledger, self._settings()
        due, wants_brief, wants_first_look = await ledger.read(
            lambda tx: (
                _next_due(tx),
                state.BRIEF_IS_DUE.get(tx),
                first_look.is_ready(tx, settings),
            )
        )
        if wants_first_look:
            await ledger.write(first_look.send, settings)
        is_overdue = due is not None and due <= now
        if not (is_overdue or wants_brief):
            self._waiting_since = None
            return due
        self._waiting_since = min(self._waiting_since or now, now)
        patience = self._waiting_since + _FOR_A_POLL

        def is_catching_up(tx: Tx, kind: type[Polled]) -> bool:
            behind = self._behind(tx, settings, kind)
            return now < patience and any(not each.failures for each in behind)

        if await ledger.read(is_catching_up, Imap):
            return patience
        if is_overdue:
            is_mail_unread = bool(await ledger.read(self._behind, settings, Imap))
            await ledger.write(_deal_with_due, settings, is_mail_unread)
            return now
        batch = await ledger.read(batches.next_due)
        if await ledger.read(is_catching_up, Calendar) or (batch and batch <= now < patience):
            return earliest(patience, due)
        await ledger.write(brief.send, settings)
        return now

    def _behind(self, tx: Tx, settings: Settings, kind: type[Polled]) -> list[sources.Condition]:
        """The sources of this kind that have not been read lately."""
        behind = []
        for name, source in settings.sources.items():
            if isinstance(source, kind):
                last = sources.get(tx, sources.source_id(name))
                fresh = max(min(self._started, tx.now), tx.now - source.every - _FOR_A_POLL)
                if last.failures or not last.completed or last.completed < fresh:
                    behind.append(last)
        return behind


def _next_due(tx: Tx) -> datetime | None:
    found = follow_ups.still_open(tx)
    times = (each.due for each in found if not each.is_past_due)
    return earliest(*times, *map(_lapses, found))


def _lapses(each: FollowUp) -> datetime | None:
    """What nobody asked for is dropped after a month, so that the brief does not silt up."""
    return None if each.is_asked_for else max(each.at, each.due or each.at) + keeping.RECENT


def _deal_with_due(tx: Tx, settings: Settings, is_mail_unread: bool) -> None:
    for each in follow_ups.still_open(tx):
        if (lapses := _lapses(each)) and lapses <= tx.now:
            keeping.close(tx, each.id, State.DROPPED)
        elif each.due and each.due <= tx.now and not each.is_past_due:
            follow_ups.change(tx, each.id, is_past_due=True)
            _speak(tx, settings, each, is_mail_unread)


def _speak(tx: Tx, settings: Settings, each: FollowUp, is_mail_unread: bool) -> None:
    lane = lanes.name_of(next(iter(each.addresses), ""))
    if not each.is_asked_for:
        was_due_already = each.due is not None and each.due <= each.at
        if was_due_already or lanes.level(tx, settings, lane) != "act":
            return
    lead = "No answer has come." if each.kind is Kind.WAITING else "This is due."
    described = keeping.describe(keeping.with_name(tx, each), settings.zone, tx.now)
    text = f"{lead} {described}"
    if other := closing.other_mail(tx, each):
        shown = quote(one_line(f"From {other.sender}: {other.subject}", 300))
        text = f"I have seen no answer. {described}\n\nI did not take this mail for one:\n{shown}"
    elif automatic := closing.automatic_reply(tx, each):
        shown = quote(one_line(f"From {automatic.sender}: {automatic.subject}", 300))
        text += f"\n\nThis came, but it was automatic:\n{shown}"
    if is_mail_unread:
        text += "\n\nI could not read your mail just now, so I may have missed something."
    is_capped = not each.is_asked_for and lanes.has_reached_daily_cap(tx, settings)
    choices = {"Done": f"/done {each.id}", "Drop": f"/drop {each.id}"}
    if keeping.role_to_chase(settings, each):
        choices = {"Draft a reminder": f"/chase {each.id}"} | choices
    sent = messages.send(
        tx, "reminder", text, prompted=each.is_asked_for, lane=lane, choices=choices
    )
    if sent and is_capped:
        messages.withhold(tx, sent, HeldFor.DAILY_CAP)
