"""Has a model read the owner's words, such as a Rule in MEMORY.md, into a calendar rule."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from wakeful import prompts
from wakeful.core.errors import BadInput, ErrorClass, Failure
from wakeful.core.text import head, one_line, quote
from wakeful.core.when import Offset
from wakeful.loop.budget import Account
from wakeful.loop.meter import Meter
from wakeful.preferences import asking, cues
from wakeful.preferences.rules import Keep
from wakeful.store.db.tx import Tx
from wakeful.store.tables import calendar_rules, undos
from wakeful.store.tables.calendar_rules import Cues, NewCalendarRule

_MINUTES = {"minutes": 1, "hours": 60, "days": 24 * 60, "weeks": 7 * 24 * 60}
_SAME_WAKE = timedelta(minutes=10)


@dataclass(frozen=True)
class _Form:
    """The time is in its parts, so that the model does no arithmetic."""

    topic: str
    words: tuple[str, ...]
    tell: Literal["before_start", "at_start", "on_arrival", "at_end", "after_end", "any_time"]
    # The unit comes first, or a small model counts in minutes and then copies the word "hour".
    unit: Literal["minutes", "hours", "days", "weeks"]
    amount: int

    @property
    def timing(self) -> Offset | None:
        minutes = abs(self.amount) * _MINUTES[self.unit]
        return {
            "before_start": Offset("start", -(minutes or 30)),
            "at_start": Offset("start"),
            "on_arrival": Offset("end"),  # A small model does not take this for an end.
            "at_end": Offset("end"),
            "after_end": Offset("end", minutes),
            "any_time": None,
        }[self.tell]


async def from_words(meter: Meter, account: Account, rule: str) -> NewCalendarRule:
    prompt = prompts.lookup("calendar.form")
    examples = [(quote(each["rule"]), json.dumps(each["reply"])) for each in prompt["examples"]]
    shown = quote(head(rule, 400))
    form = await asking.fill(meter, account, prompt["instructions"], shown, _Form, examples)
    # The Rule is its own task, so none of the owner's conditions is lost.
    words = Cues((*form.words, *cues.of_topic(form.topic)))
    new = NewCalendarRule(form.topic, one_line(rule, 1000), words, form.timing, rule, True)
    try:
        calendar_rules.checked(new)
    except BadInput as error:
        raise Failure(ErrorClass.INVALID, str(error)) from None
    return new


async def read(meter: Meter, account: Account, rule: str) -> Keep:
    new = await from_words(meter, account, rule)

    def keep(tx: Tx) -> None:
        if not _was_just_set(tx, new):
            added = calendar_rules.add(tx, new)
            undos.receipt(tx, added.describe(), undos.RemoveCalendarRule(added.id))

    return keep


def _was_just_set(tx: Tx, new: NewCalendarRule) -> bool:
    """A model may store one request both with set_calendar_rule and with remember."""
    return any(
        not known.from_memory
        and known.at > tx.now - _SAME_WAKE
        and known.timing == new.timing
        and cues.occur(known.cues.words, " ".join(new.cues.words))
        for known in calendar_rules.active(tx)
    )


READERS = {"calendar": read}  # for RuleReading, by the kind of Rule
