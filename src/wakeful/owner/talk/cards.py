"""The owner's answer to a card. Allowing it does what the card showed, once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import assert_never

from wakeful import prompts
from wakeful.config import adjustable, memory
from wakeful.config.home import read_leniently
from wakeful.config.settings import Settings
from wakeful.core.errors import Refused
from wakeful.core.provenance import combined
from wakeful.core.spelling import spell_time
from wakeful.core.text import digest, one_line, quote
from wakeful.followups import keeping as following
from wakeful.inbox import corrections
from wakeful.owner.jobs import steering
from wakeful.owner.talk import setting_ends
from wakeful.preferences import keeping, lines
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import (
    calendar_rules,
    cards,
    events,
    follow_ups,
    jobs,
    messages,
    pages,
    schedules,
    state,
    undos,
)
from wakeful.store.tables.cards import Card, State
from wakeful.thread.schedules import timers
from wakeful.thread.speaking import reactions
from wakeful.thread.speaking.cards import follow_up


@dataclass(frozen=True)
class _Receipt:
    text: str
    undo: Sequence[undos.Step]


async def allow(ledger: Ledger, settings: Settings, number: int) -> str:
    action = (await ledger.read(_waiting, number)).action
    known = memory.Memory.parse(read_leniently(ledger.home.memory))
    edited, written, undo = "", "", list[undos.Step]()
    if isinstance(action, cards.KeepRule):
        # The file is written before the transaction. Adding a Rule twice changes nothing.
        edited, undo = lines.apply(ledger.home.memory, action, settings.thread.memory_size)
    if isinstance(action, cards.ChangeSetting):
        written = adjustable.save(ledger.home, adjustable.check(settings, action.key, action.value))

    def settle(tx: Tx) -> str:
        card = _waiting(tx, number)
        cards.move(tx, card, State.DONE)
        if isinstance(action, cards.KeepRule):
            lines.note_own(tx, action.text, known)
        done = _Receipt(edited, undo) if edited else _carry_out(tx, settings, card, written)
        if isinstance(done, str):
            return recorded(tx, done)
        text = undos.reply(tx, done.text, *done.undo)
        return f"{text}\n`/undo {undos.newest(tx)}` takes it back." if done.undo else text

    return await ledger.write(settle)


def decline(tx: Tx, number: int) -> str:
    card = _waiting(tx, number)
    cards.move(tx, card, State.DECLINED)
    asked = quote(f"{card.question}\n{one_line(card.text)}")
    return recorded(tx, f"Declined card {card.id}, so nothing was sent or changed:\n{asked}")


def _waiting(tx: Tx, number: int) -> Card:
    card = cards.get(tx, number)
    if card.state is not State.WAITING:
        raise Refused(f"card {number} has had its answer, so nothing was done.")
    if card.at <= tx.now - cards.LIFETIME:
        raise Refused(f"card {number} has expired, so nothing was done. Ask me again.")
    return card


def recorded(tx: Tx, reply: str) -> str:
    """Store the reply as a message too, so that the agent learns what the owner did."""
    messages.send(tx, "command", reply, prompted=True, seen=True)
    return reply


def _carry_out(tx: Tx, settings: Settings, card: Card, written: str) -> str | _Receipt:
    """Do the card's action, and return the reply. `written` is what a setting was before."""
    match action := card.action:
        case cards.LookUp():  # The worker makes it, since the watch loads no search engine.
            cards.move(tx, card, State.ALLOWED)
            events.add(tx, follow_up(card, prompts.render("lookups.allowed.tap")))
            return f"Allowed. I am looking up: {one_line(action.text)}"
        case cards.StartJob():
            return _start_job(tx, card, action)
        case cards.KeepChore():
            chore, text = timers.add_chore(tx, settings, action.plan)
            return _Receipt(text, [undos.EndSchedule(chore.id)])
        case cards.SteerJob():
            jobs.steer(tx, jobs.get(tx, action.job), action.text, "the main agent")
            return f"Job {action.job} has the follow-up."
        case cards.AnswerJob():
            if jobs.get(tx, action.job).detail != action.question:
                raise Refused(f"job {action.job} no longer waits for that answer.")
            return steering.answer(tx, action.job, action.text)
        case cards.CancelJob():
            steps = jobs.undo_of_cancel(tx, jobs.get(tx, action.job))
            return _Receipt(steering.cancel(tx, action.job), steps)
        case cards.ChangeSchedule():
            return _change_schedule(tx, settings, card, action)
        case cards.KeepCalendarRule():
            return _keep_calendar_rule(tx, action)
        case cards.RemoveCalendarRule():
            text = calendar_rules.remove(tx, action.number)
            return _Receipt(text, [undos.RestoreCalendarRule(action.number)])
        case cards.ChangeSetting():
            return _note_setting(tx, settings, action, written)
        case cards.CancelSchedule():
            return _cancel_schedule(tx, settings, action.number)
        case cards.ChangeFollowUp():
            return _change_follow_up(tx, settings, action)
        case cards.WatchPage():
            return _watch_page(tx, action)
        case cards.UnwatchPage():
            return _Receipt(pages.cancel(tx, action.number), [undos.ResumePageWatch(action.number)])
        case cards.KeepRule():
            raise AssertionError("`allow` writes the file and has its receipt")
        case cards.KeepPreference():
            added, steps = keeping.add(tx, action.preference)
            return _Receipt(keeping.receipt(tx, settings, added), steps)
        case cards.DropPreference():
            text = keeping.removal(keeping.remove(tx, action.number))
            return _Receipt(text, [undos.RestorePreference(action.number)])
        case cards.React():
            return _react(tx, settings, action)
        case cards.CorrectTriage():
            if not (event := events.get(tx, action.event)):
                raise Refused("that event is no longer kept.")
            text, undo = corrections.correct_with_undo(
                tx, settings, event, should_wake=action.should_wake
            )
            return _Receipt(text, [undo])
        case _:
            assert_never(action)


