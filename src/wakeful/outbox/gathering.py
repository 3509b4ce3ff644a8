"""Spares a phone needless messages, by letting two kinds of delivery wait a moment for the next.

The receipts for a request go as one message with its answer. The word that an approval was taken
is left out if the job's report follows it at once.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from wakeful.store.db.tx import Tx
from wakeful.store.tables import chats, messages
from wakeful.store.tables.chats import Delivery
from wakeful.store.tables.messages import Message

_MOMENT = timedelta(seconds=15)
_TOGETHER = 5  # messages; their buttons must fit in one row


def waits_until(tx: Tx, first: Delivery, answering: Collection[str]) -> datetime | None:
    """Until when the first in a channel's line should wait. It never holds up another message."""
    until = first.at + _MOMENT
    if not (_is_untried(first) and first.at <= tx.now < until):
        return None
    behind = chats.behind(tx, first, _TOGETHER)
    if first.awaits:
        return None if behind else until
    line = [_reply_in(tx, each) for each in (first, *behind)]
    has_only_receipts = all(each and each.kind == "receipt" for each in line)
    # An answer commits with the end of its wake, a moment before the outbox gives it a delivery.
    is_more_coming = first.channel in answering or any(
        each.asked_in == first.channel for each in messages.waiting(tx)
    )
    return until if has_only_receipts and len(line) < _TOGETHER and is_more_coming else None


def may_gather(tx: Tx, first: Delivery) -> bool:
    """Whether `gather` is worth a write."""
    return _is_overtaken(tx, first) or bool(_to_join(tx, first))


def gather(tx: Tx, first: Delivery) -> Delivery | None:
    """Return the delivery to send, with those that it has taken in, or None if it is needless."""
    if _is_overtaken(tx, first):
        chats.put_delivery(tx, first, state="expired")
        return None
    others = _to_join(tx, first)
    for each in others:
        chats.put_delivery(tx, each, state="passed_on")
    joined = tuple(each.message for each in others if each.message)
    chats.put_delivery(tx, first, joined=joined)
    return replace(first, joined=joined)


def as_one(parts: Sequence[Message]) -> Message:
    """Where several have Undo, each has a number that its button repeats."""
    is_numbered = sum(bool(each.choices) for each in parts) > 1
    texts, choices = [], dict[str, str]()
    for each in parts:
        mark = f"({len(choices) + 1})" if is_numbered and each.choices else ""
        texts.append(f"{mark} {each.text}".lstrip())
        choices |= {f"{label} {mark}".rstrip(): does for label, does in each.choices.items()}
    return replace(parts[0], text="\n\n".join(texts), choices=choices)


def _is_untried(delivery: Delivery) -> bool:
    """A part that may have arrived must be sent again exactly as it was."""
    is_touched = delivery.part or delivery.doubts or delivery.failures or delivery.joined
    return delivery.state == "queued" and not is_touched


def _is_overtaken(tx: Tx, first: Delivery) -> bool:
    following = chats.behind(tx, first, 1) if first.awaits and _is_untried(first) else []
    news = (messages.get(tx, each.message or 0) for each in following)
    return any(each and each.job == first.awaits for each in news)


def _to_join(tx: Tx, first: Delivery) -> list[Delivery]:
    """The receipts that follow a receipt, and then their answer."""
    last, found = _reply_in(tx, first) if _is_untried(first) else None, []
    for each in chats.behind(tx, first, _TOGETHER - 1) if last else ():
        if not (last and last.kind == "receipt" and (last := _reply_in(tx, each))):
            break
        found.append(each)
    return found


def _reply_in(tx: Tx, delivery: Delivery) -> Message | None:
    """Its message, if that replies to the owner in this chat and brings no files of a job."""
    message = None if delivery.joined else messages.get(tx, delivery.message or 0)
    if not message or message.asked_in != delivery.channel or message.job:
        return None
    return message if message.kind in ("receipt", "answer", "message") else None
