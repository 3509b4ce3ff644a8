"""A reply to a mail, for a small model. It writes only the words, and code makes the proposal."""

import asyncio
import json
from collections.abc import Sequence

from wakeful import prompts
from wakeful.config.home import read_leniently
from wakeful.config.memory import Memory
from wakeful.core.job import Contract
from wakeful.core.model import Assistant, Message, Priority, Request, ToolCall, User
from wakeful.core.text import clean, head, quote, tokens_in
from wakeful.core.tool import Change
from wakeful.jobs.calling import Caller
from wakeful.jobs.opening import signature
from wakeful.jobs.recorder import RunRecorder
from wakeful.loop.budget import Account
from wakeful.loop.meter import Meter, size_of
from wakeful.store.tables import proposals, records
from wakeful.store.tables.records import Record
from wakeful.tools import inputs

_READ = 450  # tokens of the mail, with the samples of the owner's manner
_RULES = 120  # tokens
_WRITTEN = 300  # tokens


def is_only_a_reply(contract: Contract) -> bool:
    return [ref.partition(":")[0] for ref in contract.inputs] == ["reply"]


async def propose(
    recorder: RunRecorder, meter: Meter, caller: Caller, mail: str
) -> tuple[str, int]:
    """Return the job's report, and how many of its follow-ups the model was shown."""
    job, read = recorder.job, recorder.ledger.read
    history = await read(records.of, job.id)
    memory = await asyncio.to_thread(read_leniently, recorder.ledger.home.memory)
    mail = f"{head(mail, _READ)}\n\n{signature(recorder.settings)}"
    if rules := head("\n".join(reversed(Memory.parse(memory).rules)), _RULES):
        mail += f"\n\n{prompts.render('job_run.rules', rules=rules)}"
    request = _request(job.contract, mail, await read(proposals.changes, job.id), history)
    size = tokens_in(request.system) + sum(map(size_of, (*request.examples, *request.messages)))
    await recorder.show_activity("thinking")
    reply = await meter.complete(request, Account("job", f"job:{job.id}"), size)
    recorder.defer("step", model=reply.model, tokens=reply.usage.counted, cost=reply.cost, text="")
    follow_ups = sum(each.kind == "steer" for each in history)
    if reply.cut_off or not (body := clean(reply.message.text).strip()):
        return "I could not write the reply.", follow_ups
    account, message = inputs.mail_of(job.contract.inputs[0])
    arguments = json.dumps({"account": account, "reply_to": message, "body": body})
    outcome, failed = await caller.call(ToolCall("reply", "propose_mail", arguments))
    return outcome.text if failed else f"I drafted this reply:\n{body}", follow_ups


def _request(
    contract: Contract, mail: str, prepared: Sequence[Change], history: Sequence[Record]
) -> Request:
    table = prompts.lookup("job_run.reply")
    examples: list[Message] = []
    for each in table["examples"]:
        asked = prompts.render("job_run.reply.text", mail=each["mail"], request=each["request"])
        examples += [User(asked), Assistant(each["answer"])]
    wishes = [head(contract.objective, 200)]
    for record in history:
        if record.kind in ("steer", "rejection"):
            wishes.append(head(record.data.get("text") or record.data.get("note") or "", 100))
    if prepared:
        draft = quote(head(prepared[0].preview, _WRITTEN))
        mail += f"\n\n{prompts.render('job_run.reply.earlier', draft=draft)}"
    text = prompts.render("job_run.reply.text", mail=mail, request="\n".join(filter(None, wishes)))
    return Request(
        table["instructions"],
        (User(text),),
        max_tokens=_WRITTEN,
        examples=tuple(examples),
        conversation="job:reply",
        is_extended=False,
        priority=Priority.JOB,
    )
