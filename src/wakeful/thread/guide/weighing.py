"""Weighs an event against the few things known of the owner that may bear on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from wakeful import prompts
from wakeful.core.sentences import sentences_of
from wakeful.core.text import head, one_line, quote, terms
from wakeful.inbox import heeding
from wakeful.inbox.accept import as_it_came
from wakeful.inbox.opinions import background, opinion
from wakeful.inbox.opinions.background import Fact
from wakeful.inbox.opinions.opinion import Kind, Opinion
from wakeful.inbox.triage.people import Me, handle
from wakeful.preferences import asking
from wakeful.store.db.tx import Tx
from wakeful.store.queries import remarks
from wakeful.store.tables import messages, preferences
from wakeful.store.tables.events import Event
from wakeful.thread.guide.asking import Odds
from wakeful.thread.guide.task import Task
from wakeful.thread.guide.topics import topic_of

FACTUAL = ("calendar", "alert", "github")  # Triage reads these from their fields.
_RECORDS = 2  # of what was lately said are put to the model
_SURE = 0.8  # This chance closes a follow-up, or shows that an event is an advert.
_LIKELY, _CLEARLY = 0.5, 0.7
_CONCEIVABLE = 0.15  # This chance is enough if something else already speaks for a message.
_BEYOND_DOUBT = 0.9  # No real problem among the training examples came near this.
_ECHO = 0.2
_SEARCHED = 20_000  # characters of a body
_NEWS_FOR = timedelta(hours=12)


@dataclass(frozen=True)
class Ground:
    """A record that makes the event matter, and so is shown beside it."""

    kind: str  # that of a `Touch` or of a `Fact`
    line: str
    sentence: str = ""  # of the event, if that is what bears on it


async def weigh(task: Task) -> list[Ground] | None:
    """What to show beside the event, or None if it is not worth a message."""
    event, details = task.event, task.event.details
    sure = [Ground(each.kind, each.line) for each in details.touches if each.state == "sure"]
    if sure or await _was_asked_for_exactly(task):
        return sure
    is_no_news = (details.signals.kind, details.signals.status) == ("calendar", "soon")
    if not (event.grave or details.asked) and (is_no_news or _answers_somebody_else(task)):
        return None
    known = await task.read(lambda tx: background.closest(tx, event, task.settings))
    if _is_a_plain_fact(event):
        is_ruled_out = not (event.is_pressing or details.asked) and await _is_waved_away(
            task, known
        )
        return None if is_ruled_out else []
    if not (kind := details.opinion):
        question = opinion.question(opinion.case_of(event, known, task.settings))
        odds = await task.model.decide(question)
        found = Opinion.from_answer(odds.chances, event, known)
        if not _matters(event, found, odds):
            return None
        kind = found.likeliest(matters=True)
    if not (known and kind in opinion.BY_WHAT_IS_KNOWN):
        return []
    if fact := await _borne_on(task, known):
        return [_ground(task, fact)]
    return [] if event.grave or details.asked else None


async def _was_asked_for_exactly(task: Task) -> bool:
    """Whether code matched it, by a rule or a sender. A model may have misread a mere topic."""
    details = task.event.details
    if not details.asked:
        return False
    stored = await task.read(lambda tx: [preferences.get(tx, b.id) for b in details.preferences])
    return details.by_rule or not stored or any(each and not each.is_for_all for each in stored)


def _is_a_plain_fact(event: Event) -> bool:
    """Whether its fields show that it matters. A small model takes it for somebody else's."""
    details, signals = event.details, event.details.signals
    if signals.kind == "calendar":
        return signals.status in ("cancelled", "moved")
    return signals.kind in FACTUAL and not (details.note or details.second_look)


async def _is_waved_away(task: Task, known: Sequence[Fact]) -> bool:
    """Asked about a refusal and an event together, a small model guesses.

    So it is asked about the refusal alone, and then whether the event is about that subject.
    """
    sentences = [
        each for fact in known if fact.kind != "calendar" for each in sentences_of(fact.text)
    ]
    for sentence in _closest(task, sentences, 1):
        stance = await task.model.choose("guide_events.stance", head(sentence, 80))
        if stance.best == "important":
            return False
        if stance.of("ignore") > _LIKELY:
            topic = await topic_of(task.model, sentence)
            about = asking.question("about", heeding.shown(task.event), topic=topic)
            if (await task.model.decide(about)).of("yes") > _CLEARLY:
                return True
    return False


