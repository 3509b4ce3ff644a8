"""A run in which a model works on the job's objective, and code then judges the result."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial

from wakeful import prompts
from wakeful.core.clock import race
from wakeful.core.errors import TooLong
from wakeful.core.job import Contract, JobState
from wakeful.core.model import (
    Assistant,
    Choices,
    Message,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    ToolSpec,
    User,
)
from wakeful.core.text import clean, one_line
from wakeful.core.tool import CheckResult, Tool
from wakeful.jobs import endings, opening
from wakeful.jobs.calling import Caller
from wakeful.jobs.guide import JobGuide
from wakeful.jobs.opening import Opening
from wakeful.jobs.own_tools import OwnTools
from wakeful.jobs.recorder import RunRecorder
from wakeful.loop.budget import Account
from wakeful.loop.loop import Tally, in_time, play
from wakeful.loop.meter import Meter, fixed_size, size_of
from wakeful.store.db.tx import Tx
from wakeful.store.tables import drafts, proposals, records
from wakeful.store.tables.jobs import Job
from wakeful.tools import Toolbox

Ending = Callable[[Tx, Job], None]

_READING_TOOLS = {"read_file", "list_files", "search_files", "use_skill"}
_MOST_PICTURES = 4


async def work(
    recorder: RunRecorder,
    meter: Meter,
    box: Toolbox,
    registered: Mapping[str, Tool],
    guide: JobGuide | None,
) -> Ending | None:
    """Return the write that ends the run, or None if one of its tools has ended it."""
    contract, clock = recorder.job.contract, recorder.ledger.clock
    if problem := await _why_it_cannot_pass(contract):
        return lambda tx, job: endings.end(tx, job, JobState.FAILED, "incomplete", problem)

    async def prepare() -> tuple[Caller, Opening]:
        prepared = await recorder.ledger.read(proposals.changes, contract.id)
        tools = await box.for_grant(contract.tools) | dict(registered)
        caller = Caller(recorder, tools, OwnTools(recorder, box, prepared))
        return caller, await opening.build(recorder, caller, prepared)

    tally = Tally(clock.now())
    caller, start = await in_time(prepare(), contract.limits, tally, clock)
    if guide and guide.can_lead(contract):
        writing = guide.lead(recorder, meter, caller, start)
        report, follow_ups = await in_time(writing, contract.limits, tally, clock)
    else:
        conversation = _JobConversation(recorder, meter, caller, start)
        while not conversation.finished:
            try:
                await play(conversation, contract.limits, tally, clock)
            except TooLong:
                if not conversation.shrink(conversation.size() // 2):
                    raise
        report, follow_ups = conversation.report, conversation.follow_ups
    if caller.ended_run:
        return None

    await recorder.save_drafts()
    missing = await recorder.ledger.read(_missing, contract, bool(report))
    checks = []
    if contract.commands and not missing:
        checks = await in_time(_run_checks(recorder), contract.limits, tally, clock)
    gap = await guide.find_gap(recorder, meter) if guide and not missing else None

    def conclude(tx: Tx, job: Job) -> None:
        if len(records.of_kind(tx, job.id, "steer")) > follow_ups:
            # A follow-up arrived after the model's last step, so another run has to act on it.
            endings.put_back(tx, job, "steered")
        else:
            if gap:
                recorder.add(tx, "left", text=gap)
            endings.conclude(tx, job, report, missing, checks)

    return conclude


async def check_again(recorder: RunRecorder) -> Ending:
    """Run the job's commands on a proposal that the owner has edited. No model takes part."""
    ledger, job = recorder.ledger, recorder.job
    steered = len(await ledger.read(records.of_kind, job.id, "steer"))
    tally = Tally(ledger.clock.now())
    checks = await in_time(_run_checks(recorder), job.contract.limits, tally, ledger.clock)

    def conclude(tx: Tx, job: Job) -> None:
        if len(records.of_kind(tx, job.id, "steer")) > steered:
            endings.put_back(tx, job, "steered")
        else:
            endings.conclude(tx, job, records.report(tx, job.id), None, checks)

    return conclude


