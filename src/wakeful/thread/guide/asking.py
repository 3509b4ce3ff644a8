"""The three things that a small model is asked to do: choose, fill in a form, and write.

Each kind of request is a table in prompts/guide*.toml. Its instructions and examples never change,
so the model has them cached, and reads only the few lines that are new.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from wakeful import prompts
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.job import Limits
from wakeful.core.model import (
    Assistant,
    Message,
    Priority,
    Progress,
    Question,
    Reply,
    Request,
    User,
)
from wakeful.core.text import clean, terms, tokens_in
from wakeful.core.words import COMMON
from wakeful.loop.budget import Account
from wakeful.loop.loop import Tally, check_limits
from wakeful.loop.meter import Meter, size_of

TEXT = {"type": "string", "maxLength": 240}  # Unbounded, a small model may run on for minutes.
_COPIED = 6  # words


def is_from(said: str, copied: str, share: float = 0.5) -> bool:
    """Whether the owner used more than this share of the words, which are else the model's own."""
    own, words = set(terms(said)), terms(copied)
    words = [word for word in words if word not in COMMON] or words
    # A script without spaces has no words to compare.
    found = [word in own or (not word.isascii() and word in said.casefold()) for word in words]
    return sum(found) > share * len(found)


def words_from(said: str) -> dict[str, Any]:
    """The schema of a field that is empty, or holds a few words in a row from this text."""
    words = re.findall(r"[^\s,;!?]+", said)
    runs = (words[start : start + n] for start in range(len(words)) for n in range(1, _COPIED + 1))
    return {"enum": ["", *dict.fromkeys(" ".join(run) for run in runs)]}


def form(**fields: Mapping[str, Any]) -> dict[str, Any]:
    """The schema of an object that has exactly these fields."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


@dataclass(frozen=True)
class Odds:
    """How likely each option of a question is. They add up to 1."""

    chances: Mapping[str, float]
    # The chance of each option as it was put, before those with one outcome were added up.
    as_asked: Mapping[str, float] = field(default_factory=dict)
    is_calibrated: bool = False

    @property
    def best(self) -> str:
        return max(self.chances, key=self.chances.__getitem__)

    def of(self, *options: str) -> float:
        return sum(self.chances.get(option, 0) for option in options)

    def weighed(self, weights: Mapping[str, float]) -> "Odds":
        """The odds if some options count several times."""
        chances = {option: each * weights.get(option, 1) for option, each in self.chances.items()}
        return Odds(chances).among(chances)

    def among(self, options: Collection[str]) -> "Odds":
        """The odds if only these options are possible."""
        if not (total := self.of(*options)):
            return Odds(dict.fromkeys(options, 1 / len(options)))
        return Odds({option: self.of(option) / total for option in options})


@dataclass(frozen=True)
class Asker:
    meter: Meter
    account: Account
    within: tuple[Limits, Tally] | None = None  # the wake's limits, and what it has used

    async def choose(self, kind: str, text: str) -> Odds:
        odds, leads_to = await self.decide(question(kind, text)), _table(kind).get("leads_to", {})
        # Several options may lead to one outcome, which then has all their chances.
        outcomes: defaultdict[str, float] = defaultdict(float)
        for option, chance in odds.chances.items():
            outcomes[leads_to.get(option, option)] += chance
        return Odds(dict(outcomes), odds.chances)

    async def decide(self, question: Question) -> Odds:
        """A model that names none of the options leaves them all equally likely."""
        question = replace(question, priority=self._priority, timeout=self._time_left())
        try:
            decision = await self.meter.choose(question, self.account)
        except Failure as failure:
            if failure.kind is not ErrorClass.INVALID:
                raise
            return Odds({}).among(question.options)
        if self.within:
            self.within[1].tokens += decision.usage.counted
        chances = decision.probabilities or {decision.option: 1.0}
        return Odds(chances, is_calibrated=decision.is_calibrated)

    async def fill(self, kind: str, text: str, schema: Mapping[str, Any]) -> dict[str, Any]:
        """Return the form as the model filled it in. One that does not fit raises a Failure."""
        from jsonschema import Draft202012Validator  # slow to import

        written = (await self._complete(replace(_request(kind, text), schema=schema))).message.text
        with suppress(ValueError):
            filled, _ = json.JSONDecoder(strict=False).raw_decode(written, written.index("{"))
            if Draft202012Validator(schema).is_valid(filled):
                return dict(filled)
        raise Failure(ErrorClass.INVALID, "the model did not fill in the form that it was given")

    async def write(self, kind: str, text: str, progress: Progress | None = None) -> str:
        return _words(await self._complete(_request(kind, text), progress))

    async def converse(self, system: str, turns: Sequence[Message], progress: Progress) -> str:
        return _words(await self._complete(Request(system, tuple(turns)), progress))

    async def _complete(self, request: Request, progress: Progress | None = None) -> Reply:
        request = replace(
            request,
            max_tokens=self.meter.settings.model.reply_tokens,
            priority=self._priority,
            timeout=self._time_left(),
        )
        size = tokens_in(request.system) + sum(map(size_of, (*request.examples, *request.messages)))
        reply = await self.meter.complete(request, self.account, size, progress)
        if self.within:
            self.within[1].add(reply)
        return reply

    @property
    def _priority(self) -> Priority:
        return Priority.OWNER if self.account.purpose == "owner" else Priority.THREAD

    def _time_left(self) -> timedelta | None:
        """Raises LimitReached if the wake has used up its time or its tokens."""
        if not self.within:
            return None
        (limits, tally), now = self.within, self.meter.ledger.clock.now()
        check_limits(limits, tally, now)
        return tally.deadline(limits) - now


def _table(kind: str) -> dict[str, Any]:
    table = dict(prompts.lookup(kind))
    # With `asks`, it puts another table's question, and has outcomes of its own.
    return prompts.lookup(table["asks"]) | table if "asks" in table else table


def question(kind: str, text: str) -> Question:
    table = _table(kind)
    listed = "\n".join(f"{word}: {meaning}" for word, meaning in table["options"].items())
    examples = tuple((each["text"], each["answer"]) for each in table.get("examples", ()))
    return Question(f"{table['instructions']}\n{listed}", text, tuple(table["options"]), examples)


def _request(kind: str, text: str) -> Request:
    table = prompts.lookup(kind)
    examples: list[Message] = []
    for example in table.get("examples", ()):
        answer = example["answer"]
        if not isinstance(answer, str):
            answer = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
        examples += [User(example["text"]), Assistant(answer)]
    return Request(
        table["instructions"],
        (User(text),),
        examples=tuple(examples),
        conversation=f"guide:{kind}",
        is_extended=False,
    )


def _words(reply: Reply) -> str:
    text = clean(reply.message.text).strip()
    return f"{text} […]" if text and reply.cut_off else text
