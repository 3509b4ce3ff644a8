"""Plain talk. The model sees a short prompt and the last few exchanges, and has no tools."""

from datetime import timedelta

from wakeful import prompts
from wakeful.core.model import Assistant, Message, User
from wakeful.core.text import clean, head, quote, terms
from wakeful.store.db.tx import Tx
from wakeful.store.tables import log
from wakeful.store.tables.log import Kind
from wakeful.thread.context import entries
from wakeful.thread.guide.task import Task
from wakeful.thread.speaking.answers import Preview

_CONVERSATION = timedelta(hours=2)  # Older exchanges are not shown.
# The oldest exchanges leave this many at a time, because the model then reads the others again.
_EXCHANGES = 3
_EARLIER = 120  # tokens of each earlier message
_RULES = 120  # tokens
_GREETING = 6  # words
_NOTHING_DONE = (
    "I have not set, saved or done anything about that. If you want me to, please ask for it in "
    "one plain sentence."
)


async def chat(task: Task) -> str:
    settings = task.settings
    soul = head(clean(task.wake.soul).strip(), 200)
    system = prompts.render("guide.talk.system", soul=soul).strip()
    turns = [*_background(task), *await task.read(_exchanges), *_just_told(task)]
    turns.append(User(head(task.event.body, entries.largest(settings))))
    async with Preview(task.wake.meter.ledger, task.wake.number) as preview:
        answer = await task.model.converse(system, turns, preview.show)
    if terms(answer) == terms(task.said) and len(terms(answer)) > _GREETING:
        return _NOTHING_DONE  # The owner's own words, sent back, would look like assent.
    # If the message also had something stored, its receipt shows what was really done.
    if answer and not task.has_stored and await _claims_a_deed(task, answer):
        return _NOTHING_DONE
    return answer


async def cannot(task: Task) -> str:
    return (
        "I cannot do that. I can set reminders, keep notes, watch for news, look things up, and "
        "start jobs on your files and accounts."
    )


async def _claims_a_deed(task: Task, answer: str) -> bool:
    """Talk changes nothing, so any promise in it is empty."""
    odds = await task.model.choose("guide.claim", head(answer, 60))
    return odds.of("promise", "done") > 0.7


def _background(task: Task) -> list[Message]:
    """This stays out of the system prompt, which is cached on disk beyond `forget`."""
    rules = head("\n".join(reversed(task.memory.rules)), _RULES)
    name = task.settings.owner.name
    lines = [
        prompts.render("guide.talk.name", name=name) if name else "",
        prompts.render("guide.talk.rules", rules=rules) if rules else "",
    ]
    text = "\n".join(filter(None, lines))
    return [User(text), Assistant(prompts.render("guide.talk.noted"))] if text else []


def _exchanges(tx: Tx) -> list[Message]:
    pairs: list[tuple[Message, Message]] = []
    asked: list[str] = []
    for entry in log.visible(tx):
        if entry.kind is Kind.OWNER:
            asked.append(entry.text.removeprefix(prompts.render("entries.owner", text="")))
        elif entry.kind is Kind.REPLY and not entries.calls_of(entry) and asked:
            said = asked.pop(0)
            if entry.text and entry.at > tx.now - _CONVERSATION:
                pairs.append((User(head(said, _EARLIER)), Assistant(head(entry.text, _EARLIER))))
    first = max(0, (len(pairs) - 1) // _EXCHANGES - 1) * _EXCHANGES
    return [turn for pair in pairs[first:] for turn in pair]


def _just_told(task: Task) -> list[Message]:
    if not task.told:
        return []
    text = prompts.render("guide.talk.told", told=quote(head(task.told.text, 2 * _EARLIER)))
    return [User(text), Assistant(prompts.render("guide.talk.noted"))]
