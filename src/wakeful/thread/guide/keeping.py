"""Turns the owner's words into preferences, Rules and Notes, and takes them back."""

from collections.abc import Sequence

from wakeful import prompts
from wakeful.core.sentences import sentences_of
from wakeful.core.text import head, one_line, quote, terms
from wakeful.preferences import keeping
from wakeful.store.tables import pages, preferences, schedules
from wakeful.thread.guide import times
from wakeful.thread.guide.asking import TEXT, form, is_from
from wakeful.thread.guide.task import Task
from wakeful.thread.guide.topics import topic_of

_READ = 200  # tokens of the owner's message
_CANDIDATES = 6


async def mute(task: Task) -> str:
    # Given only a field for an exception, a small model puts the owner's reason into it.
    schema = form(topic=TEXT, still_tell={"enum": ["never", "sometimes"]}, when=TEXT)
    filled = await task.model.fill("guide.mute", _in_context(task), schema)
    if not filled["topic"]:
        return await task.ask("What should I stop telling you about?")
    topic, unless = await _own(task, filled["topic"]), filled["when"]
    if unless and filled["still_tell"] == "never" and not await _also_wants_news(task):
        unless = ""
    return await task.do("set_preference", kind="mute", topic=topic, unless=unless)


async def _own(task: Task, written: str) -> str:
    """A small model may copy its example. It must then pick from the owner's own words."""
    is_theirs = is_from(f"{task.said} {task.told.text if task.told else ''}", written, share=0)
    return written if is_theirs else await topic_of(task.model, head(task.said, _READ))


async def _also_wants_news(task: Task) -> bool:
    """Whether a sentence of a mute asks to be told something, which is then its exception."""
    for sentence in sentences_of(head(task.said, _READ))[:_CANDIDATES]:
        if (await task.model.choose("guide_intents.notify", sentence)).of("alert") > 0.5:
            return True
    return False


async def alert(task: Task) -> str:
    filled = await task.model.fill(
        "guide.alert", _in_context(task), form(topic=TEXT, even_at_night={"type": "boolean"})
    )
    if not filled["topic"]:
        return await task.ask("What should I look out for?")
    filled["topic"] = await _own(task, filled["topic"])
    return await task.do("set_preference", kind="alert", **filled)


async def quiet(task: Task) -> str:
    filled = await task.model.fill("guide.quiet", head(task.said, _READ), form(unless=TEXT))
    filled |= await times.end_of(task)
    return await task.do("set_preference", kind="quiet", topic=one_line(task.said, 200), **filled)


async def lift(task: Task) -> str:
    active = await task.read(preferences.active)
    lines = [keeping.effect(each, task.settings.zone) for each in active]
    watches = await task.read(pages.active)
    if (place := await which(task, [*lines, *(each.describe() for each in watches)])) is None:
        return "I found no such preference. `/preferences` lists them."
    if place >= len(active):
        return await task.do("unwatch_page", id=watches[place - len(active)].id)
    return await task.do("remove_preference", id=active[place].id)


async def rule(task: Task) -> str:
    """A small model's rewording may lose a "never", so a Rule keeps the owner's own words."""
    return await task.do("remember", text=task.said, rule=True)


async def note(task: Task) -> str:
    day = task.now.astimezone(task.settings.zone)
    text = prompts.render("guide.note", day=day.date(), said=one_line(task.said, 400))
    return await task.do("remember", text=text)


async def forget(task: Task) -> str:
    lines = [line.text for line in task.memory.lines]
    # "Forget it" is said of reminders, too.
    timers = await task.read(schedules.active)
    described = [each.describe(task.settings.zone, task.now) for each in timers]
    if (place := await which(task, [*lines, *described])) is None:
        return "I found no such Rule or Note in MEMORY.md."
    if place >= len(lines):
        return await task.do("cancel_schedule", id=timers[place - len(lines)].id)
    return await task.do("remember", replaces=lines[place])


async def which(task: Task, lines: Sequence[str]) -> int | None:
    """The place of the line that the owner means, or None if none fits. The last is the newest."""
    said = head(task.said, 100)
    shared = [len(set(terms(said)) & set(terms(line))) for line in lines]
    likeliest = sorted(range(len(lines)), key=lambda place: (-shared[place], -place))
    chances = {}
    for place in likeliest[:_CANDIDATES]:
        text = prompts.render("guide.which.text", said=said, item=one_line(lines[place], 200))
        chances[place] = (await task.model.choose("guide.which", text)).of("yes")
    best = max(chances, key=chances.__getitem__, default=None)
    return best if best is not None and chances[best] > 0.5 else None


def _in_context(task: Task) -> str:
    """ "These" and "that" may mean what the owner has just been told."""
    said = head(task.said, _READ)
    if not task.told:
        return said
    told = quote(head(one_line(task.told.text, 400), 50))
    return prompts.render("guide.in_context", told=told, said=said)
