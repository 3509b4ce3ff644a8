"""Keeps paid calls within the day's caps, and within the limits of their wake or run.

Each call first reserves the most that it could cost, so that calls made at the same time cannot
overspend together. When it ends, the reservation is settled at what it really cost.
"""

from bisect import bisect_left
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from wakeful.config.settings import Settings
from wakeful.core.clock import race
from wakeful.core.cost import Charge, Quote, Reservation
from wakeful.core.errors import BadInput, WakefulError
from wakeful.core.job import Limits
from wakeful.core.times import day_start
from wakeful.loop.charges import itemised, owed_after
from wakeful.loop.loop import LimitReached, reached
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, jobs, messages, runs, spend, state

BACKGROUND_SHARE = 0.8  # Background work stops here. The rest is kept for the owner's messages.
_WAIT = timedelta(seconds=30)  # How long to wait for other calls to release their reservations.
_IN_PROGRESS = timedelta(minutes=15)  # A reservation open for longer was left by a crash.


class OverBudget(WakefulError):
    def __init__(self, until: datetime, *, for_owner: bool) -> None:
        super().__init__("today's budget is spent")
        self.until, self.for_owner = until, for_owner


@dataclass(frozen=True)
class Today:
    """The spending and the caps of the current day, in the owner's time zone."""

    start: datetime
    end: datetime
    spent: spend.Total
    token_cap: float | None
    cost_cap: float | None

    def share(self, tokens: int = 0, cost: float | None = None) -> float:
        """Return the fraction of the nearer cap that would be used after this much more."""
        return max(
            (self.spent.tokens + tokens) / self.token_cap if self.token_cap else 0,
            (self.spent.cost + (cost or 0)) / self.cost_cap if self.cost_cap else 0,
        )

    def __str__(self) -> str:
        return self.spent.in_words(self.token_cap, self.cost_cap)


def today(tx: Tx, settings: Settings) -> Today:
    return _added_up(tx, settings, *_caps(tx, settings))


def _capped(tx: Tx, settings: Settings) -> Today | None:
    """Like today(), but None if there is no cap, which saves adding up the day at every call."""
    caps = _caps(tx, settings)
    return _added_up(tx, settings, *caps) if any(caps) else None


def _added_up(tx: Tx, settings: Settings, tokens: float | None, cost: float | None) -> Today:
    start, end = day_start(tx.now, settings.zone), day_start(tx.now, settings.zone, 1)
    # The end matters, because a clock that was once ahead can have left rows in the future.
    return Today(start, end, spend.between(tx, start, end), tokens, cost)


def _caps(tx: Tx, settings: Settings) -> tuple[float | None, float | None]:
    raised = state.RAISED_CAPS.get(tx)
    if raised and raised.day == day_start(tx.now, settings.zone):
        return raised.daily_tokens, raised.daily_cost
    return settings.budget.daily_tokens, settings.budget.daily_cost


def set_caps(tx: Tx, day: Today, tokens: float | None, cost: float | None) -> None:
    """Override the caps in the settings until the day ends."""
    state.RAISED_CAPS.put(tx, state.RaisedCaps(day.start, tokens, cost))


def _warn(tx: Tx, day: Today, *, spent: bool) -> None:
    """Tell the owner, once for each day and each setting of the caps."""
    text = (
        f"Today's budget is spent: {day}. Your messages are kept and will be answered tomorrow."
        if spent
        else f"Today's budget has reached its 80% mark: {day}. "
        "Background work waits until tomorrow; the rest is kept for your messages."
    )
    matter = _matter(day, spent=spent)
    # The notice is urgent because even urgent events now have to wait.
    messages.send(tx, "notice", f"{text} `/budget` raises it.", urgent=True, matter=matter)


def _matter(day: Today, *, spent: bool) -> str:
    return f"budget:{day.start:%F}:{day.token_cap}:{day.cost_cap}:{spent}"


