"""The question whether an event is worth an interruption, and what its answer comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.core.event import Signals
from wakeful.core.model import Question
from wakeful.core.sentences import sentences_of
from wakeful.core.text import head, one_line, quote
from wakeful.inbox.opinions import background
from wakeful.inbox.opinions.background import Fact
from wakeful.store.tables.events import Event

_OPENING, _FURTHER = 5, 3  # sentences of a long body are shown
_SENTENCE = 70  # tokens
# In the training examples, 79% of true links share a word, and 15% of unrelated pairs do.
_WITH_NO_WORD = 0.1
_WITH_NO_WORD_OF_A_MUTE, _NEVER = 0.4, 0.01
_SEARCHED = 20_000  # characters of a body


class Kind(StrEnum):
    """What an event is to the owner. prompts/second_opinion.toml explains each to the model."""

    PROBLEM = "problem"
    DECISION = "decision"
    AFFECTS = "affects"
    WANTED = "wanted"
    ELSEWHERE = "elsewhere"
    SETTLED = "settled"
    ADVERT = "advert"
    ROUTINE = "routine"
    CHAT = "chat"
    UNWANTED = "unwanted"


ENOUGH = 0.4  # An event needs this chance of mattering to reach the owner.
BY_WHAT_IS_KNOWN = (Kind.AFFECTS, Kind.WANTED)
MATTERING = (Kind.PROBLEM, Kind.DECISION, *BY_WHAT_IS_KNOWN)


@dataclass(frozen=True)
class Opinion:
    chances: Mapping[str, float]

    @classmethod
    def from_answer(
        cls, chances: Mapping[str, float], event: Event, known: Sequence[Fact]
    ) -> "Opinion":
        """A small model goes by how a message sounds, so the records check what it says of them.

        It sees a link in any bulletin with a change in it, and a refusal behind any small request.
        """
        if any(each.is_linked for each in known):
            return cls(chances)
        weights = dict.fromkeys(BY_WHAT_IS_KNOWN, _WITH_NO_WORD)
        if not event.details.signals.bulk:  # A mailing that sounds unwanted is mostly an advert.
            has_a_mute = any(each.is_a_mute for each in known)
            weights[Kind.UNWANTED] = _WITH_NO_WORD_OF_A_MUTE if has_a_mute else _NEVER
        odds = {kind: chances.get(kind, 0) * weights.get(kind, 1) for kind in Kind}
        return cls({kind: each / sum(odds.values()) for kind, each in odds.items()})

    def of(self, *kinds: Kind) -> float:
        return min(sum(self.chances.get(kind, 0) for kind in kinds), 1.0)

    @property
    def chance(self) -> float:
        """That it matters. The kinds are added up, since a model may be torn between two."""
        return self.of(*MATTERING)

    def likeliest(self, *, matters: bool) -> Kind:
        return max((kind for kind in Kind if (kind in MATTERING) == matters), key=self.of)


@dataclass(frozen=True)
class Case:
    """All that the question shows."""

    owner: str
    today: str
    known: Sequence[str]
    via: str  # a key of [via] in the prompt
    sender: str
    text: str

    def shown(self) -> str:
        message = prompts.render("second_opinion.sender", sender=self.sender, text=self.text)
        return prompts.render(
            "second_opinion.message",
            owner=one_line(self.owner, 80) or prompts.render("second_opinion.nameless"),
            known=quote("\n".join(self.known) or prompts.render("second_opinion.nothing")),
            today=self.today,
            via=prompts.lookup("second_opinion.via")[self.via],
            message=quote(message),
        )


def question(case: Case) -> Question:
    kinds = prompts.lookup("second_opinion.kinds")
    listed = "\n".join(f"{kind}: {kinds[kind]}" for kind in Kind)
    examples = tuple(
        (Case(**{key: each[key] for key in each if key != "kind"}).shown(), each["kind"])
        for each in prompts.lookup("second_opinion.examples")
    )
    instructions = prompts.render("second_opinion.instructions", kinds=listed)
    return Question(instructions, case.shown(), tuple(kind.value for kind in Kind), examples)


def case_of(event: Event, known: Sequence[Fact], settings: Settings) -> Case:
    details, owner = event.details, settings.owner
    name = owner.name or details.me or next(iter(owner.handles), "")
    if (me := details.me) and "@" not in me and me.casefold() != name.casefold():
        name = f"{name} ({me})"
    sender = event.sender.partition("<")[0].strip() or event.sender or event.source
    where = f" in {details.stream}" if details.stream.startswith("#") else ""
    earlier = [
        prompts.render(
            "second_opinion.earlier",
            sender=one_line(each.sender, 80),
            body=one_line(each.body, 200),
        )
        for each in details.context[-3:]
    ]
    text = (one_line(event.title), *earlier, _excerpt(event, known, settings))
    return Case(
        name,
        f"{event.at.astimezone(settings.zone):%A}",
        [each.line(event.at, settings) for each in known],
        _via(details.signals),
        one_line(sender + where),
        "\n".join(filter(None, text)),
    )


def _via(signals: Signals) -> str:
    if signals.kind == "chat":
        return "dm" if signals.direct else "room"
    if signals.kind == "mail":
        return "bulk" if signals.bulk else "auto" if signals.automated else "mail"
    return "hook"


def _excerpt(event: Event, known: Sequence[Fact], settings: Settings) -> str:
    """The beginning of the body, and the later sentences that share most with what is known."""
    sentences = sentences_of(one_line(event.body, _SEARCHED))
    if len(sentences) <= 1:  # It may be a list or a log, with no full stops.
        return head(one_line(event.body, _SEARCHED), _OPENING * _SENTENCE)
    words = background.telling(" ".join(each.text for each in known), settings)
    later = range(_OPENING, len(sentences))
    best = sorted(later, key=lambda at: -background.shared(sentences[at], words, settings))
    kept = {*range(_OPENING), *best[:_FURTHER]}
    return " ".join(
        head(sentence, _SENTENCE) if at in kept else "[…]"
        for at, sentence in enumerate(sentences)
        if at in kept or at - 1 in kept
    )
