"""The types of which a thread tool is made, and the context in which it is called."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wakeful import prompts
from wakeful.config.home import Home
from wakeful.config.settings import Settings
from wakeful.config.tables.triage import Level
from wakeful.core import pasted
from wakeful.core.errors import BadInput
from wakeful.core.model import ToolSpec
from wakeful.core.provenance import Provenance, Voice
from wakeful.core.shape import schema
from wakeful.core.tool import Outcome
from wakeful.loop.meter import Meter
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, undos
from wakeful.store.tables.cards import Action, Occasion, State
from wakeful.store.tables.events import Event
from wakeful.thread.privacy import influence, sendable
from wakeful.thread.speaking import cards, lanes, origins, topics
from wakeful.thread.speaking.answers import Effect

DEEPEST = 4  # dispatches and schedules in a chain, before the owner must speak again
_COVERS_THE_ERRAND = (
    "If you allow it, I also make other look-ups for this entry, "
    "written only from the entry and your calendar rule."
)


@dataclass(frozen=True)
class WakeContext:
    """The wake in which a tool is called."""

    home: Home
    settings: Settings
    wake: int
    turn: int  # the entry that holds the call
    owed: Sequence[Event]  # the events that this wake must handle
    looked: Collection[str] = ()  # the tools whose results it has seen since the owner last spoke
    receipts: list[str] = field(default_factory=list)
    # What a look-up found, as the owner may be shown it, without what is meant for a model.
    listed: list[str] = field(default_factory=list, kw_only=True)
    meter: Meter = field(kw_only=True)  # for a tool that makes a model call of its own
    from_the_view: bool = True  # Whoever made the call has read the thread, as a guide has not.
    topic: str = field(default="", kw_only=True)  # the lane that this call names

    @property
    def provenance(self) -> Provenance:
        return events.provenance_of(self.owed)

    @property
    def has_other_voices(self) -> bool:
        """Whether a stranger's event, or forwarded or quoted text, is among the wake's causes."""
        return self.provenance.voice is Voice.OUTSIDE or self.provenance.pasted

    @property
    def forwards(self) -> bool:
        """Whether the owner has passed on somebody else's text, and not merely replied to ours."""
        return any(pasted.is_in(pasted.without_reply(words)) for words in self.owner_words)

    @property
    def prompted(self) -> bool:
        """Whether the wake follows from a request of the owner's."""
        return any(event.prompted for event in self.owed)

    @property
    def invited(self) -> bool:
        """Whether it is prompted, or a triage rule, a subscription or HEARTBEAT.md asks for it."""
        return self.prompted or any(event.details.asked for event in self.owed)

    @property
    def on_the_owners_word(self) -> bool:
        """Whether the owner or their schedule began this wake, and it has read no outside text."""
        theirs = all(
            e.kind == "owner" or (e.kind == "heartbeat" and e.prompted and not e.depth)
            for e in self.owed
        )
        return theirs and not self.forwards and influence.READS_OUTSIDE.isdisjoint(self.looked)

    @property
    def urgent(self) -> bool:
        return any(event.urgent for event in self.owed)

    @property
    def depth(self) -> int:
        """The place in the chain of any job or schedule that this wake starts."""
        return 0 if self.owner_words else 1 + max((e.depth for e in self.owed), default=0)

    @property
    def owner_words(self) -> list[str]:
        return [event.body for event in self.owed if event.kind == "owner"]

    def receipt(self, tx: Tx, text: str, *undo: undos.Step) -> str:
        """Show the owner what was really stored, with Undo if there are steps for it."""
        if not self.owner_words:
            return text
        undos.receipt(tx, text, *undo, logged=True)
        self.receipts.append(text)
        return prompts.render("thread_tools.owner.receipt", text=text)

    def offer(self, tx: Tx, action: Action, question: str, text: str) -> str:
        """Put a card before the owner in place of acting. Returns what to tell the model."""
        if self.level(tx) == "muted":
            raise BadInput(prompts.render("thread_tools.owner.card_in_muted_lane"))
        if (plan := self.provenance.plan) and isinstance(action, sendable.GATHERS):
            if waiting := sendable.errand_cards(tx, plan, State.WAITING):
                return prompts.render("thread_tools.owner.card_for_errand", card=waiting[0].id)
            if not sendable.errand(tx, self.provenance):
                question += f" {_COVERS_THE_ERRAND}"
        occasion = Occasion(self.wake, self.prompted, self.depth, self.provenance)
        card = cards.offer(tx, action, question, text, occasion)
        if self.owner_words:
            self.receipts.append(question)
        return prompts.render("thread_tools.owner.card", card=card.id)

    def lane(self, tx: Tx) -> str:
        """The lane of the jobs, cards and look-ups of this wake."""
        about = origins.causes(tx, self.owed)
        if not (about or self.invited):
            about = origins.read_in(tx, self.wake)
        return self.lane_of(tx, about)

    def lane_of(self, tx: Tx, about: Sequence[Event]) -> str:
        """The model's name for a lane counts only where no outside event lies behind the work."""
        lane = lanes.of_work(tx, self.settings, self.owed, about)
        if about or lane != lanes.GENERAL or self.provenance.voice is Voice.OUTSIDE:
            return lane
        return topics.enter(tx, self.settings, self.topic, invited=self.invited)

    def level(self, tx: Tx) -> Level:
        """What this wake may do. No lane limits what the owner asked for, or mutes an alarm."""
        level = "act" if self.invited else lanes.level(tx, self.settings, self.lane(tx))
        return "ask" if level == "muted" and any(e.is_pressing for e in self.owed) else level


@dataclass(frozen=True)
class InLedger:
    """A body that runs in the transaction that stores its result, so both happen or neither."""

    run: Callable[[Tx, WakeContext, Any], str]


@dataclass(frozen=True)
class WithIO:
    """A body that does I/O. It runs before its result is stored, so must be harmless to repeat."""

    run: Callable[[Ledger, WakeContext, Any], Awaitable[str | Outcome]]


@dataclass(frozen=True)
class ThreadTool:
    name: str
    description: str
    shape: type  # the dataclass of its arguments
    effect: Effect
    body: InLedger | WithIO
    enums: Mapping[str, Sequence[str]] | None = None  # the allowed values of some arguments

    def spec(self) -> ToolSpec:
        return self._spec

    @cached_property
    def _spec(self) -> ToolSpec:
        parameters = schema(self.shape)
        for name, values in (self.enums or {}).items():
            parameters["properties"][name]["enum"] = list(values)
        for each in (parameters, *parameters["properties"].values()):
            if each.get("required") == []:  # Every byte here is sent with every request.
                del each["required"]
        return ToolSpec(self.name, self.description, parameters)