def _matters(event: Event, found: Opinion, odds: Odds) -> bool:
    """`odds` are the model's own, and `found` has been checked against the records."""
    if event.grave:
        # Triage goes by alarming words, which an all-clear has too. An advert is no such case,
        # since a true warning reads much like a fraud.
        return not (odds.is_calibrated and odds.of(Kind.SETTLED, Kind.ROUTINE) >= _BEYOND_DOUBT)
    if event.details.asked:  # Even dull news of that topic is wanted, but not an advert for it.
        return odds.of(Kind.ADVERT) < _SURE
    return found.chance >= opinion.ENOUGH


async def _borne_on(task: Task, known: Sequence[Fact]) -> Fact | None:
    """The fact that the event bears on. Words pick it, or else the model must find one."""
    event, settings = task.event, task.settings
    if fact := next((each for each in known if each.is_linked), None):
        return fact
    today, body = f"{event.at.astimezone(settings.zone):%a %Y-%m-%d}", head(event.body, 200)
    text = prompts.render("preferences.event", sender=_sender(event), text=body)
    chances = {}
    for each in known:
        question = asking.question("affects", text, plan=each.line(event.at, settings), today=today)
        chances[each] = (await task.model.decide(question)).of("yes")
    best = max(chances, key=chances.__getitem__)
    return best if chances[best] >= _CONCEIVABLE else None


def _ground(task: Task, fact: Fact) -> Ground:
    event, settings = task.event, task.settings
    words = background.telling(fact.text, settings)
    sentences = sentences_of(one_line(event.body, _SEARCHED))
    sentence = max(sentences, key=lambda each: background.shared(each, words, settings), default="")
    line = fact.text
    if fact.kind == "calendar" and fact.at:
        line += f", {fact.at.astimezone(settings.zone):%a %d %b %H:%M}"
    return Ground(fact.kind, line, head(sentence, 80))


def _words(task: Task) -> frozenset[str]:
    return background.words_in(task.event, task.settings)


def _answers_somebody_else(task: Task) -> bool:
    """In a room, a request with no name is for whoever spoke last. A small model misses that."""
    event, signals = task.event, task.event.details.signals
    is_in_a_room = signals.kind == "chat" and not (signals.direct or signals.bulk)
    names = {*terms(task.settings.owner.name), *terms(event.details.me)}
    is_a_request = event.details.opinion == Kind.DECISION
    if not (is_in_a_room and is_a_request) or names & set(terms(event.body)):
        return False
    me = Me(as_it_came(event), [handle(each) for each in task.settings.owner.handles])
    others = [each.sender for each in event.details.context if each.sender != event.sender]
    return bool(others) and not me.among([others[-1], *signals.to, *signals.parent_authors])


async def is_known(task: Task, about_to_be_told: Sequence[str]) -> bool:
    signals = task.event.details.signals
    # A calendar mostly drops an entry after a mail has said so, and then has nothing to add.
    least = _ECHO if (signals.kind, signals.status) == ("calendar", "cancelled") else 0.5
    told = [*await task.read(_lately_said), *about_to_be_told]
    for text in _closest(task, told, 3):
        if await _chance(task, "known", text.removeprefix("> ")) > least:
            return True
    return False


def _lately_said(tx: Tx) -> list[str]:
    recent = messages.since(tx, tx.now - _NEWS_FOR)
    told = [each.text for each in recent if each.about and each.state != "withheld"]
    return [*(text for _, text in remarks.within(tx, _NEWS_FOR)), *told]


def _closest(task: Task, texts: Iterable[str], least: int) -> list[str]:
    """The texts that share the most words with the event, and at least so many."""
    own, newest_first = _words(task), list(texts)[::-1]
    shared = {text: len(own & background.telling(text, task.settings)) for text in newest_first}
    closest = sorted(shared, key=lambda text: -shared[text])[:_RECORDS]
    return [text for text in closest if shared[text] >= least]


async def answers(task: Task, follow_up: str) -> bool:
    return await _chance(task, "answers", follow_up) > _SURE


async def _chance(task: Task, question: str, record: str) -> float:
    kind = f"guide_events.{question}"
    text = prompts.render(f"{kind}.text", event=shown(task.event), record=one_line(record, 300))
    return (await task.model.choose(kind, text)).of("yes")


def _sender(event: Event) -> str:
    return one_line(event.sender.partition("<")[0] or event.source, 60)


def shown(event: Event, tokens: int = 150) -> str:
    body = head(one_line(event.body, 8000), tokens)
    return quote(f"{_sender(event)}: {one_line(event.title)}\n{body}".strip())
