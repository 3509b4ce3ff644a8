"""How each agent takes in events and the owner's words: wakeful, and its three baselines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from wakeful import prompts
from wakeful.arena.reporting.results import Agent
from wakeful.config.settings import Budget, Heartbeat, Settings
from wakeful.core.event import Incoming
from wakeful.core.text import quote
from wakeful.inbox.accept import accept, unjudged
from wakeful.owner.talk import say
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, messages
from wakeful.thread.tools.kit import InLedger, ThreadTool, WakeContext


@dataclass(frozen=True)
class Conduct:
    take: Callable[[Tx, Incoming, Settings], object]
    thinks: bool = False  # it has a model
    discerns: bool = False  # it has triage, lanes and caps

    def settings(self, usual: Settings) -> Settings:
        if self.discerns:
            return usual
        beats = usual.heartbeat if self.thinks else Heartbeat(None)
        thread = replace(usual.thread, screening=False)
        return replace(usual, heartbeat=beats, thread=thread, lanes={}, budget=Budget(None, None))

    def refit(self, tool: ThreadTool) -> ThreadTool:
        """Give a baseline the same tool with no lanes, so that nothing holds it back."""
        body = tool.body
        if self.discerns or not isinstance(body, InLedger):
            return tool

        def run(tx: Tx, context: WakeContext, args: Any) -> str:
            if tool.name == "feedback":
                return prompts.render("arena.feedback_noted")
            return body.run(tx, _Invited(**vars(context)), args)

        return replace(tool, body=InLedger(run))

    def hear(self, tx: Tx, settings: Settings, words: str) -> None:
        """Take in the owner's words. They are never a command, which the baselines would lack."""
        if self.discerns:
            say.hear(tx, settings, words)
        elif self.thinks:  # With no lanes, nothing but the model reads a reaction in them.
            events.add(tx, say.as_news(words))


class _Invited(WakeContext):
    @property
    def invited(self) -> bool:
        return True


def _triage(tx: Tx, event: Incoming, settings: Settings) -> None:
    accept(tx, [event], None, settings)


def _wake(tx: Tx, event: Incoming, settings: Settings) -> None:
    events.add(tx, unjudged(event))


def _forward(tx: Tx, event: Incoming, settings: Settings) -> None:
    if events.add(tx, unjudged(event)):
        text = "\n".join(filter(None, (event.sender, event.title, event.body)))
        messages.send(tx, "message", quote(text), urgent=event.urgent)


def _file(tx: Tx, event: Incoming, settings: Settings) -> None:
    events.add(tx, replace(unjudged(event), verdict="later"))


CONDUCTS: dict[Agent, Conduct] = {
    "wakeful": Conduct(_triage, thinks=True, discerns=True),
    "every-event": Conduct(_wake, thinks=True),
    "speak": Conduct(_forward),
    "silent": Conduct(_file),
}
