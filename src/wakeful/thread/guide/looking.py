"""Look-ups. A list is shown as the tool gave it, since a small model would drop or invent items."""

from collections.abc import Sequence

from wakeful import prompts
from wakeful.core.sentences import sentences_of
from wakeful.core.text import head, quote, terms
from wakeful.core.times import show_time
from wakeful.thread.brief.brief import write as write_brief
from wakeful.thread.guide import talk
from wakeful.thread.guide.asking import TEXT, form
from wakeful.thread.guide.task import Task
from wakeful.thread.speaking.answers import Preview
from wakeful.thread.wake import Result

_DAYS = {"today": 1, "tomorrow": 2, "week": 8, "month": 31}
_READ = 350  # tokens of what was found, from which the model answers
_SHORT = 12  # words
_SHOWN = 120  # tokens of it, beneath the answer


async def agenda(task: Task) -> str:
    return await _agenda(task, await _days(task))


async def _agenda(task: Task, days: int) -> str:
    result = await task.call("read_agenda", days=days)
    span = {1: "today", 2: "today and tomorrow"}.get(days, f"the next {days} days")
    if result.failed or not quoted(result):
        return result.text if result.failed else f"Your calendar has nothing for {span}."
    # After its heading, the result has the entries and any calendar that could not be read.
    rest = result.text.partition("\n")[2]
    return f"Your calendar for {span}:\n{rest}"


async def inbox(task: Task) -> str:
    result = await task.call("read_inbox")
    if not result.listed:
        return _trouble(result) or "Nothing new has come in."
    return "This has come in:\n" + quote("\n".join(result.listed))


async def brief(task: Task) -> str:
    facts = await task.read(lambda tx: write_brief(tx, task.settings))
    return f"{facts}\n\n{await inbox(task)}"


async def schedules(task: Task) -> str:
    return (await task.call("list_schedules")).text


async def clock(task: Task) -> str:
    return f"Here it is {show_time(task.now, task.settings.zone)}."


async def weather(task: Task) -> str:
    place = (await task.model.fill("guide.place", task.said, form(place=TEXT)))["place"]
    if not (place or task.settings.weather.place):
        return await task.ask("For which place?")
    result = await task.call("weather", place=place, days=min(max(await _days(task), 2), 7))
    return _trouble(result) if result.failed or result.has_receipt else quoted(result)


async def on_the_web(task: Task) -> str:
    if not task.has("search_web"):
        return f"{await talk.chat(task)}\n\n_Search is turned off, so I have not checked this._"
    # A short question may leave as it is. A longer message may also tell of private matters, so
    # only a few words are named, and the tool has a short search written.
    is_short = len(sentences_of(task.said)) == 1 and len(task.said.split()) <= _SHORT
    query = task.said if is_short else " ".join(await keywords(task))
    return await _answer_from(task, await task.call("search_web", query=query))


async def in_sources(task: Task, words: Sequence[str]) -> str | None:
    """Answer from what has all of these words, if anything does."""
    result = await task.call("search_sources", query=" ".join(words))
    return await _answer_from(task, result) if result.failed or quoted(result) else None


async def in_memory(task: Task) -> str:
    words = " ".join(await keywords(task)) or task.said
    wanted = set(terms(f"{words} {task.said}"))
    lines = [line.text for line in reversed(task.memory.lines)]
    lines.sort(key=lambda line: -len(wanted & set(terms(line))))
    recalled = quoted(await task.call("recall", query=words))
    known = quote(head("\n".join(lines), _READ // 2)) if lines else ""
    found = "\n".join(filter(None, (known, recalled)))
    return await answer_from(task, found) if found else "I know nothing about that."


async def answer_from(task: Task, found: str) -> str:
    """Have the model answer the request from quoted text."""
    text = prompts.render("guide.answer.text", found=head(found, _READ), said=head(task.said, 100))
    async with Preview(task.wake.meter.ledger, task.wake.number) as preview:
        return await task.model.write("guide.answer", text, preview.show)


async def _answer_from(task: Task, result: Result) -> str:
    """What was found stands beneath the answer, so that the owner can check it."""
    if result.failed or result.has_receipt:
        return _trouble(result)
    found = quoted(result)
    return f"{await answer_from(task, found)}\n\n{head(found, _SHOWN)}"


def _trouble(result: Result) -> str:
    return f"I could not look that up: {result.text}" if result.failed else ""


def quoted(result: Result) -> str:
    """The lines that a tool found, without those that it adds for a model."""
    return "\n".join(line for line in result.text.splitlines() if line.startswith(">"))


async def _days(task: Task) -> int:
    return _DAYS[(await task.model.choose("guide.span", head(task.said, 100))).best]


async def keywords(task: Task) -> list[str]:
    schema = form(words={"type": "array", "items": TEXT, "maxItems": 3})
    filled = await task.model.fill("guide.keywords", head(task.said, 100), schema)
    return " ".join(filled["words"]).split()[:3]
