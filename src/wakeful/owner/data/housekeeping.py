"""The watch's chores: checking its own surroundings, keeping its files, and the daily report."""

import asyncio
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from wakeful.config import extras, scratch
from wakeful.config.settings import LiveSettings, Settings
from wakeful.config.tables.channels import Push
from wakeful.config.tables.operation import Upkeep
from wakeful.core.clock import Cadence
from wakeful.core.errors import Failure
from wakeful.core.spelling import spell_time
from wakeful.core.text import digest
from wakeful.core.times import local_instant, show_duration
from wakeful.owner.health import metrics
from wakeful.owner.talk import files
from wakeful.store.care import retention, set_back
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.link import Damaged
from wakeful.store.db.tx import Tx
from wakeful.store.tables import actions, jobs, messages, state
from wakeful.store.tables.actions import Action
from wakeful.supervision import disk, logs, pulse, traces
from wakeful.supervision.logs import Redactor
from wakeful.system import processes
from wakeful.system.atomic import write_atomically

_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_AT_ONCE = 500
_NOTICEABLE = timedelta(seconds=30)  # a smaller step back delays nothing for long
_NAMED = 10
_SETTINGS_EVERY = timedelta(seconds=10)
_HOURLY = timedelta(hours=1)
_INSTALL_TIMEOUT = timedelta(minutes=2)
_PUSH_MATTER = "push extra"


class Housekeeping:
    """Keeps the action log and the metrics file, trims the ledger, and checks the disk."""

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings
        self._redactor = Redactor(ledger.home, settings)
        self._cadence = Cadence()
        self._traces: str | None = ""
        self._disk: str | None = ""

    async def step(self, now: datetime) -> datetime:
        try:
            return await self._step(now)
        except Damaged as damage:
            # This import is late, to keep the channels and the health check out of an idle watch.
            from wakeful.owner.health.check import tell_of_damage

            await tell_of_damage(self._ledger.home, self._ledger.clock, damage)
            raise

    async def _step(self, now: datetime) -> datetime:
        ledger, settings = self._ledger, self._settings()
        while done := await ledger.read(actions.waiting, _AT_ONCE):
            await asyncio.to_thread(self._copy, done)
            await ledger.write(actions.clear, done)
            if len(done) < _AT_ONCE:
                break  # Chasing a busy worker's rows would cost a commit for every few.
        if self._cadence.is_due(now, _MINUTE):
            await self._check_disk()
            await self._check_traces(settings.upkeep.traces)
            if await ledger.read(_is_time_to_trim):
                today = now.astimezone(settings.zone).date()
                await asyncio.to_thread(files.drop_unsent, ledger.home, today)
                await self._trim(settings.upkeep, now)
            text = await ledger.survey(metrics.text, settings)
            await asyncio.to_thread(write_atomically, ledger.home.metrics, text, durable=False)
            self._cadence.last = now
        return self._cadence.next(now, _MINUTE)

    def _copy(self, done: Sequence[Action]) -> None:
        redact = self._redactor.current()

        def safe(value: object) -> object:
            if isinstance(value, list):
                return list(map(safe, value))
            return redact(value)[:1000] if isinstance(value, str) else value

        lines = [
            {"id": each.id, "at": each.at.isoformat(), "actor": each.actor, "action": each.kind}
            | {key: safe(value) for key, value in each.data.items() if value not in (None, "")}
            for each in done
        ]
        logs.append(self._ledger.home.action_log, list(map(json.dumps, lines)), once=True)

    async def _check_disk(self) -> None:
        if (problem := await asyncio.to_thread(disk.problem, self._ledger.home)) != self._disk:
            await self._ledger.write(messages.report, "disk", problem, "escalation")
            self._disk = problem

    async def _check_traces(self, address: str | None) -> None:
        if address != self._traces:
            problem = traces.lack() if address else None
            await self._ledger.write(messages.report, "traces", problem)
            self._traces = address

    async def _trim(self, upkeep: Upkeep, now: datetime) -> None:
        """Delete what has passed its retention time, in batches so that other writers can go on."""
        ledger = self._ledger
        for age, trim in (
            (upkeep.keep_bulk, retention.trim_events),
            (upkeep.keep_bulk, retention.trim_pictures),
            (upkeep.keep_long_texts, retention.trim_entries),
        ):
            more = True
            while age and more:
                more = await ledger.write(trim, now - age)
        age = upkeep.keep_drafts
        while age and (over := await ledger.write(retention.drop_drafts, now - age)):
            for job in over:
                await asyncio.to_thread(shutil.rmtree, ledger.home.drafts / job, True)
        await ledger.write(_finish_trimming)


def _is_time_to_trim(tx: Tx) -> bool:
    last = state.TRIMMED.get(tx) or state.BORN.get(tx)
    return not (last and last <= tx.now < last + _DAY)


def _finish_trimming(tx: Tx) -> None:
    retention.drop_loose_blobs(tx)
    state.TRIMMED.put(tx, tx.now)


def matter_of(now: datetime, settings: Settings) -> str:
    """The timer and the watch use one matter for a day, so that only the first of them sends."""
    return f"report:{now.astimezone(settings.zone):%F}"


