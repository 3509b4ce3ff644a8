"""Undo: takes back what a receipt reported, wholly and once."""

from typing import assert_never

from wakeful.config import adjustable
from wakeful.config.settings import Settings
from wakeful.core.errors import Refused
from wakeful.core.preference import Origin
from wakeful.followups import keeping as follow_ups
from wakeful.inbox import corrections
from wakeful.owner.jobs import reversal, steering
from wakeful.owner.talk import setting_ends
from wakeful.owner.talk.cards import recorded
from wakeful.preferences import keeping, lines, rules
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import (
    calendar_rules,
    jobs,
    pages,
    preferences,
    records,
    state,
    undos,
)
from wakeful.store.tables.undos import Step
from wakeful.thread.schedules import timers
from wakeful.thread.speaking import reactions


async def undo(ledger: Ledger, settings: Settings, message: int | None = None) -> str:
    """Undo the receipt with this number, or the latest. The agent is told of it too."""
    message, steps = await ledger.read(_open, message)
    # A step that does I/O goes here, before the transaction, and must be harmless to repeat.
    reversed_changes: list[str] = []
    for step in steps:
        if isinstance(step, undos.ReverseChanges):
            reversed_changes += await reversal.reverse(ledger, settings, step.job)
        if isinstance(step, undos.RemoveLine | undos.RestoreLine):
            lines.take_back(ledger.home.memory, step, settings.thread.memory_size)
            await rules.catch_up(ledger)
        if isinstance(step, undos.RestoreSetting):
            adjustable.restore(ledger.home, step.key, step.written)

    def settle(tx: Tx) -> str:
        _open(tx, message)  # Another window may have been quicker.
        undos.use_up(tx, message)
        said = filter(None, [_take(tx, settings, step) for step in steps])
        return recorded(tx, " ".join(["Undone.", *reversed_changes, *said]))

    return await ledger.write(settle)


def _open(tx: Tx, message: int | None) -> tuple[int, list[Step]]:
    number = undos.newest(tx) if message is None else message
    if number is None:
        raise Refused("there is nothing to undo.")
    if not (steps := undos.steps_of(tx, number)):
        raise Refused(f"message {number} has nothing to undo, or has been undone already.")
    return number, steps


def _take(tx: Tx, settings: Settings, step: Step) -> str:
    """Take one step, and say what now holds. Raising Refused leaves everything as it was."""
    match step:
        case undos.ReverseChanges():
            records.add(tx, step.job, None, "undone")
            return ""
        case undos.CancelPageWatch():
            return pages.cancel(tx, step.number)
        case undos.ResumePageWatch():
            return pages.resume(tx, step.number)
        case undos.RestorePageInterval():
            return pages.retime(tx, step.number, step.seconds).describe()
        case undos.RestoreSetting():
            if step.caps and not state.RAISED_CAPS.get(tx):
                state.RAISED_CAPS.put(tx, step.caps)
            setting_ends.put(tx, step.key, step.end)
            return step.in_words
        case undos.CancelJob():
            return _cancel_job(tx, step.job)
        case undos.RestartJob():
            fresh = jobs.restart(tx, jobs.get(tx, step.job))
            return f"Job {step.job} starts afresh, as job {fresh}."
        case undos.Lapsed():
            raise Refused(f"job {step.job} has come to an end since, so its start stands.")
        case undos.RemovePreference():
            if not (found := preferences.get(tx, step.number)) or found.removed:
                return f"Preference {step.number} had gone already."
            keeping.remove(tx, step.number)
            return f'The {found.kind} "{found.topic}" no longer holds.'
        case undos.RestoreFollowUp():
            return follow_ups.restore(tx, step, settings.zone)
        case undos.EndSchedule():
            return timers.cancel(tx, step.number, settings.zone)
        case undos.RestoreSchedule():
            return timers.restore(tx, step, settings.zone)
        case undos.RemoveReaction():
            return reactions.take_back(tx, settings, step)
        case undos.RestoreTriage():
            return corrections.take_back(tx, settings, step)
        case undos.RestorePreference():
            back = keeping.restore(tx, step.number)
            if back.origin is Origin.RULE and back.words not in rules.standing(tx):
                keeping.remove(tx, back.id)
                return f"Preference {back.id} went with its Rule, so it stays removed."
            return keeping.describe(back, settings.zone, tx.now)
        case undos.RemoveLine():
            return f"No longer in MEMORY.md: {step.text}"
        case undos.RestoreLine():
            return f"Back in MEMORY.md: {step.text}"
        case undos.RemoveCalendarRule():
            return calendar_rules.remove(tx, step.number)
        case undos.RestoreCalendarRule():
            return calendar_rules.restore(tx, step.number)
        case _:
            assert_never(step)


def _cancel_job(tx: Tx, job: str) -> str:
    if jobs.has_approved_change(tx, job):
        raise Refused(
            f"job {job} has an approved change, which this cannot take back. "
            f"`/cancel {job}` stops the rest of its work."
        )
    return steering.cancel(tx, job)