class Shortage(StrEnum):
    LOW = "low"  # Background work waits.
    SPENT = "spent"  # The owner's messages wait too.


def shortage(tx: Tx, settings: Settings) -> Shortage | None:
    """A call is refused before the cap is quite reached, so a refusal counts as reaching it."""
    if not (day := _capped(tx, settings)):
        return None
    share = day.share() if day.share() < BACKGROUND_SHARE else _without_open_calls(tx, day).share()
    if share >= 1 or messages.is_open(tx, _matter(day, spent=True)):
        return Shortage.SPENT
    is_low = share >= BACKGROUND_SHARE or messages.is_open(tx, _matter(day, spent=False))
    return Shortage.LOW if is_low else None


@dataclass(frozen=True)
class Account:
    """What a call is booked to."""

    purpose: str  # The heading in reports, such as owner, outside, heartbeat or job.
    subject: str  # What the call is for. With "wake:N" or "job:ID", their limits apply.
    for_owner: bool = False  # The owner is waiting for it, so it may use the whole budget.
    optional: bool = False  # The work can do without this call, so the owner is not warned.


@dataclass(frozen=True)
class _Crowded:
    """The call will fit if those in progress cost less than they have reserved."""


@dataclass(frozen=True)
class Booked:
    """A reservation and its row, which a call has yet to settle."""

    row: int
    reservation: Reservation


def book_ahead(tx: Tx, settings: Settings, account: Account, quote: Quote) -> Booked | None:
    """Reserve in the caller's own write. If this gives None, `reserved` waits or says why not."""
    with suppress(LimitReached):
        found = _reserve(tx, settings, account, quote, _whole(quote))
        return found if isinstance(found, Booked) else None
    return None


@asynccontextmanager
async def reserved(
    ledger: Ledger,
    settings: Settings,
    account: Account,
    quote: Quote,
    *,
    write_follows: bool = False,
    booked: Booked | None = None,
) -> AsyncIterator[Reservation]:
    """Reserve for the call in the block. Raises OverBudget or LimitReached if it cannot fit."""
    booked = booked or await _wait_for_room(ledger, settings, account, quote)
    row, reservation = booked.row, booked.reservation
    try:
        yield reservation
    except BaseException as error:
        # If this cannot be written, the whole reservation stands, as it does after a crash.
        with suppress(LedgerError):
            await ledger.write(_settle, settings, account, row, owed_after(error, reservation))
        raise
    charges = [reservation.charge or reservation.worst]
    if write_follows:
        ledger.write_with_next(_settle, settings, account, row, charges)
    else:
        await ledger.write(_settle, settings, account, row, charges)


async def _wait_for_room(
    ledger: Ledger, settings: Settings, account: Account, quote: Quote
) -> Booked:
    def reserve(tx: Tx) -> Booked | OverBudget | _Crowded:
        found = _reserve(tx, settings, account, quote, whole)
        tx.quiet = isinstance(found, Booked)  # No other process needs to be woken for that.
        return found

    clock = ledger.clock
    # The first price loads the whole price list, which is too slow for a write transaction.
    whole = _whole(quote)
    deadline = clock.now() + _WAIT
    while True:
        heard = ledger.bell.rings
        found = await ledger.write(reserve)
        if isinstance(found, Booked):
            return found
        if isinstance(found, OverBudget):
            raise found
        if clock.now() >= deadline:
            raise OverBudget(clock.now() + _WAIT, for_owner=account.for_owner)
        await race(ledger.bell.wait(heard), clock.sleep_until(deadline))


def _whole(quote: Quote) -> Reservation:
    return Reservation(quote.max_tokens, quote.worst(quote.max_tokens))


