"""Asks a multiple-choice question as a request for one word, and reads the reply."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from wakeful import prompts
from wakeful.core.model import Assistant, Question, Request, User
from wakeful.core.text import digest

_CLAUSE_END = re.compile(r"[\n:;,!]|\.(?:\s|$)|\s[-\u2013\u2014(]")
_DECORATION = " \t\n*_`\"'\u201c\u201d[]{}()#>."


@dataclass(frozen=True)
class Token:
    """A token of a reply, and the log-probability of each likely token in its place."""

    text: str
    likely: tuple[tuple[str, float], ...]


def as_request(question: Question, room: int) -> Request:
    words = ", ".join(question.options)
    system = prompts.render("models.choice.system", instructions=question.instructions, words=words)
    examples = (
        turn for text, option in question.examples for turn in (User(text), Assistant(option))
    )
    return Request(
        system,
        (User(question.text, steady=question.steady),),
        max_tokens=room,
        examples=tuple(examples),
        conversation=f"choice:{digest(system)[:16]}",
        is_extended=False,
        priority=question.priority,
        timeout=question.timeout,
    )


def named_in(text: str, options: Sequence[str]) -> str | None:
    """The one option that is a clause by itself, so that "No idea" does not choose "no"."""
    clauses = {clause.strip(_DECORATION).casefold() for clause in _CLAUSE_END.split(text)}
    named = [option for option in options if option.casefold() in clauses]
    return named[0] if len(named) == 1 else None


def probabilities(
    tokens: Sequence[Token], answer: str, named: str, options: Sequence[str]
) -> dict[str, float] | None:
    """Weigh the options at the place where the model named one. None if the tokens do not say.

    Options may begin with the same token, so the reply is followed until they part.
    """
    weights = dict.fromkeys(options, 0.0)
    written, reached = "", 1.0
    for token in _from_the_word(tokens, answer, named):
        taken = 0.0
        for text, logprob in token.likely:
            chance = reached * math.exp(min(logprob, 0))
            if text == token.text:
                taken = chance
                continue
            fitting = _begun_by(written + text, options)
            for option in fitting:
                weights[option] += chance / len(fitting)
        written, reached = written + token.text, taken
        if _begun_by(written, options) == [named]:
            break
    if not (written and reached):
        return None
    weights[named] += reached
    total = sum(weights.values())
    return {option: weight / total for option, weight in weights.items()}


def _from_the_word(tokens: Sequence[Token], answer: str, named: str) -> Sequence[Token]:
    """The tokens from the chosen word on. Some servers list the thinking's tokens before them."""
    whole = "".join(token.text for token in tokens)
    if (start := whole.rfind(answer)) < 0:
        return ()
    word = re.compile(rf"(?<![^\W_]){re.escape(named)}(?![^\W_])", re.I).search(whole, start)
    end = 0
    for place, token in enumerate(tokens):
        end += len(token.text)
        if word and end > word.start():
            return tokens[place:]
    return ()


def _begun_by(text: str, options: Sequence[str]) -> list[str]:
    start = text.lstrip(_DECORATION).casefold()
    begun = [option for option in options if start and option.casefold().startswith(start)]
    word = start.rstrip(_DECORATION + ",")
    return begun or [option for option in options if option.casefold() == word]
