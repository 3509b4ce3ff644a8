"""One wake, as the conversation that the agent loop (loop/loop.py) plays.

At each step the loop calls next_request, ask and record, and then act for each tool call.
A guide (thread/guide/) takes the loop's place, and uses keep_up, call, answer and finish.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from secrets import token_hex

from wakeful import prompts
from wakeful.config.memory import Memory
from wakeful.core.errors import BadInput, Refused, WakefulError
from wakeful.core.model import Assistant, Reply, Request, ToolCall, arguments
from wakeful.core.text import suggest
from wakeful.core.tool import Outcome
from wakeful.loop.budget import Booked
from wakeful.loop.loop import LimitReached, is_all_thought
from wakeful.loop.meter import Meter
from wakeful.store.db.tx import Tx
from wakeful.store.tables import cards, events, log, wakes
from wakeful.store.tables.events import Event
from wakeful.thread import delays, endings, intake
from wakeful.thread.context import caching, compaction, entries
from wakeful.thread.context.composer import Composer, Step, is_only_tidying
from wakeful.thread.speaking import lanes
from wakeful.thread.speaking.answers import Answering, Preview
from wakeful.thread.tools import mail, web
from wakeful.thread.tools.kit import ThreadTool, WakeContext, WithIO

_OPENED = 4  # files of the owner's messages in one wake
_SAME_TURNS = 4  # A model that makes the same calls in this many turns in a row is stopped.


class NeedsGuide(WakefulError):
    """The capable models have failed, and the one that stands in for them is small."""


@dataclass(frozen=True)
class Result:
    """What came of a tool call."""

    text: str
    failed: bool = False
    has_receipt: bool = False  # The owner has been shown a receipt or a card.
    listed: tuple[str, ...] = ()  # What the tool found, for the owner, if it keeps such a list.


class Wake:
    def __init__(self, number: int, meter: Meter, soul: str) -> None:
        self.number = number
        self.meter = meter
        self._ledger = meter.ledger
        self._settings = meter.settings
        self.soul = soul
        self.has_guide = False  # A guide stands by, in case a request falls back to a small model.
        self._answering = Answering()
        has_files = meter.ledger.home.received.is_dir()
        self.composer = Composer(number, meter.settings, soul, self._answering, has_files=has_files)
        self._opened: set[str] = set()  # the calls that have opened the owner's files
        self.finished = False
        self.is_stuck_thinking = False  # The latest reply spent all its room on thinking.
        self.step: Step  # This is set by next_request.
        self._latest: tuple[datetime, Reply]  # when the model was last asked, and what it replied
        self._booked: Booked | None = None  # for the request that has just been composed
        self._has_more_room = False
        self._turn_entry = 0
        self._looked: Collection[str] = self._answering.done
        self._last_calls: list[tuple[str, str]] = []
        self._repeats = 0

    async def next_request(self) -> Request:
        """Do the I/O first, because the request is then composed in a single transaction."""
        memory = await self._prepare()
        if self._ledger.home.received.is_dir():
            await self._open_files(await self._ledger.write(self.composer.catch_up, memory))
        self.meter.load_prices()
        self.step, self._booked = await self._ledger.write(self._compose, memory)
        return replace(self.step.request, has_guide=self.has_guide)

    def _compose(self, tx: Tx, memory: Memory) -> tuple[Step, Booked | None]:
        """The call's cost is reserved in the same commit, unless the loop will enlarge the call."""
        step = self.composer.compose(tx, memory)
        if self._has_more_room:
            return step, None
        return step, self.meter.book(tx, step.request, step.account, step.size)

    async def _open_files(self, owed: Sequence[Event]) -> None:
        """Make the calls that show the model the owner's first files. It can ask for the others."""
        files = [(f"file_{e.id}_{n}", path) for e in owed for n, path in enumerate(e.details.files)]
        for call_id, path in files[:_OPENED]:
            if call_id in self._opened:
                continue
            self._opened.add(call_id)
            results = await self._ledger.read(log.visible, log.Kind.RESULT)
            if any(entry.data["call"] == call_id for entry in results):
                # A wake that broke off has logged the text, but pictures are not kept.
                with suppress(BadInput):
                    seen = await mail.understood(self._ledger.home, path)
                    self.composer.pictures.add(call_id, seen.pictures)
                continue
            call = ToolCall(
                call_id, "read_attachment", json.dumps({"path": path}, ensure_ascii=False)
            )
            await self._ledger.write(self._log_guided, Assistant(calls=(call,)))
            await self._act(call, None)

    async def _prepare(self) -> Memory:
        ledger, settings = self._ledger, self._settings
        if await ledger.read(cards.next_allowed):
            await web.look_up_allowed(self.meter, self.number)
        return await intake.read_memory(ledger, settings)

    def room_left(self) -> int:
        return self._settings.model.window - self.step.size

    async def ask(self, request: Request) -> Reply:
        step, asked = self.step, self._ledger.clock.now()
        booked, self._booked = self._booked, None
        self._has_more_room = request.has_more_room
        notice = delays.notice_if_slow(self._ledger, self._settings)
        async with notice, Preview(self._ledger, self.number) as preview:
            progress = preview.show if step.owner_is_waiting and not step.must_fold else None
            reply = await self.meter.complete(
                request, step.account, step.size, progress, write_follows=True, booked=booked
            )
        self._latest = asked, reply
        if reply.needs_guide:
            raise NeedsGuide
        if reply.cut_off and not (step.owner_is_waiting or reply.message.calls):
            # The text is for nobody, and it broke off before the model had decided what to do.
            # Discarding it makes the loop ask again with more room.
            reply = replace(reply, message=Assistant())
        self.is_stuck_thinking = is_all_thought(reply)
        return reply

    async def record(self, reply: Reply) -> None:
        self.finished = await self._ledger.write(self._record_turn, reply)
        calls = [(call.name, call.arguments) for call in reply.message.calls]
        self._repeats = self._repeats + 1 if calls and calls == self._last_calls else 1
        self._last_calls = calls
        if self._repeats >= _SAME_TURNS:
            raise LimitReached("repeats", f"the model kept making the same {calls[0][0]} call")

    def _record_turn(self, tx: Tx, reply: Reply) -> bool:
        """Log the model's turn, and return whether that ends the wake.

        The last turn, the answer to the owner and the end of the wake all commit together.
        """
        turn, answering = reply.message, self._answering
        wakes.check(tx, self.number)
        intake.note_success(tx)
        self.composer.learn_from(tx, self.step, reply)
        self._turn_entry = entries.append_turn(tx, turn, self.number, self.step.prefix)
        # All of a turn's calls were written before the model saw the result of any of them.
        self._looked = frozenset(answering.done)
        if turn.calls:
            wakes.note(tx, self.number, activity=turn.calls[0].name, preview="")
        if self.step.must_fold:
            return False  # Any text was about the fold, and is not for the owner.
        if turn.calls:
            answering.aside = turn.text or answering.aside
            return False

        text = f"{turn.text} […]" if turn.text and reply.cut_off else turn.text
        if not answering.close(tx, text, events.having(tx, "owed")):
            answering.keep(tx)
            return False
        self._go_to_sleep(tx)
        return True

    def _go_to_sleep(self, tx: Tx) -> None:
        endings.finish(tx, self.number, acted=self._answering.acted)
        caching.plan_renewal(tx, self.meter, *self._latest)

    async def act(self, call: ToolCall) -> None:
        """Run one tool call. A bad or refused call becomes an error result for the model."""
        result = await self._act(call, None)
        is_last = (call.name, call.arguments) == self._last_calls[-1]
        if call.name == "fold_context" and is_last and not result.failed:
            self.finished = await self._ledger.write(self._end_if_tidy)
        is_lone_message = call.name == "send_message" and len(self._last_calls) == 1
        if is_lone_message and self.step.ends_on_message and not result.failed:
            self.finished = await self._ledger.write(self._end_if_sent)

    def _end_if_sent(self, tx: Tx) -> bool:
        """Spare the closing turn, unless the model has to learn that its message was kept back."""
        if any(message.state == "withheld" for message in lanes.sent_in_this_wake(tx)):
            return False
        self._go_to_sleep(tx)
        return True

    def _end_if_tidy(self, tx: Tx) -> bool:
        """End a wake that came only to fold. A closing turn would pay for the new view in vain."""
        is_over = is_only_tidying(events.having(tx, "owed")) and not self.step.must_fold
        if is_over and self._settings.fold_after:
            self._go_to_sleep(tx)
            compaction.note_tidied(tx)
            return True
        return False

    async def keep_up(self) -> tuple[list[Event], Memory]:
        """Take in what is new, and return the events that are owed."""
        memory = await self._prepare()
        return await self._ledger.write(self.composer.keep_up, memory), memory

    def has_done(self, tool: str) -> bool:
        """Whether the tool has served the message in hand, perhaps in a wake that broke off."""
        return tool in self._answering.done

    async def call(self, tool: str, given: object, about: Sequence[Event]) -> Result:
        """Log a call as the model's turn, and make it as if only these events were owed."""
        call = ToolCall(f"call_{token_hex(8)}", tool, json.dumps(given, ensure_ascii=False))
        await self._ledger.write(self._log_guided, Assistant(calls=(call,)))
        return await self._act(call, {event.id for event in about})

    async def answer(self, event: Event, text: str) -> None:
        """Give the answer that this event waits for. With no text, a receipt may stand for it."""

        def close(tx: Tx) -> None:
            self._log_guided(tx, Assistant(text))
            self._answering.close(tx, text, _owed(tx, {event.id}), may_ask=False)
            self._answering.turn_to_next()
            self._answering.keep(tx)

        await self._ledger.write(close)

    async def finish(self) -> None:
        def end(tx: Tx) -> None:
            wakes.check(tx, self.number)
            intake.note_success(tx)
            endings.finish(tx, self.number, acted=self._answering.acted)

        await self._ledger.write(end)

    def _log_guided(self, tx: Tx, turn: Assistant) -> None:
        wakes.check(tx, self.number)
        self._turn_entry = entries.append_turn(tx, turn, self.number, "")
        self._looked = self._answering.done
        activity = turn.calls[0].name if turn.calls else wakes.THINKING
        wakes.note(tx, self.number, activity=activity, preview="")

    async def _act(self, call: ToolCall, only: set[int] | None) -> Result:
        try:
            return await self._run_tool(call, only)
        except (BadInput, Refused) as error:
            await self._ledger.write(self._log_result, call, f"Error: {error}", failed=True)
            return Result(str(error), failed=True)

    async def _run_tool(self, call: ToolCall, only: set[int] | None) -> Result:
        ledger, tools = self._ledger, self.composer.tools
        if call.name not in tools:
            hint = suggest(call.name, tools)
            raise BadInput(prompts.render("entries.no_such_tool", name=call.name, suggestion=hint))
        tool = tools[call.name]
        args: object = arguments(tool.shape, call)
        context = await ledger.read(self._context, only)
        if isinstance(tool.body, WithIO):
            result = await tool.body.run(ledger, context, args)
            outcome = Outcome(result) if isinstance(result, str) else result
            self.composer.pictures.add(call.id, outcome.pictures)
            return await ledger.write(self._record_success, call, tool, context, outcome.text)
        run = tool.body.run
        return await ledger.write(
            lambda tx: self._record_success(tx, call, tool, context, run(tx, context, args))
        )

    def _context(self, tx: Tx, only: set[int] | None) -> WakeContext:
        wakes.check(tx, self.number)
        return WakeContext(
            self._ledger.home,
            self._settings,
            self.number,
            self._turn_entry,
            _owed(tx, only),
            self._looked,
            meter=self.meter,
            from_the_view=only is None,
        )

    def _record_success(
        self, tx: Tx, call: ToolCall, tool: ThreadTool, context: WakeContext, result: str
    ) -> Result:
        self._log_result(tx, call, result, failed=False)
        self._answering.called(tool.name, tool.effect, receipt=bool(context.receipts))
        self._answering.keep(tx)
        return Result(result, has_receipt=bool(context.receipts), listed=tuple(context.listed))

    def _log_result(self, tx: Tx, call: ToolCall, text: str, *, failed: bool) -> None:
        wakes.check(tx, self.number)
        largest = entries.largest(self._settings)
        entries.append_result(tx, call, text, self.number, largest, failed=failed)


def _owed(tx: Tx, only: set[int] | None) -> list[Event]:
    return [event for event in events.having(tx, "owed") if only is None or event.id in only]
