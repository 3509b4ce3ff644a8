"""The settings that the owner may change from the chat, with one tap on a card.

None of them grants anything, names a secret or an address, or says who the owner is.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from wakeful.config import edit
from wakeful.config.home import Home
from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput
from wakeful.core.shape import FieldError, read
from wakeful.core.text import count, one_line
from wakeful.core.times import show_duration

_NUMBER = re.compile(r"\$?\s*(\d{1,3}(?:[,_ ]\d{3}){1,3}|\d{1,12})(?:[.,](\d{1,2}))?\s*([km]?)\$?")
_SHORTEST_HEARTBEAT = timedelta(minutes=5)


@dataclass(frozen=True)
class Adjustable:
    title: str
    show: Callable[[Any], str]  # puts a value other than "off" into words
    off: str = "off"
    is_number: bool = False


ADJUSTABLE = {
    "owner.quiet_hours": Adjustable(
        "Quiet hours", lambda hours: f"from {hours.start:%H:%M} to {hours.end:%H:%M}", "none"
    ),
    "owner.timezone": Adjustable("Time zone", str, "that of this computer"),
    "budget.daily_cost": Adjustable(
        "Spending", lambda cost: f"at most ${cost:,.2f} a day", "no limit", is_number=True
    ),
    "budget.daily_tokens": Adjustable(
        "Tokens", lambda tokens: f"at most {tokens:,.0f} a day", "no limit", is_number=True
    ),
    "supervision.report_at": Adjustable("Daily report", lambda clock: f"at {clock:%H:%M}"),
    "heartbeat.every": Adjustable("Routine check", lambda span: f"every {show_duration(span)}"),
    "thread.unprompted_messages": Adjustable(
        "Speaking unasked", lambda most: f"at most {count(most, 'message')} a day", is_number=True
    ),
}


@dataclass(frozen=True)
class Adjustment:
    """A new value that has been checked."""

    key: str
    value: str | float  # as the settings file would hold it
    title: str
    old: str  # in words
    new: str

    @property
    def written(self) -> str:
        return json.dumps(self.value)


def in_words(settings: Settings, key: str) -> str:
    table, name = key.split(".")
    value = getattr(getattr(settings, table), name)
    return ADJUSTABLE[key].off if value is None else ADJUSTABLE[key].show(value)


def check(settings: Settings, key: str, text: str) -> Adjustment:
    """Read the value as the settings file would. Raises BadInput for a bad key or value."""
    if not (setting := ADJUSTABLE.get(key)):
        raise BadInput(
            f'"{one_line(key)}" cannot be changed from the chat. These can: '
            f"{', '.join(ADJUSTABLE)}. A brief is a schedule, and is moved like a reminder."
        )
    table, name = key.split(".")
    value = _number(text) if setting.is_number else one_line(text)
    changed = read(Settings, {table: {name: value}})
    if (every := changed.heartbeat.every) and every < _SHORTEST_HEARTBEAT:
        raise FieldError((table, name), f"must be at least {show_duration(_SHORTEST_HEARTBEAT)}.")
    return Adjustment(key, value, setting.title, in_words(settings, key), in_words(changed, key))


def save(home: Home, adjustment: Adjustment) -> str:
    """Returns what the file had before, for `restore`."""
    before = written(home, adjustment.key)
    _write(home, adjustment.key, adjustment.value)
    return before


def written(home: Home, key: str) -> str:
    """What the file has, as JSON. That is null if it leaves the key out."""
    table, name = key.split(".")
    return json.dumps(edit.table_at(home, (table,)).get(name), default=str)


def restore(home: Home, key: str, before: str) -> None:
    _write(home, key, json.loads(before))


def _write(home: Home, key: str, value: object) -> None:
    table, name = key.split(".")
    try:
        edit.save_table(home, table, {name: value})
    except OSError as error:
        raise BadInput(f"cannot write {home.settings.name}: {error.strerror}.") from None


def _number(text: str) -> str | float:
    """Read "$2.50", "2,50", "500,000" or "2m". Other text is left for the setting to judge."""
    if not (found := _NUMBER.fullmatch(text.strip().lower())):
        return one_line(text)
    whole = re.sub(r"\D", "", found[1])
    number = round(float(f"{whole}.{found[2] or 0}") * {"": 1, "k": 1e3, "m": 1e6}[found[3]], 2)
    return int(number) if number.is_integer() else number
