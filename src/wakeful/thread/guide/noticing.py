"""Decides whether the owner is told of an event, asked about it, or left alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from wakeful.core.errors import Failure
from wakeful.core.text import head, one_line, quote, tokens_in
from wakeful.store.tables.events import Event
from wakeful.system import links
from wakeful.thread.guide import pages, weighing
from wakeful.thread.guide.task import Task
from wakeful.thread.guide.weighing import Ground
from wakeful.thread.speaking import lanes, reactions

_QUOTED = 130  # tokens; a longer event is summed up as well
_SINGLY = 2  # More events than this share one message.
_UNKNOWN = "I have no record of earlier mail from this address, or of any from you to it."
_UNVERIFIED = "This mail may not be from the address that it gives."
_BEARS_ON = {
    "entry": "On your calendar:",
    "follow_up": "It bears on this follow-up:",
    "awaited": "Its sender is the one in this follow-up:",
    "answer": "It closes this follow-up:",
    "calendar": "It may bear on this, on your calendar:",
    "note": "It may bear on this Note:",
    "said": "It may bear on what you told me:",
}


@dataclass(frozen=True)
class Finding:
    task: Task
    text: str
    asks: bool


async def judge(task: Task, so_far: Sequence[Finding]) -> Finding | None:
    """Return what to say about the event, or None if the owner should be left alone."""
    event = task.event
    if event.details.page_watch:
        text = await pages.report(task)
        return Finding(task, text, asks=False) if text else None
    await _close_what_it_answers(task)
    if (grounds := await weighing.weigh(task)) is None:
        return None
    if not event.is_pressing and await weighing.is_known(task, [each.text for each in so_far]):
        return None
    text = await _words(task, grounds)
    if _is_from_a_stranger(event):
        caution = _UNVERIFIED if event.is_unverified else _UNKNOWN
        return Finding(task, f"{links.disarmed(text)}\n\n{caution}", asks=False)
    return Finding(task, text, await _needs_a_decision(task))


def _is_from_a_stranger(event: Event) -> bool:
    """A small model cannot tell a fraud from a warning, but the records show who is new."""
    if event.is_unverified:
        return event.details.signals.kind == "mail"
    known = event.details.known
    return bool(known and not (known.is_correspondent or known.ignored or known.met))


async def tell(findings: Sequence[Finding]) -> None:
    findings = sorted(findings, key=lambda each: _is_from_a_stranger(each.task.event))
    groups = [findings] if len(findings) > _SINGLY else [[each] for each in findings]
    for group in groups:
        task, about = group[0].task, [each.task.event for each in group]
        text = "\n\n".join(each.text for each in group)
        entries = [event.entry for event in about]
        if any(each.asks for each in group) and not any(map(_is_from_a_stranger, about)):
            question = f"{text}\n\nWhat would you like to do?"
            await task.call_about(about, "ask_owner", question=question, about=entries)
        else:
            await task.call_about(about, "send_message", text=text, about=entries)


async def _close_what_it_answers(task: Task) -> None:
    for touch in task.event.details.touches:
        if touch.kind == "awaited" and await weighing.answers(task, touch.line):
            await task.call("follow_up", id=touch.id, state="done")


async def _needs_a_decision(task: Task) -> bool:
    details = task.event.details
    is_by_hand = not (details.signals.automated or details.signals.bulk)
    if not is_by_hand or details.signals.kind in weighing.FACTUAL:
        return False
    # A second question would be held back until the first is answered, but news is not.
    lane = await task.read(lambda tx: lanes.of_event(tx, task.settings, task.event))
    if await task.read(lambda tx: reactions.has_open_question(tx, lane)):
        return False
    odds = await task.model.choose("guide_events.decision", weighing.shown(task.event))
    return odds.of("yes") > 0.5


async def _words(task: Task, grounds: Sequence[Ground]) -> str:
    """The event's own words are passed on, since a small model's retelling may garble them."""
    event = task.event
    # A build's or a calendar's body says nothing without its title, so that goes first.
    title = one_line(event.title) if event.body else ""
    body = head(one_line(event.body or event.title, 4000), _QUOTED)
    excerpt = quote(f"{title}\n{body}".strip())
    if event.details.signals.kind == "chat":  # A line of chat often makes no sense alone.
        earlier = [one_line(f"{each.sender}: {each.body}") for each in event.details.context[-3:]]
        excerpt += "\n\nBefore that:\n" + quote("\n".join(earlier)) if earlier else ""
    for ground in grounds:
        if ground.sentence not in excerpt:
            excerpt += f"\n\nFurther down:\n{quote(ground.sentence)}"
        excerpt += f"\n\n{_BEARS_ON[ground.kind]}\n{quote(ground.line)}"
    if tokens_in(event.body) > _QUOTED:
        with suppress(Failure):  # The excerpt will do, and the news must not wait.
            summary = await task.model.write("guide_events.summary", weighing.shown(event, 500))
            return f"In short, it says: {one_line(summary, 400)}\n{excerpt}"
    return excerpt
