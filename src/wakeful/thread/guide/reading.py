"""Finds what the owner wants, by a broad question and then a narrower one."""

from dataclasses import dataclass, replace

from wakeful import prompts
from wakeful.core.sentences import sentences_of
from wakeful.core.text import head
from wakeful.system import links
from wakeful.thread.guide.asking import Asker, Odds
from wakeful.thread.guide.intents import INTENTS

_READ = 300  # tokens of a message
_SURE = 0.6  # With a lower chance than this, nothing is changed without asking.
_IN_PASSING = 0.85  # One sentence of several needs this chance to count as a request of its own.
_FAVOUR = 14  # What a certain first answer favours counts 15 times in the next question.
_MAY_BE_A_FACT = 0.25
_SENTENCES = 5
_GREETING = 15  # characters
_CLEARLY = 0.7  # With this chance, what a message asks to have stored overrules its intent.
# The intents that store something new, and that a small model mistakes for one another.
_STORING = ("remind", "routine", "mute", "alert", "quiet", "each_event", "note", "rule")
_TALK = ("chat", "device")


@dataclass(frozen=True)
class Reading:
    intent: str
    chance: float

    @property
    def is_sure(self) -> bool:
        return self.chance >= _SURE


async def intents_of(model: Asker, said: str) -> list[Reading]:
    """The intents of a message, in the order in which they are to be served."""
    found = await _of_each_sentence(model, said)
    if len(said) <= _GREETING and found[0].intent == "chat" and found[0].is_sure:
        return found  # It has no room for a request in passing, and a first "hi" is slow enough.
    return _corrected(found, await model.choose("guide.storing", head(said, _READ)), said)


def _corrected(found: list[Reading], storing: Odds, said: str) -> list[Reading]:
    """Weigh in what the message asks to have stored, which is often said only in passing."""
    stored, is_long = Reading(storing.best, storing.of(storing.best)), len(sentences_of(said)) > 1
    if stored.intent == "nothing" or stored.chance < _CLEARLY:
        return [_tempered(each, 1 - storing.of("nothing")) for each in found]
    if rivals := [each for each in found if each.intent in _STORING]:
        rival = next((each for each in rivals if each.intent == stored.intent), rivals[0])
        # The question has no option for a Rule, which it takes for a note.
        is_a_rule = (rival.intent, stored.intent) == ("rule", "note")
        is_surer = stored.chance >= min(rival.chance, _IN_PASSING) and not is_a_rule
        is_beaten = is_surer or not rival.is_sure
        return [stored if each is rival and is_beaten else each for each in found]
    main = found[0]
    if INTENTS[main.intent].offer and main.is_sure:  # It knows finer kinds, such as a page watch.
        return found
    others = [each for each in found if each.is_sure and each.intent not in _TALK]
    if not is_long:
        return others or [stored]
    has_a_question = any(mark in said for mark in "?\N{FULLWIDTH QUESTION MARK}")
    return [stored, *(found if has_a_question else others)]


def _tempered(reading: Reading, chance_of_storing: float) -> Reading:
    # A fact is kept though nobody asked for that, and the question knows nothing of Rules.
    if reading.intent not in _STORING or reading.intent in ("note", "rule"):
        return reading
    return replace(reading, chance=min(reading.chance, (reading.chance + chance_of_storing) / 2))


async def _of_each_sentence(model: Asker, said: str) -> list[Reading]:
    """The main intent of a message, and then any other that one of its sentences has."""
    found = [await intent_of(model, said)]
    sentences = sentences_of(said)
    for sentence in sentences if 1 < len(sentences) <= _SENTENCES else ():
        other = await intent_of(model, sentence, _IN_PASSING)
        if other.chance < _IN_PASSING or other.intent in ("chat", "note", "device"):
            continue
        if found[0].intent in ("chat", "note") or found[0].chance < _IN_PASSING:
            found[0] = other
        elif all(_subject(other) != _subject(each) for each in found):
            found.append(other)
    return found


async def intent_of(model: Asker, said: str, least: float = 0) -> Reading:
    """Follow the questions of prompts/guide_intents.toml until one leads to an intent.

    Once the chance has fallen below `least`, no further question is asked.
    """
    questions = prompts.lookup("guide_intents")
    name, chance, unasked = "link" if links.first(said) else "any", 1.0, set(questions)
    favoured: dict[str, float] = {}
    while name in unasked and chance >= least:
        unasked.remove(name)
        odds = await model.choose(f"guide_intents.{name}", head(said, _READ))
        weighed = odds.weighed({intent: 1 + _FAVOUR * each for intent, each in favoured.items()})
        for option, intents in questions[name].get("favours", {}).items():
            favoured |= dict.fromkeys(intents, odds.as_asked.get(option, 0))
        best, outcomes = weighed.best, [weighed.best]
        # A fact looks much like small talk. If it is a close call, the next question settles it.
        if name == "any" and best == "chat" and weighed.of("note") >= _MAY_BE_A_FACT:
            best, outcomes = "note", ["chat", "note"]
        name, chance = best, min(chance, weighed.of(*outcomes))
    return Reading(name, chance)


def _subject(reading: Reading) -> str:
    """Each intent is given the whole message, so two that use one tool would repeat each other."""
    return INTENTS[reading.intent].tool or reading.intent