def _reserve(
    tx: Tx, settings: Settings, account: Account, quote: Quote, whole: Reservation
) -> Booked | OverBudget | _Crowded:
    offer = _within_limits(tx, settings, account.subject, quote, whole)
    if day := _capped(tx, settings):
        most = 1 if account.for_owner else BACKGROUND_SHARE

        def fits(today: Today) -> Callable[[Charge], bool]:
            return lambda charge: today.share(charge.usage.counted, charge.cost) <= most

        lowered = _largest(quote, offer, fits(day))
        if not lowered:
            settled = _without_open_calls(tx, day)
            if _largest(quote, offer, fits(settled)):
                return _Crowded()
            if not account.optional:
                _warn(tx, settled, spent=account.for_owner)
            # Raising the error here would roll back the warning, so the caller raises it.
            return OverBudget(day.end, for_owner=account.for_owner)
        offer = lowered
    row = spend.reserve(tx, account.purpose, account.subject, offer.worst.usage, offer.worst.cost)
    return Booked(row, offer)


def _within_limits(
    tx: Tx, settings: Settings, subject: str, quote: Quote, whole: Reservation
) -> Reservation:
    found = _limits_of(tx, settings, subject)
    if not found:
        return whole
    limits, used = found
    offer = _largest(quote, whole, lambda each: used.tokens + each.usage.counted <= limits.tokens)
    if not offer:
        raise reached("tokens", limits)
    offer = _largest(quote, offer, lambda each: used.cost + (each.cost or 0) <= limits.cost)
    if not offer:
        raise reached("cost", limits)
    return offer


def _limits_of(tx: Tx, settings: Settings, subject: str) -> tuple[Limits, spend.Total] | None:
    """Return the limits of the wake or of the job's current run, and what it has used so far."""
    kind, _, name = subject.partition(":")
    if kind == "wake":
        return settings.thread.limits, spend.of(tx, subject)
    if kind == "job" and (made := runs.of(tx, name)):
        # Count from the previous run's end, since its last call can share this run's start time.
        after = made[-2].ended if len(made) > 1 else None
        return jobs.get(tx, name).contract.limits, spend.of(tx, subject, after)
    return None


def _largest(
    quote: Quote, offer: Reservation, fits: Callable[[Charge], bool]
) -> Reservation | None:
    """Shorten the offer's reply until it fits. Return None if even the shortest does not."""
    if fits(offer.worst):
        return offer
    sizes = range(quote.min_tokens, offer.max_tokens)
    fitting = bisect_left(sizes, True, key=lambda size: not fits(quote.worst(size)))
    if not fitting:
        return None
    return Reservation(sizes[fitting - 1], quote.worst(sizes[fitting - 1]))


def _without_open_calls(tx: Tx, day: Today) -> Today:
    spent = spend.between(tx, day.start, day.end, open_after=tx.now - _IN_PROGRESS)
    return replace(day, spent=spent)


def _settle(
    tx: Tx, settings: Settings, account: Account, row: int, charges: Sequence[Charge]
) -> None:
    if not charges:
        spend.refund(tx, row)
        return
    first, *others = (itemised(each, settings, tx.now) for each in charges)
    spend.settle(tx, row, first)
    for charge in others:
        spend.add(tx, account.purpose, account.subject, charge)
    day = _capped(tx, settings)
    if day and day.share() >= BACKGROUND_SHARE:
        settled = _without_open_calls(tx, day)
        if settled.share() >= BACKGROUND_SHARE:
            _warn(tx, settled, spent=False)


@asynccontextmanager
async def reserve_search(
    ledger: Ledger, settings: Settings, subject: str, quote: Quote
) -> AsyncIterator[Reservation]:
    """Reserve a search engine's fee for a wake or a job. A refusal is shown to its model."""
    owed = await ledger.read(events.having, "owed") if subject.startswith("wake:") else []
    account = Account("search", subject, any(event.tell for event in owed), optional=True)
    try:
        async with reserved(ledger, settings, account, quote) as reservation:
            yield reservation
    except (OverBudget, LimitReached):
        raise BadInput("too little of the budget is left to pay for it.") from None
