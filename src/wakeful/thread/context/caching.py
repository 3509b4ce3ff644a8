"""What a request asks of the provider's prompt cache: for how long, and up to where.

It also decides whether to renew the cache during a sleep, which renewing.py then does.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from wakeful.config.hosts import default_name
from wakeful.core.cost import Usage
from wakeful.core.model import Assistant, Message, Model, Reply, Request, User
from wakeful.loop.meter import Meter
from wakeful.store.db.tx import Tx
from wakeful.store.queries import lately
from wakeful.store.tables import schedules, state
from wakeful.store.tables.log import Entry, Kind

SHORT_CACHE = timedelta(minutes=5)
# The hour runs from the last request, so an hourly heartbeat comes just too late for it.
_LONG_CACHE = timedelta(minutes=57)
# What a token costs to write to each cache and to read back, as multiples of the plain price.
_SHORT_WRITE, _LONG_WRITE, _READ = 1.25, 2.0, 0.1
MOST_RENEWALS = 8  # in one sleep; many more would cost as much as writing the view again
_EARLY = timedelta(minutes=3)  # A renewal is sent this long before the cache lapses.
_WAKES, _DAYS = 200, 7  # are looked at
_ALIKE = timedelta(hours=2)  # Sleeps that began so near this time of day foretell the next.
_LONG_SLEEP = timedelta(hours=2)  # A shorter one is mostly bridged by renewals.
_DAY = timedelta(days=1)


def with_lifetimes(tx: Tx, frame: Request) -> Request:
    """Ask for the longer and dearer caches where the latest sleeps say that they pay."""
    slept = lately.sleeps(tx, _WAKES)
    # Today's sleeps are left out, since changing the choice in mid-day costs a write.
    earlier = [length for began, length in slept if began.date() < tx.now.date()]
    # The half day doubles the price of a write, so it must bridge more sleeps than outlast it.
    bridged = sum(_LONG_SLEEP < length < _DAY / 2 for length in earlier)
    outlasted = sum(length >= _DAY / 2 for length in earlier)
    return replace(
        frame,
        cache_for_an_hour=_is_an_hour_cheaper(tx, slept),
        frame_for_half_a_day=bridged > outlasted + 1,
    )


def _is_an_hour_cheaper(tx: Tx, slept: Sequence[tuple[datetime, timedelta]]) -> bool:
    """Say whether the next wake is likely to come after the short cache and within the long one."""
    sleeps = [
        length
        for began, length in slept
        if length > SHORT_CACHE and (tx.now - began + _ALIKE) % _DAY <= 2 * _ALIKE
    ]
    # Two long sleeps are added, so that a new home does not pay for the hour on no evidence.
    most = 1 + (MOST_RENEWALS if state.CAN_RENEW.get(tx) else 0)
    reads = (1 + each // _LONG_CACHE for each in (*sleeps, _DAY, _DAY))
    costs = [_READ * each if each <= most else _LONG_WRITE for each in reads]
    return sum(costs) < _SHORT_WRITE * len(costs) or _is_heartbeat_near(tx)


def _is_heartbeat_near(tx: Tx) -> bool:
    coming = (each.due for each in schedules.active(tx) if each.kind == "heartbeat")
    return any(due and SHORT_CACHE < due - tx.now < _LONG_CACHE for due in coming)


def plan_renewal(
    tx: Tx, meter: Meter, asked: datetime, reply: Reply, left: int = MOST_RENEWALS
) -> None:
    """Decide whether to renew what the request with this reply has left in the cache."""
    settings = meter.settings
    main, failed = settings.model, state.RENEWAL_FAILED.get(tx)
    may_renew = settings.thread.renew_cache and not (failed and abs(tx.now - failed) < _DAY)
    # A fallback's cache is of no use once the main model is back.
    is_main = reply.model == f"{main.provider}/{main.name or default_name(main.provider)}"
    lasts = reply.cached_for if may_renew and is_main else None
    state.CAN_RENEW.put(tx, lasts is not None)
    state.RENEWAL.clear(tx)
    if not lasts or lasts <= SHORT_CACHE:
        return
    lapses = asked + lasts
    if _would_have_paid(tx, lapses, lasts, left, _write_in_reads(meter.model)):
        state.RENEWAL.put(tx, state.Renewal(lapses - _EARLY, lapses, left, settings.spending))


def _write_in_reads(model: Model) -> float:
    """For how many reads of the cache one could pay with the price of writing it."""
    read = model.price(Usage(1000, cache_read=1000))
    written = model.price(Usage(1000, cache_write=1000))
    return written / read if read and written else _SHORT_WRITE / _READ


def _would_have_paid(tx: Tx, lapses: datetime, lasts: timedelta, left: int, write: float) -> bool:
    """Whether renewing from this time of day would have saved money over the past week."""
    woke = lately.wake_times(tx, _WAKES)
    moments = (lapses - ago * _DAY for ago in range(1, _DAYS + 1))
    needed = [
        1 + (woke[bisect_left(woke, moment)] - moment) // (lasts - _EARLY)
        for moment in moments
        if woke and woke[0] <= moment <= woke[-1]
    ]

    def cost(most: int) -> float:
        return sum(n + 1 if n <= most else most + write for n in needed)

    return any(cost(most) < cost(0) for most in range(1, left + 1))


def to_be_repeated(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The longest start of a view at rest that can be sent, and that the next wake will repeat.

    A last message from the user's side will be joined with what comes next.
    """
    for kind in (User, Assistant):
        if messages and isinstance(messages[-1], kind):
            messages = messages[:-1]
    return messages


def with_history_marked(
    messages: tuple[Message, ...], shown: Sequence[Entry], wake: int
) -> tuple[Message, ...]:
    """Mark the last message that the next wake will repeat even if this one leaves no trace.

    It is the one before the last turn of an earlier wake, since a model's turn cannot be marked.
    """
    earlier = sum(entry.kind is Kind.REPLY and entry.wake != wake for entry in shown)
    if not earlier:
        return messages
    turns = [place for place, each in enumerate(messages) if isinstance(each, Assistant)]
    place = turns[earlier - 1] - 1
    last = messages[place]
    assert not isinstance(last, Assistant)
    return (*messages[:place], replace(last, ends_history=True), *messages[place + 1 :])