class DailyReport:
    """Sends the daily report, when it holds something that the owner lacks.

    A service's timer sends the report every day. Without a service, this is the only way in which
    the owner hears of events that a mute held back, and of Notes written under outside influence.
    Withheld messages have a digest of their own.
    """

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings
        self._done: datetime | None = None

    async def step(self, now: datetime) -> datetime | None:
        settings = self._settings()
        if (at := settings.supervision.report_at) is None:
            return None
        today = now.astimezone(settings.zone).date()
        if now < (due := local_instant(today, at, settings.zone)):
            return due
        if self._done != due:
            await self._ledger.write(self._consider, due, settings)
            self._done = due
        return local_instant(today + timedelta(days=1), at, settings.zone)

    def _consider(self, tx: Tx, due: datetime, settings: Settings) -> None:
        last = state.REPORT_CONSIDERED.get(tx) or state.BORN.get(tx)
        if last and due <= last <= tx.now:
            return
        from wakeful.owner.health import report  # Most starts of the watch do not need it.

        state.REPORT_CONSIDERED.put(tx, tx.now)
        made = report.make(tx, self._ledger, settings, since=last)
        if made.muted or made.outside_notes:
            messages.send(tx, "notice", str(made), logged=True, matter=matter_of(tx.now, settings))


class SettingsCheck:
    """Tells the owner of a bad edit, and tells every process of a good one."""

    def __init__(self, ledger: Ledger, settings: LiveSettings) -> None:
        self._ledger, self._settings = ledger, settings
        self._seen: object = None

    async def step(self, now: datetime) -> datetime:
        current = self._settings(), self._settings.problem
        if current != self._seen:
            self._settings.keep_copy()
            await self._ledger.write(self._note)
            self._seen = current
        return now + _SETTINGS_EVERY

    def _note(self, tx: Tx) -> None:
        settings, problem = self._settings(), self._settings.problem
        state.SETTINGS.put(tx, digest(repr(settings)))
        if state.SPENDING.get(tx) != settings.spending:
            state.SPENDING.put(tx, settings.spending)
            jobs.release_budget_waits(tx)
        if state.BAD_SETTINGS.get(tx) != problem:
            state.BAD_SETTINGS.put(tx, problem)
            messages.close_matter(tx, "settings")
        text = problem and f"I am keeping my last good settings. {problem}"
        messages.report(tx, "settings", text, "escalation")


class ClockCheck:
    """Notices that the clock was set back, even if that happened while the watch was stopped."""

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings
        # The pulse is read now, before this watch's first pulse replaces the previous watch's.
        self._last_seen = pulse.read(ledger.home).last_alive

    async def step(self, now: datetime) -> None:
        if self._last_seen and self._last_seen - now > _NOTICEABLE:
            await self._ledger.write(_correct_times, self._last_seen - now, self._settings())
        self._last_seen = now


def _correct_times(tx: Tx, by: timedelta, settings: Settings) -> None:
    set_back.mend(tx, by, settings.zone)
    if not (early := set_back.came_early(tx)):
        return
    lines = [
        f"- Reminder {schedule}, for {spell_time(due, tx.now, settings.zone)}"
        for schedule, due in early[:_NAMED]
    ]
    start = (
        f"This machine's clock was set back by {show_duration(by)}. If it is right now, these "
        "reminders reached you too early. Ask me to set any of them again."
    )
    messages.send(tx, "notice", "\n".join([start, *lines]))


class LostExtras:
    """Keeps the push extra installed, because alarms go out through it.

    `uv tool upgrade` removes what wakeful installed into its own environment. Any other extra
    reports that it is missing when it is used, but a push channel cannot report through itself.
    """

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings
        self._cadence = Cadence()

    async def step(self, now: datetime) -> datetime:
        if self._cadence.is_due(now, _HOURLY):
            problem = await self._problem()
            was_told = await self._ledger.read(messages.is_open, _PUSH_MATTER)
            if problem or was_told:
                await self._ledger.write(messages.report, _PUSH_MATTER, problem, "escalation")
            self._cadence.last = now
        return self._cadence.next(now, _HOURLY)

    async def _problem(self) -> str | None:
        if not any(isinstance(each, Push) for each in self._settings().channels.values()):
            return None
        # Any other environment is the owner's to manage, and loses nothing in an upgrade.
        is_uv_tool = Path(sys.prefix, "uv-receipt.toml").exists()
        if not extras.is_installed("push") and is_uv_tool and extras.may_install():
            with suppress(Failure):  # The check below shows whether it worked.
                command = extras.command("push")
                await processes.run_or_raise(
                    command, Path("/"), extras.environment(), _INSTALL_TIMEOUT
                )
        if extras.is_installed("push"):
            return None
        return f"Alarms cannot reach you, because {extras.lack('push', 'a push channel')}"


class Sweeping:
    """Removes the private files that a killed process left in a temporary folder."""

    def __init__(self) -> None:
        self._cadence = Cadence()

    async def step(self, now: datetime) -> datetime:
        if self._cadence.is_due(now, _HOURLY):
            await asyncio.to_thread(scratch.sweep)
            self._cadence.last = now
        return self._cadence.next(now, _HOURLY)
