"""Serves one message of the owner's: an answer to a question, a reaction, or a request."""

from dataclasses import replace
from datetime import timedelta

from wakeful import prompts
from wakeful.core import pasted
from wakeful.core.text import head, one_line, quote
from wakeful.store.tables import state
from wakeful.thread.guide import mail, reacting, talk, times, work
from wakeful.thread.guide.asking import is_from
from wakeful.thread.guide.intents import INTENTS
from wakeful.thread.guide.reading import Reading, intent_of, intents_of
from wakeful.thread.guide.task import Task

# With a file, a message that reads as one of these asks about the file.
_ABOUT_A_FILE = ("chat", "note", "find", "attachment", "memory", "search", "inbox", "device")
# After an unprompted message, words that read as one of these may only react to it.
_MAY_BE_A_REACTION = ("chat", "note", "device", "rule", "forget")
_BY_ITSELF = 0.85  # With this chance, a message is a request whatever came before it.
_WORTH_OFFERING = 0.4
_ANSWERED_WITHIN = timedelta(hours=12)  # After this, a message is no answer to our question.
_SETS_A_TIME = ("remind", "appointment", "routine")
_TIMED = (*_SETS_A_TIME, "move")
# By itself, an answer such as "make it Friday evening" may read as one of these.
_SPEAKS_OF_A_TIME = ("move", "more_time", "quiet", "time", "calendar")
_LEFT = "My question went unanswered, so I have not done this:"
_STILL_OPEN = (
    "I took that for an answer, and have done nothing with it. If it was a new request, say no "
    "and send it again. I am still asking about this:"
)


async def serve(task: Task) -> str:
    # Forwarded and quoted text asks for nothing, so only the owner's own lines are read.
    task = replace(task, said=pasted.own_words(task.event.body))
    if not task.said:
        return await (mail.in_own_file if task.event.details.files else talk.chat)(task)
    asked = await task.read(state.GUIDE_QUESTION.get)
    if not asked or asked.event == task.event.id:
        return await _afresh(task)
    is_open = asked.kind in INTENTS and task.now - asked.at < _ANSWERED_WITHIN
    reply = await _reply_to(task, asked) if is_open else "other"
    answer = await (_afresh(task) if reply == "other" else _with_answer(task, asked, reply))
    # Serving it may have raised a further question, which must stay.
    if await task.read(state.GUIDE_QUESTION.get) == asked:
        await task.wake.meter.ledger.write(state.GUIDE_QUESTION.clear)
    if reply == "other" and is_open and not asked.is_an_offer:
        return f"{_LEFT}\n{_request_of(asked)}\n\n{answer}".strip()
    return answer


async def _afresh(task: Task) -> str:
    if (answer := await work.pass_on_answer(task)) is not None:
        return answer
    readings = [_in_this_home(task, each) for each in await intents_of(task.model, task.said)]
    main = readings[0]
    if task.event.details.files and main.intent in _ABOUT_A_FILE:
        return await mail.in_own_file(task)
    if told := await task.read(reacting.just_told):
        task = replace(task, told=told)
        is_a_request = main.is_sure and main.intent not in _MAY_BE_A_REACTION
        if not is_a_request and (answer := await reacting.react(task)) is not None:
            return answer
    done_before = {each.intent for each in readings if _is_done(task, each)}
    answers = []
    for each in (each for each in readings if each.intent not in done_before):
        answers.append(await _serve(task, each))
        task = replace(task, has_stored=task.has_stored or _is_done(task, each))
    return "\n\n".join(filter(None, answers))


def _in_this_home(task: Task, reading: Reading) -> Reading:
    is_a_job = reading.intent == "appointment" and "calendar" in task.settings.all_roles
    return replace(reading, intent="job") if is_a_job else reading


def _is_done(task: Task, reading: Reading) -> bool:
    """A wake that broke off, or a capable model before it failed, may have done it already."""
    intent = INTENTS[reading.intent]
    return bool(intent.offer) and task.wake.has_done(intent.tool)


async def _serve(task: Task, reading: Reading) -> str:
    intent, task = INTENTS[reading.intent], task.serving(reading.intent)
    if intent.tool and not task.has(intent.tool):
        return intent.lacking
    if reading.is_sure or not intent.offer:
        return await intent.serve(task)
    # A note was not asked for, and a faint guess is mostly wrong, so neither is worth a question.
    if reading.intent == "note" or reading.chance < _WORTH_OFFERING:
        return await talk.chat(task)
    return await task.ask(f"Would you like me to {intent.offer}?", is_an_offer=True)


async def _reply_to(task: Task, asked: state.GuideQuestion) -> str:
    """How this message answers our question: "yes", "no", "detail" or "other"."""
    text = prompts.render("guide.reply.text", asked=asked.question, said=head(task.said, 100))
    reply = (await task.model.choose("guide.reply", text)).best
    # An offer asks for a yes or a no. Only a time can stand in for the yes.
    if asked.is_an_offer and reply == "detail" and asked.kind not in _TIMED:
        return "other"
    return "other" if reply == "other" or await _is_another_request(task, asked, reply) else reply


async def _is_another_request(task: Task, asked: state.GuideQuestion, reply: str) -> bool:
    """A small model takes almost any request that follows a question for its answer."""
    alone = await intent_of(task.model, task.said, _BY_ITSELF)
    if alone.chance < _BY_ITSELF or alone.intent in ("chat", "note", "device"):
        return False
    if asked.is_an_offer and alone.intent != asked.kind:
        return bool(INTENTS[alone.intent].offer)
    if alone.intent in _SETS_A_TIME:  # So does a bare time, but that has no subject of its own.
        subject = await times.subject(task)
        return bool(subject) and not is_from(asked.request, subject)
    is_a_refusal = reply == "no" and alone.intent in ("cancel", "forget", "abort")
    may_answer = is_a_refusal or alone.intent in (asked.kind, *_SPEAKS_OF_A_TIME)
    return asked.kind in _TIMED and not may_answer


async def _with_answer(task: Task, asked: state.GuideQuestion, reply: str) -> str:
    """Carry on with the request that we asked about."""
    if reply == "no":
        return "All right, I have left it."
    # A Rule, a Note and an objective are kept word for word, so a "yes" stays out of them.
    is_whole = reply == "yes" and INTENTS[asked.kind].tool in ("remember", "dispatch")
    said = asked.request if is_whole else f"{asked.request}\n{task.said}"
    reading = Reading(asked.kind, 1.0)
    answer = "" if _is_done(task, reading) else await _serve(replace(task, said=said), reading)
    again = await task.read(state.GUIDE_QUESTION.get)
    if again and again != asked and again.question == asked.question:
        return f"{_STILL_OPEN}\n{_request_of(asked)}\n\n{answer}"
    return answer


def _request_of(asked: state.GuideQuestion) -> str:
    return quote(one_line(asked.request.partition("\n")[0], 200))
