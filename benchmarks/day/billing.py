"""What Anthropic and OpenAI charge for a request, by their published rules of December 2026.

Both cache a prompt only up to a breakpoint, and a later request reads it only if it starts with
exactly the same blocks. A read renews the entry. Nothing is evicted early here, though it can be.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

FIVE_MINUTES, HALF_AN_HOUR, AN_HOUR = (timedelta(minutes=each) for each in (5, 30, 60))
HALF_A_DAY = timedelta(hours=12)
_BREAKPOINTS = 4


class Rejected(Exception):
    """The provider would answer 400."""


@dataclass(frozen=True)
class Terms:
    """Prices are in dollars for a million tokens."""

    input: float
    output: float
    read: float
    shortest: int  # A shorter prefix is not cached.
    looks_back: int | None  # over so many blocks from each breakpoint, or else over all


TERMS = {
    "claude-sonnet-5-5": Terms(2, 10, 0.1, 1024, 20),
    "claude-haiku-5-5": Terms(0.1, 0.5, 0.01, 4096, 20),
    "gpt-6.1-terra": Terms(1, 5, 0.05, 1024, None),
    "gpt-6-luna": Terms(0.1, 0.5, 0.01, 1024, None),
}


@dataclass(frozen=True)
class Block:
    role: str  # tool, system, user, assistant, call or result
    text: str
    keep: timedelta | None = None  # It is a breakpoint, with this lifetime.


@dataclass(frozen=True)
class Bill:
    input: int  # the whole prompt
    read: int
    written: int
    written_for_an_hour: int  # a part of `written`
    written_for_half_a_day: int  # likewise
    output: int
    dollars: float


def tokens(text: str) -> int:
    return len(text.encode()) // 4 + 3


class Cache:
    def __init__(self) -> None:
        self._kept: dict[bytes, tuple[datetime, timedelta]] = {}  # the last use, and the lifetime

    def bill(
        self, model: str, blocks: Sequence[Block], output: int, now: datetime, key: str = ""
    ) -> Bill:
        if not (terms := TERMS.get(model)):
            raise Rejected(f"there is no model {model}")
        marks = {place: block.keep for place, block in enumerate(blocks) if block.keep}
        if len(marks) > _BREAKPOINTS:
            raise Rejected("there are more than four breakpoints")
        if list(marks.values()) != sorted(marks.values(), reverse=True):
            raise Rejected("a longer lifetime follows a shorter one")
        sizes = list(accumulate(tokens(block.text) for block in blocks))
        prefixes = _prefixes(f"{model} {key}", blocks)
        self._kept = {name: kept for name, kept in self._kept.items() if now < kept[0] + kept[1]}

        # To err high, a prefix that is to be kept for longer than before is written afresh.
        if any(
            lifetime == HALF_A_DAY and self._kept.get(prefixes[mark], (now, lifetime))[1] < lifetime
            for mark, lifetime in marks.items()
        ):
            self._kept = {name: kept for name, kept in self._kept.items() if name not in prefixes}

        read = 0
        for mark in marks:
            reach = range(mark, max(-1, mark - (terms.looks_back or len(blocks))), -1)
            if (hit := next((at for at in reach if prefixes[at] in self._kept), None)) is not None:
                self._kept[prefixes[hit]] = now, self._kept[prefixes[hit]][1]
                read = max(read, sizes[hit])
        cached = for_an_hour = for_half_a_day = read
        for mark, lifetime in marks.items():
            if sizes[mark] >= terms.shortest:
                self._kept.setdefault(prefixes[mark], (now, lifetime))
                cached = max(cached, sizes[mark])
                for_an_hour = cached if lifetime == AN_HOUR else for_an_hour
                for_half_a_day = cached if lifetime == HALF_A_DAY else for_half_a_day
        written, hour, half_day = cached - read, for_an_hour - read, for_half_a_day - read
        fresh = sizes[-1] - cached + 1.25 * (written - hour - half_day) + 2 * hour + 2.5 * half_day
        dollars = (fresh * terms.input + read * terms.read + output * terms.output) / 1e6
        return Bill(sizes[-1], read, written, hour, half_day, output, dollars)


def _prefixes(seed: str, blocks: Sequence[Block]) -> list[bytes]:
    running, found = hashlib.sha1(seed.encode()), []
    for block in blocks:
        running.update(f"\0{block.role}\0{block.text}".encode())
        found.append(running.digest())
    return found
