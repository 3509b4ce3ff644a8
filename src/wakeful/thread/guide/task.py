"""What the function that serves an intent is given: the request, the model and the tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from wakeful.config.memory import Memory
from wakeful.config.settings import Settings
from wakeful.store.db.tx import Tx
from wakeful.store.tables import state
from wakeful.store.tables.events import Event
from wakeful.store.tables.messages import Message
from wakeful.thread.guide.asking import Asker
from wakeful.thread.wake import Result, Wake

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    wake: Wake
    model: Asker
    event: Event  # the owner's message, or whatever else is being dealt with
    memory: Memory
    said: str = ""  # the owner's own words; after a question of ours, their answer is added
    intent: str = ""
    told: Message | None = None  # the unprompted message that their words react to
    has_stored: bool = False  # Another request in the same message has been carried out.

    @property
    def settings(self) -> Settings:
        return self.wake.meter.settings

    @property
    def now(self) -> datetime:
        return self.wake.meter.ledger.clock.now()

    def has(self, tool: str) -> bool:
        return tool in self.wake.composer.tools

    async def read(self, look: Callable[[Tx], T]) -> T:
        return await self.wake.meter.ledger.read(look)

    async def call(self, tool: str, /, **arguments: object) -> Result:
        """Call one of the thread's tools, with every check that a model's own call would meet."""
        return await self.call_about([self.event], tool, **arguments)

    async def call_about(self, about: Sequence[Event], tool: str, /, **arguments: object) -> Result:
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        return await self.wake.call(tool, given, about)

    async def do(self, tool: str, /, **arguments: object) -> str:
        """Call a tool that stores or starts something, and return what is left to say."""
        result = await self.call(tool, **arguments)
        if result.failed:
            return f"I could not do that: {result.text}"
        return "" if result.has_receipt else result.text

    async def ask(self, question: str, *, is_an_offer: bool = False) -> str:
        """Return the question as the answer. The owner's reply runs this intent again."""
        asked = state.GuideQuestion(
            self.intent, self.said, question, self.now, self.event.id, is_an_offer
        )
        await self.wake.meter.ledger.write(state.GUIDE_QUESTION.put, asked)
        return question

    def serving(self, intent: str) -> "Task":
        return replace(self, intent=intent)
