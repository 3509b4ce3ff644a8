"""Runs the day in each checkout and with each provider, and compares the bills."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.figure import Figure
from benchmarks.starting import PROJECT
from benchmarks.subject import Bench

HISTORY = 30  # days
PROVIDERS = {"anthropic": "Anthropic", "openai": "OpenAI"}
_CAUSES = (
    *("messages", "events", "heartbeats", "brief", "jobs"),
    *("screening", "folding", "renewals", "other"),
)


@dataclass(frozen=True)
class Lived:
    calls: list[dict[str, Any]]
    day_before: float  # in dollars
    told: dict[str, str | None]  # when each thing that mattered reached the owner
    failed_calls: int
    entries: int

    def total(self, key: str, cause: str | None = None) -> float:
        return float(sum(call[key] for call in self.of(cause)))

    def of(self, cause: str | None) -> list[dict[str, Any]]:
        return [call for call in self.calls if cause in (None, call["cause"])]


@dataclass(frozen=True)
class Pair:
    provider: str
    now: Lived
    before: Lived | None

    def check(self) -> None:
        """A day is no cheaper for being done badly, so that counts as a broken benchmark."""
        for name, lived in (("this version", self.now), ("the other version", self.before)):
            if lived and (untold := [what for what, when in lived.told.items() if not when]):
                raise RuntimeError(f"{name} never told the owner of {', '.join(untold)}")
            if lived and lived.failed_calls:
                raise RuntimeError(f"{name} refused {lived.failed_calls} of the script's calls")

    def longest_delay(self) -> timedelta:
        """The most by which this version told the owner something later than the other did."""
        theirs, read = (self.before or self.now).told, datetime.fromisoformat
        return max(read(str(at)) - read(str(theirs[what])) for what, at in self.now.told.items())


def live(python: Path, provider: str, history: int, folder: Path) -> Lived:
    folder.mkdir(parents=True)
    command = [str(python), "-m", "benchmarks.day.living", provider, str(history), str(folder)]
    done = subprocess.run(command, cwd=PROJECT, stdout=subprocess.PIPE, check=True)
    return Lived(**json.loads(done.stdout))


def compare(beside: Path | None, history: int, folder: Path) -> list[Pair]:
    """Nothing here is timed, so two lives run at once."""
    pythons = {"now": Path(sys.executable)} | ({"before": beside} if beside else {})
    with ThreadPoolExecutor(2) as pool:
        lives = {
            (provider, name): pool.submit(live, python, provider, history, folder / provider / name)
            for provider in PROVIDERS
            for name, python in pythons.items()
        }
    pairs = [
        Pair(title, lives[key, "now"].result(), lives[key, "before"].result() if beside else None)
        for key, title in PROVIDERS.items()
    ]
    for pair in pairs:
        pair.check()
    return pairs


def day(bench: Bench) -> Iterator[Figure]:
    """What an ordinary day costs at Anthropic's and OpenAI's prices."""
    for pair in compare(bench.beside, round(HISTORY * min(bench.scale, 1)), bench.folder):
        before = 100 * pair.before.total("dollars") if pair.before else None
        yield Figure(
            f"A day's bill with {pair.provider}",
            100 * pair.now.total("dollars"),
            "cents",
            "a third of version 0.1.0's",
            before and before / 3,
            note=f"version 0.1.0 {before:.0f} cents" if before else "no other version was run",
        )


def as_markdown(pairs: Sequence[Pair]) -> str:
    return "\n\n".join(map(_table, pairs))


def _table(pair: Pair) -> str:
    lives = {"Now": pair.now} | ({"0.1.0": pair.before} if pair.before else {})
    rows = [[pair.provider, *(f"{n}: {c}" for n in lives for c in ("calls", "tokens", "cost"))]]
    for cause in (*_CAUSES, None):
        rows.append([(cause or "all").capitalize()])
        for lived in lives.values():
            tokens = lived.total("input", cause) + lived.total("output", cause)
            cost = lived.total("dollars", cause)
            rows[-1] += [str(len(lived.of(cause))), f"{tokens:,.0f}", f"${cost:.3f}"]
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    lines = [head, "|---" * len(rows[0]) + "|", *body]
    if before := pair.before:
        share = pair.now.total("dollars") / before.total("dollars")
        earlier = ""
        if before.day_before:
            earlier = f" ({pair.now.day_before / before.day_before:.0%} on the day before)"
        minutes = pair.longest_delay() / timedelta(minutes=1)
        lines.append(
            f"\nThat is {share:.0%} of the earlier cost{earlier}. "
            f"Both told the owner all {len(before.told)} things that mattered, and this version "
            f"was at most {minutes:.0f} minutes later."
        )
    return "\n".join(lines)
