"""What passes through channels: items, remarks and voice notes come in, and deliveries go out."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Literal

from wakeful.core.event import Remark
from wakeful.core.text import one_line
from wakeful.store.db.tx import Tx, as_key
from wakeful.store.tables import state

_REMEMBERED = timedelta(days=30)
_CONTEXT = 10  # remarks
State = Literal["queued", "sending", "sent", "passed_on", "expired", "dead_letter"]


@dataclass(frozen=True)
class VoiceNote:
    id: int
    channel: str
    path: str
    attempts: int
    due: datetime


def key_of(channel: str) -> str:
    """The key of the channel's condition and of its cursor."""
    return f"channel {channel}"


def sending_key_of(channel: str) -> str:
    return f"channel {channel} (sending)"


def is_known(tx: Tx, channel: str, item: str) -> bool:
    return bool(tx.value("SELECT 1 FROM heard WHERE id = ?", as_key(f"{channel}/{item}")))


def note(tx: Tx, channel: str, item: str) -> None:
    tx.run("DELETE FROM heard WHERE at < ?", tx.now - _REMEMBERED)
    tx.insert("heard", id=as_key(f"{channel}/{item}"), at=tx.now)


def forget(tx: Tx, channel: str, item: str) -> None:
    tx.run("DELETE FROM heard WHERE id = ?", as_key(f"{channel}/{item}"))


def remarks(tx: Tx, group: str) -> tuple[Remark, ...]:
    return state.GROUP.of(group).get(tx)


def has_groups(tx: Tx) -> bool:
    return bool(tx.value("SELECT 1 FROM marks WHERE name LIKE ? LIMIT 1", f"{state.GROUP.name} %"))


def add_remark(tx: Tx, group: str, sender: str, body: str) -> None:
    kept = (*remarks(tx, group), Remark(sender, one_line(body, 500)))
    state.GROUP.of(group).put(tx, kept[-_CONTEXT:])


def add_voice_note(tx: Tx, channel: str, path: str) -> None:
    tx.insert("voice_notes", channel=channel, path=path, due=tx.now)


def next_voice_note(tx: Tx) -> VoiceNote | None:
    return tx.one(VoiceNote, "voice_notes ORDER BY id")


def try_voice_note(tx: Tx, note: VoiceNote, again: datetime) -> bool:
    """Count an attempt before the work begins. Return False if another worker has the note."""
    sql = "UPDATE voice_notes SET attempts = ?, due = ? WHERE id = ? AND attempts = ? RETURNING id"
    return bool(tx.value(sql, note.attempts + 1, again, note.id, note.attempts))


def drop_voice_note(tx: Tx, note: VoiceNote) -> bool:
    return bool(tx.value("DELETE FROM voice_notes WHERE id = ? RETURNING id", note.id))


@dataclass(frozen=True)
class Delivery:
    id: int
    key: str
    at: datetime
    channel: str
    message: int | None
    text: str  # what to send, if `message` is None
    state: State
    part: int
    doubts: int
    failures: int
    due: datetime
    lasts: bool  # it is sent however long that takes
    joined: tuple[int, ...]  # the later messages that go as one with `message`
    awaits: str  # the job whose next message makes this one needless

    @property
    def messages(self) -> tuple[int, ...]:
        return () if self.message is None else (self.message, *self.joined)


def add_delivery(
    tx: Tx,
    channel: str,
    *,
    message: int | None = None,
    text: str = "",
    lasts: bool = False,
    awaits: str = "",
) -> None:
    what = {"channel": channel, "message": message, "text": text, "lasts": lasts, "awaits": awaits}
    tx.insert("deliveries", key=token_hex(12), at=tx.now, due=tx.now, **what)


def put_delivery(tx: Tx, delivery: Delivery, /, **columns: object) -> None:
    tx.update("deliveries", delivery.id, **columns)


def next_deliveries(tx: Tx) -> dict[str, Delivery]:
    """The oldest waiting delivery of each channel, since deliveries must go in order."""
    waiting = tx.all(Delivery, "deliveries WHERE state IN ('queued', 'sending') ORDER BY id DESC")
    return {each.channel: each for each in waiting}


def behind(tx: Tx, first: Delivery, limit: int) -> list[Delivery]:
    """The deliveries that wait behind this one, in their order."""
    waiting = "state IN ('queued', 'sending') AND channel = ? AND id > ? ORDER BY id LIMIT ?"
    return tx.all(Delivery, f"deliveries WHERE {waiting}", first.channel, first.id, limit)


def stale_deliveries(tx: Tx, channel: str, cutoff: datetime) -> list[Delivery]:
    waiting = "state IN ('queued', 'sending') AND channel = ? AND at < ? AND lasts = 0"
    return tx.all(Delivery, f"deliveries WHERE {waiting} ORDER BY id", channel, cutoff)


def channels_tried(tx: Tx, message: int) -> set[str]:
    return {row[0] for row in tx.run("SELECT channel FROM deliveries WHERE message = ?", message)}


def note_part(tx: Tx, delivery: Delivery, remote: str) -> None:
    tx.run(
        "INSERT INTO delivered_parts VALUES (?, ?, ?) "
        "ON CONFLICT (channel, remote) DO UPDATE SET delivery = excluded.delivery",
        *(delivery.channel, remote, delivery.id),
    )


def delivery_by_key(tx: Tx, channel: str, key: str) -> Delivery | None:
    return tx.one(Delivery, "deliveries WHERE channel = ? AND key = ?", channel, key)


def delivery_by_part(tx: Tx, channel: str, remote: str) -> Delivery | None:
    found = "SELECT delivery FROM delivered_parts WHERE channel = ? AND remote = ?"
    return tx.one(Delivery, f"deliveries WHERE id = ({found})", channel, remote)