async def _why_it_cannot_pass(contract: Contract) -> str | None:
    """Detect, before any model call is paid for, that a required command could never be run."""
    # The owner may approve a proposal whose checks failed, but not one that misses done_when.
    is_required = contract.done_when.command or (contract.checks and not contract.can_propose)
    if not is_required:
        return None
    from wakeful.tools.shell import sandbox

    problem = await asyncio.to_thread(sandbox.problem)
    command = contract.done_when.command or contract.checks[0]
    return problem and f"Not started: `{command}` must pass, and it cannot be run here. {problem}"


def _missing(tx: Tx, contract: Contract, has_report: bool) -> str | None:
    """Say which condition of done_when is not met, leaving aside its command."""
    done = contract.done_when
    if done.draft and done.draft not in _written(tx, contract.id):
        return f"it did not write the draft {done.draft}"
    decisions = records.of_kind(tx, contract.id, "rejection", "applied")
    # An applied step counts as the job's proposal. A rejection asks for a new one.
    owes_proposal = decisions[-1].kind == "rejection" if decisions else done.proposal
    if owes_proposal and not proposals.changes(tx, contract.id):
        return "it proposed no change"
    has_result = (
        has_report
        or done.command
        or _written(tx, contract.id)
        or proposals.changes(tx, contract.id)
    )
    return None if has_result else "it ended with no result"


def _written(tx: Tx, job: str) -> set[str]:
    return {draft.name for draft in drafts.of(tx, job) if draft.size}


async def _run_checks(recorder: RunRecorder) -> list[CheckResult]:
    from wakeful.tools.shell.checks import run_checks

    job = recorder.job
    await recorder.show_activity("checks")
    changes = await recorder.ledger.read(proposals.changes, job.id)
    written = await recorder.ledger.read(drafts.with_content, job.id)
    return await run_checks(job.contract.commands, written, recorder.gate.checks_context(changes))


