"""What the owner has lately said in passing."""

from datetime import datetime, timedelta

from wakeful.core import pasted
from wakeful.core.preference import Preference
from wakeful.core.text import one_line
from wakeful.store.db.tx import Tx
from wakeful.store.tables.events import Event

_MESSAGES = 40


def within(tx: Tx, span: timedelta) -> list[tuple[datetime, str]]:
    """When they spoke and their own words, oldest first.

    Words that became a preference are left out, since they must not outlive it.
    """
    since = tx.now - span
    latest = "events WHERE kind = 'owner' AND at >= ? ORDER BY at DESC LIMIT ?"
    said = [
        (each.at, one_line(pasted.own_words(each.body), 500))
        for each in tx.all(Event, latest, since, _MESSAGES)
    ]
    stored = {each.words for each in tx.all(Preference, "preferences WHERE at >= ?", since)}
    return [(at, text) for at, text in said[::-1] if text and text not in stored]