def _note_setting(
    tx: Tx, settings: Settings, action: cards.ChangeSetting, written: str
) -> _Receipt:
    change = adjustable.check(settings, action.key, action.value)
    caps = state.RAISED_CAPS.get(tx) if change.key.startswith("budget.") else None
    if caps:
        state.RAISED_CAPS.clear(tx)  # What /budget set for today would override the new cap.
    old, earlier = f"{change.title}: {change.old}.", state.setting_end(tx, change.key)
    text, end = f"Changed. {change.title}: {change.new}. Before: {change.old}.", None
    if action.until:
        until = datetime.fromisoformat(action.until)
        end = state.SettingEnd(change.key, until, digest(change.written), written, old)
        if earlier and earlier.meanwhile == digest(written):  # A trip's second stop ends at home.
            end = replace(end, afterwards=earlier.afterwards, in_words=earlier.in_words)
        text += f" It holds until {spell_time(until, tx.now, settings.zone)}."
    setting_ends.put(tx, change.key, end)
    return _Receipt(text, [undos.RestoreSetting(change.key, written, old, caps, earlier)])


def _start_job(tx: Tx, card: Card, action: cards.StartJob) -> _Receipt:
    contract = replace(action.contract, id=jobs.fresh_id(tx, action.contract.role or "job"))
    jobs.submit(
        tx, contract, "thread", depth=card.depth, lane=action.lane, provenance=card.provenance
    )
    return _Receipt(f"Started job {contract.id}.", [undos.CancelJob(contract.id)])


def _change_schedule(
    tx: Tx, settings: Settings, card: Card, action: cards.ChangeSchedule
) -> _Receipt:
    old = schedules.get(tx, action.number)
    changed = schedules.change(
        tx,
        old.id,
        text=action.text,
        due=datetime.fromisoformat(action.due),
        cron=action.cron,
        countdown=False,
        zone=settings.zone.key,
        provenance=combined([old.provenance, card.provenance]),
    )
    return _Receipt(f"Changed: {changed.describe(settings.zone, tx.now)}", [timers.undo_of(old)])


def _cancel_schedule(tx: Tx, settings: Settings, number: int) -> _Receipt:
    old = schedules.get(tx, number)
    text = timers.cancel(tx, number, settings.zone)
    return _Receipt(text, [timers.undo_of(old)] if old.due else [])


def _watch_page(tx: Tx, action: cards.WatchPage) -> _Receipt:
    known, kept = pages.same_as(tx, action.watch), pages.add(tx, action.watch)
    return _Receipt(kept.describe(), pages.undo_of(known, kept))


def _keep_calendar_rule(tx: Tx, action: cards.KeepCalendarRule) -> _Receipt:
    known, rule = calendar_rules.active(tx), calendar_rules.add(tx, action.rule)
    return _Receipt(rule.describe(), [] if rule in known else [undos.RemoveCalendarRule(rule.id)])


def _change_follow_up(tx: Tx, settings: Settings, action: cards.ChangeFollowUp) -> _Receipt:
    old = follow_ups.get(tx, action.number)
    due = datetime.fromisoformat(action.due) if action.due else old.due
    new = following.alter(tx, old, follow_ups.State(action.state), due)
    return _Receipt(following.describe(new, settings.zone, tx.now), [following.undo_of(old)])


def _react(tx: Tx, settings: Settings, action: cards.React) -> str:
    if not (told := messages.get(tx, action.number)):
        raise Refused("that message is no longer kept.")
    return reactions.react_by_hand(tx, settings, told, action)
