"""A calendar rule, for a small model: when it is time, the files about the entry are passed on.

No job gathers them, because a small model's job writes drafts and asks questions instead.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from wakeful.config.home import Home
from wakeful.config.settings import Settings
from wakeful.core import masking
from wakeful.core.text import clean, head, one_line, quote
from wakeful.core.tool import Target
from wakeful.jobs.gate import Gate, covers
from wakeful.preferences import cues
from wakeful.store.db.tx import Tx
from wakeful.store.tables import calendar_rules
from wakeful.store.tables.calendar_rules import Plan
from wakeful.system.charsets import decode_file
from wakeful.thread.calendar import facts, reading
from wakeful.thread.guide.task import Task

_SHOWN = 400  # tokens of a file
_FILES, _READ = 1000, 20_000  # So many files are searched, and so many bytes of each.
_TEXTS = (".md", ".txt")
_PASSED_ON = 2  # files


async def set_rule(task: Task) -> str:
    new = await reading.from_words(task.wake.meter, task.model.account, task.said)
    when = vars(new.timing) if new.timing else None
    return await task.do(
        "set_calendar_rule", topic=new.topic, task=new.task, cues=list(new.cues.words), when=when
    )


async def carry_on(task: Task) -> None:
    """Deal with an event that follows from a plan."""
    plan = await task.read(lambda tx: calendar_rules.plan_behind(tx, [task.event]))
    if not plan or not await task.read(lambda tx: _is_due(tx, plan)):
        return
    rule = await task.read(lambda tx: calendar_rules.get(tx, plan.rule))
    # A capable model may have had a job gather it, before a small one had to stand in.
    reports = await task.read(lambda tx: calendar_rules.reports(tx, plan))
    found = [head(each.body, _SHOWN) for each in reports if each.is_completed_job]
    if not found:
        # The words that every such entry has, such as "flight", say nothing about this one.
        words = cues.of_topic(plan.title)
        words = [each for each in words if not cues.occur(rule.cues.words, each)] or words
        home = task.wake.meter.ledger.home
        found = await asyncio.to_thread(_files_about, words, home, task.settings)
    parts = ["For this entry in your calendar:", quote(f"{plan.line}\n{plan.notes}".strip()), ""]
    if found:
        parts += ["Here is what I gathered:", quote("\n\n".join(found))]
    else:
        parts += ["I found no file about it. You had asked:", quote(rule.task)]
    await task.call("send_message", text="\n".join(parts))


def _is_due(tx: Tx, plan: Plan) -> bool:
    is_waiting = facts.held_until(tx, plan) or calendar_rules.running_jobs(tx, plan)
    return facts.is_wanted(tx, plan) and not is_waiting


def _files_about(words: Sequence[str], home: Home, settings: Settings) -> list[str]:
    """The files that have the most of these words. One in a file's name counts twice."""
    fits = {
        f"{name}:\n{head(text, _SHOWN)}": 2 * cues.occur(words, name) + cues.occur(words, text)
        for name, text in _texts(home, settings)
    }
    best = max(fits.values(), default=0)
    return [masking.mask(text) for text, fit in fits.items() if best and fit == best][:_PASSED_ON]


def _texts(home: Home, settings: Settings) -> Iterator[tuple[str, str]]:
    """The name and text of each note in the workspace that the `files` role may read."""
    gate = Gate.of_no_job(home, settings)
    granted = settings.all_roles["files"].tools.get("read_file", ())
    for path in sorted(islice(home.workspace.rglob("*"), _FILES)):
        with suppress(OSError, RuntimeError):
            target = Target("path", str(path.resolve()))
            is_granted = any(covers(grant, target, home.root) for grant in granted)
            is_a_note = path.suffix.lower() in _TEXTS and path.is_file()
            if is_a_note and is_granted and not gate.off_limits(target):
                with path.open("rb") as file:
                    text = clean(decode_file(file.read(_READ))).strip()
                yield one_line(str(path.relative_to(home.workspace))), text
