"""What the thread has lately heard or been spared, and how long it has slept between wakes."""

from datetime import datetime, timedelta
from itertools import pairwise

from wakeful.store.db.tx import Tx
from wakeful.store.tables.events import LEFT_TO_WAIT, Event


def heard(tx: Tx, since: datetime, limit: int) -> list[Event]:
    """The owner's messages that the thread has taken in, the newest first."""
    theirs = "events WHERE source = 'owner' AND +kind = 'owner' AND taken >= ?"
    return tx.all(Event, f"{theirs} ORDER BY taken DESC, id DESC LIMIT ?", since, limit)


def sleeps(tx: Tx, wakes: int) -> list[tuple[datetime, timedelta]]:
    """When each sleep between the latest wakes began, and how long it was. The newest is first."""
    rows = tx.run("SELECT started, ended FROM wakes ORDER BY id DESC LIMIT ?", wakes)
    read = datetime.fromisoformat
    return [
        (read(ended), read(woke) - read(ended)) for (woke, _), (_, ended) in pairwise(rows) if ended
    ]


def wake_times(tx: Tx, wakes: int) -> list[datetime]:
    """When each of the latest wakes began, the earliest first."""
    rows = tx.run("SELECT started FROM wakes ORDER BY id DESC LIMIT ?", wakes)
    return sorted(datetime.fromisoformat(started) for (started,) in rows)


def left_waiting(tx: Tx, since: datetime, limit: int) -> list[Event]:
    """The newest of the events that wait in the inbox, and that at most screening has read."""
    waiting = f"{LEFT_TO_WAIT} AND state IN ('new', 'unread', 'read') AND answered = 0"
    found = tx.all(
        Event, f"events WHERE at > ? AND {waiting} ORDER BY id DESC LIMIT ?", since, limit
    )
    return [e for e in found if e.state != "read" or e.details.screened not in ("", "read")]


def screened_out(tx: Tx, since: datetime) -> list[Event]:
    """What screening has kept from waking the thread, and nobody has passed on since."""
    held = "kind = 'outside' AND state = 'read' AND answered = 0 AND taken IS NOT NULL"
    found = tx.all(Event, f"events WHERE at >= ? AND {held} ORDER BY score DESC, id", since)
    return [event for event in found if event.details.screened not in ("", "read", "waits")]
