"""Builds a run's first request from the job's contract, inputs and history.

Every run starts afresh. It sees nothing of the thread, and of earlier runs only their records.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from wakeful import prompts
from wakeful.config.home import Home, read_leniently
from wakeful.config.memory import Memory
from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput
from wakeful.core.job import DoneWhen
from wakeful.core.masking.keys import mask_keys
from wakeful.core.model import Priority, Request, ToolCall, User
from wakeful.core.shape import canonical
from wakeful.core.text import clean, digest, head, one_line, quote, tokens_in
from wakeful.core.times import show_time
from wakeful.core.tool import Change, Target, in_full
from wakeful.jobs.calling import Caller
from wakeful.jobs.gate import INPUT, Denial, reader_of
from wakeful.jobs.recorder import RunRecorder
from wakeful.store.db.tx import Tx
from wakeful.store.tables import drafts, events, jobs, proposals, records
from wakeful.store.tables.jobs import Job
from wakeful.store.tables.records import Record
from wakeful.tools import inputs

_REMEMBERED = 40  # How many of the latest answers, rejections and applied steps are shown.


@dataclass(frozen=True)
class Opening:
    request: Request
    shows_whole_files: bool  # The job's inputs are all files, and none had to be clipped.
    inputs: tuple[str, ...]  # The text of each, unclipped.


async def build(recorder: RunRecorder, caller: Caller, prepared: Sequence[Change]) -> Opening:
    ledger, job = recorder.ledger, recorder.job
    model = recorder.settings.model_of(job.contract.role)
    system = _system_prompt(job, ledger.home, recorder.settings, model.window)
    recorder.defer(
        "setup",
        instructions=f"sha256:{digest(canonical([system, job.contract.objective]))}",
        tools=f"sha256:{digest(canonical([caller.specs, job.contract.tools]))}",
    )
    refs, texts = job.contract.inputs, []
    for ref in refs:
        try:
            text = await _read_input(recorder, caller, ref)
        except BadInput as error:
            raise BadInput(f"input {ref}: {error}") from None
        texts.append((ref, text))
        caller.links.add_read(text)
    history = await ledger.read(records.of, job.id)
    caller.links.add_history(history)

    time = show_time(ledger.clock.now(), recorder.settings.zone)
    shown, is_clipped = _show_inputs(
        texts, room=model.window * 2 // 5, ends=bool(job.series or job.quiet)
    )
    heading = prompts.render("job_run.opening.heading", job=job.id, time=time)
    if prepared:
        drafted = quote(head(in_full(prepared), model.window // 5))
        shown.append(prompts.render("job_run.opening.prepared", changes=drafted))
    request = Request(
        system,
        (User("\n\n".join([heading, *shown, *_instructions(job, history)])),),
        caller.specs,
        model.reply_tokens,
        conversation=f"job:{job.id}",
        priority=Priority.JOB,
    )
    are_files = all(ref.startswith("file:") and PurePath(ref).suffix for ref in refs)
    shows_whole_files = bool(refs) and are_files and not is_clipped
    return Opening(request, shows_whole_files, tuple(text for _, text in texts))


def _system_prompt(job: Job, home: Home, settings: Settings, window: int) -> str:
    parts = [prompts.render("job_run.system")]
    if job.is_guarded:  # It could send out the private text of SOUL.md and the Rules.
        return parts[0]
    if "propose_mail" in job.contract.tools:
        parts.append(signature(settings))
    parts.append(head(clean(read_leniently(home.soul)).strip(), window // 8))
    if rules := Memory.parse(read_leniently(home.memory)).rules:
        listed = "\n".join(f"- {rule}" for rule in rules)
        parts.append(prompts.render("job_run.rules", rules=listed))
    return "\n\n".join(filter(None, parts))


def signature(settings: Settings) -> str:
    """A model that is not told the owner's name makes one out of their address."""
    if name := one_line(settings.owner.name, 100):
        return prompts.render("job_run.signature.named", name=name)
    return prompts.render("job_run.signature.unnamed")