class _JobConversation:
    """The loop's Conversation for one run. Its messages are kept only in memory."""

    def __init__(self, recorder: RunRecorder, meter: Meter, caller: Caller, start: Opening) -> None:
        self._recorder, self._meter, self._caller, self._start = recorder, meter, caller, start
        self._job = recorder.job
        self._model = recorder.settings.model_of(self._job.contract.role)
        self._messages: list[Message] = list(start.request.messages)
        self._replied = False
        self.report = ""
        self.follow_ups = 0  # How many of the job's follow-ups the model has been shown.

    @property
    def finished(self) -> bool:
        return self._replied or self._caller.ended_run

    async def next_request(self) -> Request:
        await self._add_follow_ups()
        room = self._model.window - self._model.reply_tokens
        if self.size() > room * 0.85:
            self.shrink(int(room * 0.6))
        may_answer = not await self._recorder.ledger.read(_missing, self._job.contract, True)
        choices = Choices(self._useful_tools(may_answer), answer=may_answer, silence=False)
        return replace(self._start.request, messages=tuple(self._messages), choices=choices)

    async def ask(self, request: Request) -> Reply:
        account = Account("job", f"job:{self._job.id}")
        complete = partial(self._meter.complete, request, account, self.size(), write_follows=True)
        if len(self._messages) > 1:
            await self._recorder.show_activity("thinking")
            return await complete()
        # The lease was checked a moment ago, so a quick first reply needs no commit before it.
        replied = await race(complete(), self._show_thinking_if_slow())
        assert replied
        return replied[0]

    async def _show_thinking_if_slow(self) -> None:
        clock = self._recorder.ledger.clock
        await clock.sleep_until(clock.now() + timedelta(milliseconds=200))
        await self._recorder.show_activity("thinking")
        await asyncio.Event().wait()  # Returning would win the race and cancel the request.

    async def record(self, reply: Reply) -> None:
        turn = reply.message
        self._recorder.defer(
            "step",
            model=reply.model,
            tokens=reply.usage.counted,
            cost=reply.cost,
            text=one_line(turn.text[:2000], 500),
        )
        self._messages.append(turn)
        self._replied = not (turn.calls or reply.cut_off)
        self.report = turn.text
        if reply.cut_off and not turn.calls:
            self._messages.append(User(prompts.render("job_run.step.cut_off")))

    async def act(self, call: ToolCall) -> None:
        outcome, failed = await self._caller.call(call)
        if outcome.pictures:
            self._drop_old_pictures()
        text = clean(outcome.text) or prompts.render("job_run.result.empty")
        self._messages.append(ToolResult(call.id, call.name, text, failed, outcome.pictures))

    def _useful_tools(self, may_answer: bool) -> tuple[ToolSpec, ...]:
        """Narrow a small model's choice of tools, so that it does not go round in circles."""
        turns = (each for each in self._messages if isinstance(each, Assistant))
        made = Counter((call.name, call.arguments) for turn in turns for call in turn.calls)
        # A small model that has made the same call twice tends to repeat it for ever.
        withheld = {name for (name, _), times in made.items() if times > 1}
        if may_answer and (withheld or self._has_made_its_one_edit()):
            return ()
        if self._start.shows_whole_files:  # It would search a file that it has already been shown.
            withheld |= _READING_TOOLS
        withheld.add("left_undone")  # It would take this for the way to end any job.
        return tuple(spec for spec in self._caller.specs if spec.name not in withheld)

    def _has_made_its_one_edit(self) -> bool:
        """Whether the thread asked for a change to one file, and the last step succeeded."""
        contract, last = self._job.contract, self._messages[-1]
        is_edit = self._job.origin == "thread" and contract.done_when.proposal
        has_one_file = self._start.shows_whole_files and len(contract.inputs) == 1
        return is_edit and has_one_file and isinstance(last, ToolResult) and not last.is_error

    async def _add_follow_ups(self) -> None:
        """Show the model any amendments to its objective that arrived since its last step."""
        follow_ups = await self._recorder.ledger.read(records.of_kind, self._job.id, "steer")
        for record in follow_ups[self.follow_ups :]:
            by, text = record.data["by"], record.data["text"]
            self._messages.append(User(prompts.render("job_run.step.follow_up", by=by, text=text)))
            self._caller.links.add_given(text)
        self.follow_ups = len(follow_ups)

    def size(self) -> int:
        sizes = (size_of(each, sees=self._model.takes_pictures) for each in self._messages)
        return fixed_size(self._start.request) + sum(sizes)

    def room_left(self) -> int:
        return self._model.window - self.size()

    def shrink(self, target: int) -> bool:
        """Drop the oldest results until the size is the target. Return False if none can go."""
        before = self.size()
        dropped = prompts.render("job_run.result.dropped")
        for place, message in enumerate(self._messages):
            if isinstance(message, ToolResult) and size_of(message) > 60 and self.size() > target:
                self._messages[place] = replace(message, text=dropped, pictures=())
        if self.size() == before:
            return False
        self._drop_signed_thinking()
        return True

    def _drop_old_pictures(self) -> None:
        """Drop several at a time, because each edit invalidates the provider's prompt cache."""
        shown = [
            (place, message)
            for place, message in enumerate(self._messages)
            if isinstance(message, ToolResult) and message.pictures
        ]
        if len(shown) >= _MOST_PICTURES:
            for place, result in shown[:-1]:
                self._messages[place] = replace(result, pictures=())
            self._drop_signed_thinking()

    def _drop_signed_thinking(self) -> None:
        """A provider refuses signed thinking once anything before it has been edited."""
        self._messages = [
            each.after_an_edit() if isinstance(each, Assistant) else each for each in self._messages
        ]
