"""Sends a delivery through a channel, one part at a time.

Each part is recorded, so a crash or a refusal never repeats the parts that have arrived. A send
whose outcome is unknown is a "doubt": the part is sent again, marked as a possible repeat.
"""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta

from wakeful.channels import pairing
from wakeful.core.channel import Channel, Span, TwoWay
from wakeful.core.errors import CutOff, ErrorClass, Failure, TimedOut
from wakeful.core.retry import backoff
from wakeful.core.text import at_most, one_line, quote
from wakeful.outbox import gathering, letters
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import chats, messages, sources
from wakeful.store.tables.chats import Delivery

logger = logging.getLogger(__name__)

_FRESH = timedelta(days=1)  # Older deliveries are listed in one summary instead of being sent.
_LISTED = 40
_TOLERATED = 3  # failures in a row, before another channel is tried
_MOST_COPIES = 5  # sends of one part that may each have arrived
_FIRST, _SLOWEST = timedelta(seconds=5), timedelta(minutes=5)


async def carry(
    ledger: Ledger, delivery: Delivery, channel: Channel, reachable: Mapping[str, str]
) -> None:
    if await ledger.read(gathering.may_gather, delivery):
        if not (gathered := await ledger.write(gathering.gather, delivery)):
            return None
        delivery = gathered
    letter = await ledger.read(letters.write, delivery)
    if not letter:
        return await ledger.write(chats.put_delivery, delivery, state="expired")
    if not delivery.lasts and ledger.clock.now() > delivery.at + _FRESH:
        return await ledger.write(_sum_up_stale, delivery.channel)
    start, doubts = delivery.part, delivery.doubts
    if delivery.state == "sending":  # The process died while it was sending this part.
        start, doubts = (start + 1, 0) if doubts > 1 else (start, 2)
    if doubts and (outage := await _outage(channel)):
        return await ledger.write(_failed, replace(delivery, doubts=doubts), outage, reachable)
    encrypted = pairing.is_encrypted(ledger.home, delivery.channel)
    parts = letter.parts(delivery.key, channel, encrypted=encrypted)
    for number, part in list(enumerate(parts))[start:]:
        if doubts and part.spans:
            part = replace(part, spans=(Span(letters.AGAIN), *part.spans))
        await ledger.write(
            chats.put_delivery, delivery, state="sending", part=number, doubts=doubts
        )
        try:
            remote = await channel.send(reachable[delivery.channel], part)
        except Exception as error:
            if not isinstance(error, Failure):
                logger.error("channel %s met a bug", delivery.channel, exc_info=error)
                error = Failure(ErrorClass.BUG, f"an unexpected {type(error).__name__}")
            doubts += isinstance(error, TimedOut | CutOff)
            return await ledger.write(_failed, replace(delivery, doubts=doubts), error, reachable)
        await ledger.write(_arrived, delivery, number, remote)
        delivery, doubts = replace(delivery, failures=0), 0
    return await ledger.write(_sent, delivery, seen=isinstance(channel, TwoWay))


def _sum_up_stale(tx: Tx, channel: str) -> None:
    """After a long outage the owner gets one list of what they missed, and not a flood."""
    stale = chats.stale_deliveries(tx, channel, tx.now - _FRESH)
    missed = [message for each in stale for message in letters.messages_in(tx, each)]
    for delivery in stale:
        chats.put_delivery(tx, delivery, state="expired")
    if not missed:
        return
    # The reminders and alarms go first, since the list may be cut short.
    missed.sort(key=lambda message: not (message.urgent or message.kind == "reminder"))
    lines = at_most([one_line(message.text, 200) for message in missed], _LISTED)
    listed = quote("\n".join(f"- {line}" for line in lines))
    text = f"I could not reach you here for over a day. You missed:\n{listed}"
    chats.add_delivery(
        tx, channel, text=f"{text}\n\n`wakeful messages` has each in full.", lasts=True
    )


def abandon(tx: Tx, delivery: Delivery, reachable: Mapping[str, str]) -> None:
    """Reroute or expire a delivery whose channel was removed or is no longer paired."""
    if not _pass_on(tx, delivery, reachable):
        chats.put_delivery(tx, delivery, state="expired")


async def _outage(channel: Channel) -> Failure | None:
    """Check that the channel is reachable before a doubtful part is sent again.

    A dead connection times out just as a lost answer does, and must not count towards _MOST_COPIES.
    """
    try:
        await channel.check()
    except Failure as failure:
        return failure if failure.kind is ErrorClass.TRANSIENT else None
    except Exception:
        logger.exception("a channel's check met a bug")
    return None


def _arrived(tx: Tx, delivery: Delivery, number: int, remote: str) -> None:
    chats.note_part(tx, delivery, remote)
    chats.put_delivery(tx, delivery, state="queued", part=number + 1, doubts=0, failures=0)


def _sent(tx: Tx, delivery: Delivery, *, seen: bool) -> None:
    chats.put_delivery(tx, delivery, state="sent")
    key = chats.sending_key_of(delivery.channel)
    sources.clear(tx, key)
    sources.put(tx, key, completed=tx.now)
    if seen:
        messages.mark(tx, letters.messages_in(tx, delivery), "seen")


def _failed(tx: Tx, delivery: Delivery, failure: Failure, reachable: Mapping[str, str]) -> None:
    failures = delivery.failures + 1
    key = chats.sending_key_of(delivery.channel)
    rest = failure.retry_after or backoff(failures, _FIRST, _SLOWEST)
    doubts = delivery.doubts
    chats.put_delivery(
        tx, delivery, state="queued", failures=failures, doubts=doubts, due=tx.now + rest
    )
    hopeless = failure.kind is ErrorClass.INVALID or doubts >= _MOST_COPIES
    is_temporary = failure.kind in (ErrorClass.TRANSIENT, ErrorClass.RATE_LIMITED) and not hopeless
    in_a_row = sources.get(tx, key).failures
    tolerated = _TOLERATED * (10 if failure.kind is ErrorClass.RATE_LIMITED else 1)
    if is_temporary and failures < tolerated and not in_a_row and rest <= _SLOWEST:
        return
    problem = one_line(str(failure), 500)
    sources.put(tx, key, failures=in_a_row + 1, problem=problem)
    if not _pass_on(tx, delivery, reachable) and hopeless:
        chats.put_delivery(tx, delivery, state="dead_letter")
    if not is_temporary:
        text = f"I cannot reach you on {delivery.channel}. `wakeful messages` has all that I said."
        messages.report(tx, key, f"{text}\n{quote(problem)}", "escalation")


def _pass_on(tx: Tx, delivery: Delivery, ranked: Collection[str]) -> bool:
    """Move the delivery to a channel that has not been tried, and return whether there was one.

    A command's reply has no message row, and is not moved because it would mean nothing elsewhere.
    """
    if delivery.message is None:
        return False
    tried = chats.channels_tried(tx, delivery.message)
    if spare := next((name for name in ranked if name not in tried), None):
        chats.put_delivery(tx, delivery, state="passed_on")
        for message in letters.messages_in(tx, delivery):
            chats.add_delivery(tx, spare, message=message.id)
    return bool(spare)