def _show_inputs(
    texts: Sequence[tuple[str, str]], room: int, *, ends: bool
) -> tuple[list[str], bool]:
    """Fit the inputs into this many tokens. Also return whether any had to be clipped.

    With `ends`, a long one keeps its end too. A routine check needs that, since a log grows there.
    """
    shown, is_clipped = [], False
    # The shortest go first, so that the longer ones can use the room that those leave.
    for number, (ref, text) in enumerate(sorted(texts, key=lambda each: len(each[1]))):
        share = room // (len(texts) - number)
        room -= min(share, tokens_in(text))
        name = one_line(ref, 500)
        if tokens_in(text) > share and ends:
            is_clipped = True
            start = quote(head(text, share // 4))
            end = quote(head(text[::-1], share * 3 // 4)[::-1])
            shown.append(
                prompts.render("job_run.opening.clipped_middle", ref=name, start=start, end=end)
            )
        elif tokens_in(text) > share:
            is_clipped = True
            start = quote(head(text, share))
            shown.append(prompts.render("job_run.opening.clipped_input", ref=name, text=start))
        else:
            shown.append(prompts.render("job_run.opening.input", ref=name, text=quote(text)))
    return shown, is_clipped


def _instructions(job: Job, history: Sequence[Record]) -> Iterator[str]:
    """The objective comes near the end, because models heed best what they read last."""
    contract = job.contract
    if job.handoff:
        yield prompts.render("job_run.opening.handoff", handoff=quote(job.handoff))
    yield from list(filter(None, map(_owners_response, history)))[-_REMEMBERED:]
    if contract.tools:
        grants = (f"- {tool}: {', '.join(targets)}" for tool, targets in contract.tools.items())
        yield prompts.render("job_run.opening.grants", grants="\n".join(grants))
    if job.origin == "thread":
        yield prompts.render("job_run.opening.thread_objective", objective=contract.objective)
    else:
        yield prompts.render("job_run.opening.objective", objective=contract.objective)
    if job.quiet:
        yield prompts.render("job_run.opening.quiet")
    yield prompts.render("job_run.opening.done_when", conditions=_conditions(contract.done_when))


def _owners_response(record: Record) -> str | None:
    """Describe what came of an earlier question or proposal, if that is what the record holds."""
    data = record.data
    if record.kind == "answer":
        question = quote(data["question"])
        return prompts.render("job_run.opening.answer", question=question, answer=data["answer"])
    if record.kind == "rejection":
        text = prompts.render("job_run.opening.rejection")
        if data["note"]:
            text += prompts.render("job_run.opening.rejection_note", note=data["note"])
        return text
    if record.kind == "applied":
        found = head(data["found"], 600)
        step = prompts.render("job_run.opening.applied_step", summary=data["summary"], found=found)
        return prompts.render("job_run.opening.applied", step=quote(step))
    if record.kind == "trial":
        return prompts.render("job_run.opening.trial")
    if record.kind == "edit":
        return prompts.render("job_run.opening.edit", edit=quote(data["detail"]))
    if record.kind == "left":
        return prompts.render("job_run.opening.undone", what=quote(data["text"]))
    if record.kind == "retry":
        earlier = quote(head(f"{head(data['detail'], 400)}\n\n{data['drafted']}".strip(), 1500))
        return prompts.render("job_run.opening.retry", earlier=earlier)
    if record.kind == "void":
        return prompts.render("job_run.opening.void", why=quote(data["why"]))
    return None


def _conditions(done: DoneWhen) -> str:
    conditions = []
    if done.draft:
        conditions.append(prompts.render("job_run.done_when.draft", draft=done.draft))
    if done.proposal:
        conditions.append(prompts.render("job_run.done_when.proposal"))
    if done.command:
        conditions.append(prompts.render("job_run.done_when.command", command=done.command))
    return ", and ".join(conditions) or prompts.render("job_run.done_when.reply")


async def _read_input(recorder: RunRecorder, caller: Caller, ref: str) -> str:
    """Read one input through the gate, and record the version that was read."""
    kind = ref.partition(":")[0]
    if kind == "reply":
        return await _read_mail(caller, ref)
    if kind in ("event", "job"):
        text = await _read_from_ledger(recorder, ref)
        version, path = f"sha256:{digest(text)}", None
    else:
        text, version, target = await _read_from_outside(recorder, ref)
        path = target.name if kind == "file" else None
    await recorder.record("input", ref=ref, version=version, path=path)
    return mask_keys(text)


async def _read_mail(caller: Caller, ref: str) -> str:
    """The job's own tool reads it, so the grant, the masking and the record are the usual ones."""
    account, message = inputs.mail_of(ref)
    arguments = json.dumps({"account": account, "message": message})
    outcome, failed = await caller.call(ToolCall("input", "read_mail", arguments))
    if failed:
        raise BadInput(outcome.text)
    return outcome.text


async def _read_from_ledger(recorder: RunRecorder, ref: str) -> str:
    kind, _, name = ref.partition(":")
    targets = [Target("name", ref)]
    if kind == "job" and recorder.job.origin == "thread":
        # The thread cannot see the owner's own jobs, so it may not pass one on as an input.
        other = await recorder.ledger.read(jobs.find, name)
        if other and other.origin != "thread":
            denial = Denial(f"job {name} is the owner's own.")
            await recorder.gate.deny(INPUT + ref, targets, denial)
    await recorder.log_call(INPUT + ref, targets, None)
    return await recorder.ledger.read(_event_text if kind == "event" else _job_text, name)


async def _read_from_outside(recorder: RunRecorder, ref: str) -> tuple[str, str, Target]:
    inputs.validate(ref)
    gate, who = recorder.gate, INPUT + ref
    granted = recorder.job.contract.tools.get(reader_of(ref), ())
    if recorder.job.origin == "thread":
        targets = inputs.targets(ref, gate.context(who, granted))
    else:  # The owner named this input, which grants it.
        targets = inputs.targets(ref, gate.context(who, ()))
        granted = (*(target.name for target in targets), *granted)
    context = gate.context(who, granted)
    await gate.admit(who, targets, context)
    text, reading = await inputs.read(ref, targets, context)
    return text, reading.version, targets[0]


def _event_text(tx: Tx, ref: str) -> str:
    event = events.by_ref(tx, ref)
    if not event:
        raise BadInput(f'there is no event "{ref}". `wakeful inbox` lists them.')
    headers = {"Source": event.source, "From": event.sender, "Title": event.title}
    return "\n".join([*(f"{name}: {text}" for name, text in headers.items() if text), event.body])


def _job_text(tx: Tx, name: str) -> str:
    job = jobs.get(tx, name)
    parts = [
        prompts.render("job_run.job_input.state", job=job.id, state=job.state, detail=job.detail)
    ]
    if changes := proposals.changes(tx, job.id):
        parts.append(prompts.render("job_run.job_input.proposal", changes=in_full(changes)))
    for draft in drafts.with_content(tx, job.id):
        content = draft.text
        parts.append(prompts.render("job_run.job_input.draft", name=draft.name, content=content))
    return "\n\n".join(parts)
