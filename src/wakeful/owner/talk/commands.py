"""Slash commands. They work in every window, with no model and with the budget spent."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput
from wakeful.core.text import count, suggest
from wakeful.loop import budget
from wakeful.outbox import escalations
from wakeful.owner.health import status
from wakeful.owner.jobs import approvals, edits, grants, review, steering, timeline
from wakeful.owner.talk import cards, chasing, feedback, follow_ups, page_watches, preferences, undo
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import calendar_rules, jobs, messages, pages, schedules, undos
from wakeful.store.tables.follow_ups import State
from wakeful.thread import delays, endings, intake

_AMOUNT = re.compile(r"(\$)?\s*(\d[\d,_]{0,18}(?:\.\d+)?)\s*(k|m)?\s*(tokens?)?", re.IGNORECASE)

_Run = Callable[[Ledger, Settings, str], Awaitable[str]]


@dataclass(frozen=True)
class _Yes:
    """A command that grants authority. It is also told whether the owner is on another device."""

    run: Callable[[Ledger, Settings, str, bool], Awaitable[str]]


@dataclass(frozen=True)
class _Command:
    usage: str
    does: str
    run: _Run | _Yes


async def run(
    ledger: Ledger, settings: Settings, name: str, rest: str, *, remote: bool = False
) -> str:
    if not (command := COMMANDS.get(name)):
        hint = suggest(f"/{name}", [f"/{known}" for known in COMMANDS])
        raise BadInput(
            f'there is no command "/{name}", so nothing was sent. {hint} // sends a slash.'
        )
    if len(rest.split()) < len(re.findall(r"(?<![\[A-Z])[A-Z]+", command.usage)):
        raise BadInput(f"write it like /{name} {command.usage}")
    if isinstance(command.run, _Yes):
        return await command.run.run(ledger, settings, rest.strip(), remote)
    return await command.run(ledger, settings, rest.strip())


def _granting(call: _Run, *, ending: str = "") -> _Yes:
    """Mark a command as granting authority. With `ending`, it does so only if it ends that way."""

    async def guarded(ledger: Ledger, settings: Settings, rest: str, remote: bool) -> str:
        if rest.endswith(ending):
            await approvals.insist_on_the_owner(ledger, remote=remote)
        return await call(ledger, settings, rest)

    return _Yes(guarded)


def _in_ledger(call: Callable[[Tx, Settings, str], str], *, recorded: bool = False) -> _Run:
    """Run a command in one transaction. A recorded reply is logged, so that the agent sees it."""

    def whole(tx: Tx, settings: Settings, rest: str) -> str:
        reply = call(tx, settings, rest)
        return cards.recorded(tx, reply) if recorded else reply

    return lambda ledger, settings, rest: ledger.write(whole, settings, rest)


def _stop(tx: Tx, settings: Settings, rest: str) -> str:
    stopped = endings.stop(tx)
    cancelled = steering.cancel_dispatched(tx)
    if cancelled:
        return f"Stopped, and cancelled {', '.join(cancelled)}."
    return "Stopped." if stopped else "Nothing was running."


def _budget(tx: Tx, settings: Settings, rest: str) -> str:
    day = budget.today(tx, settings)
    tokens, cost = day.token_cap, day.cost_cap
    if not rest:  # The cap becomes twice what was spent or allowed, so that it always makes room.
        tokens = tokens and 2 * max(tokens, day.spent.tokens)
        cost = cost and 2 * max(cost, day.spent.cost)
    elif (found := _AMOUNT.fullmatch(rest)) and (amount := float(re.sub("[,_]", "", found[2]))):
        amount *= {"": 1, "k": 1e3, "m": 1e6}[(found[3] or "").lower()]
        if not (found[1] or found[3] or found[4]) and amount < 10_000:
            raise BadInput(f"write /budget ${rest} for money, or /budget {rest} tokens.")
        tokens, cost = (tokens, amount) if found[1] else (amount, cost)
    else:
        raise BadInput("write /budget to double today's caps, or /budget $10, or /budget 5m.")
    budget.set_caps(tx, day, tokens, cost)
    intake.lift_hold(tx)
    jobs.release_budget_waits(tx)
    return f"Today's budget now stands at {budget.today(tx, settings)}."


def _retry(tx: Tx, settings: Settings, rest: str) -> str:
    if rest:
        text = steering.retry(tx, rest)
        return undos.reply(tx, text, *jobs.undo_of_retry(tx, jobs.get(tx, rest)))
    held = intake.current_hold(tx, settings)
    intake.lift_hold(tx)
    messages.close_matter(tx, "model")  # Another failure will then be reported again.
    was_silent = delays.try_again(tx, settings)
    if parked := endings.unpark(tx):
        return f"Trying {count(parked, 'event')} again."
    if was_silent:
        return "Trying again."
    return "Trying the model again." if held else "Nothing is waiting to be tried again."


def _cancel(tx: Tx, settings: Settings, rest: str) -> str:
    steps = jobs.undo_of_cancel(tx, job) if (job := jobs.find(tx, rest)) else []
    text = steering.cancel(tx, rest)
    return undos.reply(tx, text, *steps) if steps else text


def _ack(tx: Tx, settings: Settings, rest: str) -> str:
    hint = "give its number, or nothing for all. `wakeful ack` lists them."
    numbers = [_number(rest, hint)] if rest else [each.id for each in messages.escalations(tx)]
    done = sum(escalations.acknowledge(tx, number) for number in numbers)
    if not done:
        return "Nothing was waiting to be acknowledged."
    return "Acknowledged." if rest else f"Acknowledged {count(done, 'escalation')}."


def _schedules(tx: Tx, settings: Settings, rest: str) -> str:
    lines = (f"- {each.describe(settings.zone, tx.now)}" for each in schedules.listed(tx))
    rules = (f"- {rule.describe()}" for rule in calendar_rules.active(tx))
    return "\n".join([*lines, *rules]) or "No schedules."


def _pages(tx: Tx, settings: Settings, rest: str) -> str:
    lines = (f"- {each.describe()}" for each in pages.active(tx))
    return "\n".join(lines) or "No pages are being watched."


def _unwatch(tx: Tx, settings: Settings, rest: str) -> str:
    return page_watches.cancel(tx, _number(rest, "give the watch's number. /pages lists them."))


def _preferences(tx: Tx, settings: Settings, rest: str) -> str:
    return "\n".join(f"- {line}" for line in preferences.listed(tx, settings)) or "No preferences."


def _follow_ups(tx: Tx, settings: Settings, rest: str) -> str:
    return "\n\n".join(follow_ups.listed(tx, settings)) or "No follow-up is open."


def _closing(how: State) -> _Run:
    hint = "give the follow-up's number. /followups lists them."
    return _in_ledger(lambda tx, own, rest: follow_ups.close(tx, own, _number(rest, hint), how))


async def _chase(ledger: Ledger, settings: Settings, rest: str) -> str:
    number = _number(rest, "give the follow-up's number. /followups lists them.")
    return await ledger.write(chasing.chase, ledger.home, settings, number)


def _jobs(tx: Tx, settings: Settings, rest: str) -> str:
    return "\n".join(f"- {line}" for line in timeline.open_jobs(tx)) or "No open jobs."


def _report(tx: Tx, settings: Settings, rest: str) -> str:
    return timeline.report(tx, rest)


def _answer(tx: Tx, settings: Settings, rest: str) -> str:
    return steering.answer(tx, *rest.split(maxsplit=1))


def _steer(tx: Tx, settings: Settings, rest: str) -> str:
    return steering.steer(tx, *rest.split(maxsplit=1))


async def _grant(ledger: Ledger, settings: Settings, rest: str, remote: bool) -> str:
    job, word = rest.split(maxsplit=1)
    return await grants.answer(ledger, settings, job, word, remote=remote)


async def _allow(ledger: Ledger, settings: Settings, rest: str) -> str:
    return await cards.allow(ledger, settings, _number(rest))


def _decline(tx: Tx, settings: Settings, rest: str) -> str:
    return cards.decline(tx, _number(rest))


async def _undo(ledger: Ledger, settings: Settings, rest: str) -> str:
    hint = "give the receipt's number, or nothing for the latest."
    return await undo.undo(ledger, settings, _number(rest, hint) if rest else None)


def _lanes(tx: Tx, settings: Settings, rest: str) -> str:
    return "\n".join(f"- {lane}" for lane in feedback.every_lane(tx, settings))


def _lane(tx: Tx, settings: Settings, rest: str) -> str:
    return feedback.set_level(tx, settings, *rest.rsplit(maxsplit=1))


def _number(rest: str, hint: str = "give the number that the card shows.") -> int:
    if not re.fullmatch("[0-9]{1,15}", rest):
        raise BadInput(hint)
    return int(rest)


def _numbered(call: Callable[[Tx, int], str]) -> _Run:
    hint = "give its number. `wakeful standing` lists them."
    return _in_ledger(lambda tx, _, rest: call(tx, _number(rest, hint)), recorded=True)


def _reacting(reaction: str) -> _Run:
    return lambda ledger, settings, rest: feedback.react(ledger, settings, None, reaction, rest)


async def _status(ledger: Ledger, settings: Settings, rest: str) -> str:
    return str(await ledger.read(status.look, ledger, settings))


async def _review(ledger: Ledger, settings: Settings, rest: str) -> str:
    text = str(await review.review(ledger, settings, rest))
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


async def _approve(ledger: Ledger, settings: Settings, rest: str, remote: bool) -> str:
    job, checksum = rest.split(maxsplit=1)
    return await approvals.approve(ledger, settings, job, checksum, remote=remote)


async def _edit(ledger: Ledger, settings: Settings, rest: str) -> str:
    job, words = rest.split(maxsplit=1)
    old, new = edits.old_and_new(words)
    return await edits.replace_words(ledger, settings, job, old, new)


async def _omit(ledger: Ledger, settings: Settings, rest: str) -> str:
    job, *given = rest.replace(",", " ").split()
    lines = [_number(each, "give the numbers of the lines to leave out.") for each in given]
    return await edits.leave_out(ledger, settings, job, lines)


async def _reject(ledger: Ledger, settings: Settings, rest: str) -> str:
    job, *note = rest.split(maxsplit=1)
    return await approvals.reject(ledger, settings, job, "".join(note), again=False)


async def _help(ledger: Ledger, settings: Settings, rest: str) -> str:
    return "\n".join(
        f"- `{f'/{name} {each.usage}'.strip()}` {each.does}" for name, each in COMMANDS.items()
    )


COMMANDS = {
    "stop": _Command(
        "", "ends this wake and the jobs that the agent started", _in_ledger(_stop, recorded=True)
    ),
    "budget": _Command(
        "[AMOUNT]",
        "doubles today's caps, or sets one",
        _granting(_in_ledger(_budget, recorded=True)),
    ),
    "retry": _Command("[JOB]", "tries again whatever was put off", _in_ledger(_retry)),
    "pause": _Command(
        "", "holds jobs and unprompted wakes", _in_ledger(lambda tx, *_: steering.pause(tx))
    ),
    "resume": _Command("", "lets them go on", _in_ledger(lambda tx, *_: steering.resume(tx))),
    "status": _Command("", "shows health, context and spending", _status),
    "ack": _Command("[N]", "acknowledges an escalation, or all", _in_ledger(_ack)),
    "schedules": _Command("", "lists reminders, checks and routines", _in_ledger(_schedules)),
    "pages": _Command("", "lists the pages that it watches", _in_ledger(_pages)),
    "unwatch": _Command("N", "stops watching one", _in_ledger(_unwatch)),
    "preferences": _Command("", "lists mutes, alerts and quiet periods", _in_ledger(_preferences)),
    "followups": _Command("", "lists what you await, owe or must do", _in_ledger(_follow_ups)),
    "done": _Command("N", "closes one that is dealt with", _closing(State.DONE)),
    "drop": _Command("N", "closes one that does not matter", _closing(State.DROPPED)),
    "chase": _Command("N", "drafts a reminder to whoever has not answered", _chase),
    "brief": _Command(
        "[TIME]", "shows your brief, or sets its daily time", _in_ledger(follow_ups.set_brief)
    ),
    "jobs": _Command("", "lists open jobs", _in_ledger(_jobs)),
    "review": _Command("JOB", "shows what a job proposes", _review),
    "report": _Command("JOB", "shows a job's whole report", _in_ledger(_report)),
    "edit": _Command(
        "JOB TEXT", "changes words in its draft; TEXT is like Friday -> Thursday", _edit
    ),
    "omit": _Command("JOB N", "leaves a line out of what it proposes", _omit),
    "approve": _Command("JOB CHECKSUM", "applies it", _Yes(_approve)),
    "reject": _Command("JOB [NOTE]", "turns it down", _reject),
    "answer": _Command("JOB TEXT", "answers a job's question", _granting(_in_ledger(_answer))),
    "steer": _Command("JOB TEXT", "amends a job, or its proposal", _in_ledger(_steer)),
    "grant": _Command("JOB ANSWER", "answers its request: once, always or no", _Yes(_grant)),
    "allow": _Command("N", "allows what a card shows, once", _granting(_allow)),
    "decline": _Command("N", "declines it", _in_ledger(_decline)),
    "undo": _Command("[N]", "takes back what a receipt reports", _granting(_undo)),
    "cancel": _Command("JOB", "cancels a job", _in_ledger(_cancel)),
    "thanks": _Command("", "for its last unprompted message", _granting(_reacting("thanks"))),
    "dont": _Command("", "says not to send the like of it", _reacting("dont")),
    "correct": _Command("TEXT", "corrects it, and keeps that as a rule", _reacting("correct")),
    "lanes": _Command("", "shows what it may do unprompted", _in_ledger(_lanes)),
    "lane": _Command(
        "NAME LEVEL",
        "sets muted, ask or act",
        _granting(_in_ledger(_lane, recorded=True), ending="act"),
    ),
    "always": _Command("N", "grants a standing approval", _granting(_numbered(feedback.grant))),
    "never": _Command("N", "revokes one", _numbered(feedback.revoke)),
    "help": _Command("", "shows this list", _help),
}
