"""The tools that start and steer jobs. The thread names a role, and cannot widen its grant."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated

from wakeful import prompts
from wakeful.config.tables.roles import Role
from wakeful.core import pasted
from wakeful.core.cause import Cause
from wakeful.core.errors import BadInput, Refused
from wakeful.core.job import FINAL, Contract, JobState, draft_name, only_reads, reference, sends_out
from wakeful.core.text import clean, head, one_line, suggest
from wakeful.store.db.tx import Tx
from wakeful.store.tables import jobs, undos
from wakeful.store.tables.cards import AnswerJob, CancelJob, StartJob, SteerJob
from wakeful.store.tables.jobs import Job
from wakeful.thread.privacy import sendable
from wakeful.thread.tools.kit import DEEPEST, WakeContext

_MOST_OPEN = 12
_LATELY = timedelta(days=1)


@dataclass(frozen=True)
class Done:
    draft: Annotated[str | None, draft_name, prompts.render("thread_tools.arguments.draft")] = None
    proposal: bool = False


@dataclass(frozen=True)
class Dispatch:
    role: str
    objective: Annotated[str, prompts.render("thread_tools.arguments.objective")]
    inputs: Annotated[tuple[str, ...], prompts.render("thread_tools.arguments.inputs")] = ()
    lane: str = ""
    done_when: Done | None = None
    expires_in: timedelta | None = None
    exact: Annotated[bool, prompts.render("thread_tools.arguments.exact")] = False
    earlier: Annotated[int, prompts.render("thread_tools.arguments.earlier")] = 0


@dataclass(frozen=True)
class JobId:
    id: str


@dataclass(frozen=True)
class Steer(JobId):
    text: str


def role_named(context: WakeContext, name: str) -> Role:
    roles = context.settings.all_roles
    if not (role := roles.get(name)):
        raise BadInput(f'there is no role "{name}". {suggest(name, roles)}')
    return role


def references(inputs: Iterable[str]) -> tuple[str, ...]:
    return tuple(reference(each.strip()) for each in inputs if each.strip())


def dispatch(tx: Tx, context: WakeContext, args: Dispatch) -> str:
    context, settings = replace(context, topic=args.lane), context.settings
    role = role_named(context, args.role)
    if context.depth >= DEEPEST:
        raise BadInput(prompts.render("thread_tools.jobs.chain_too_long"))
    lane, level = context.lane(tx), context.level(tx)
    if level == "muted":
        raise BadInput(prompts.render("thread_tools.jobs.lane_muted"))
    contract = _contract(tx, context, role, args)
    is_an_errand = bool(sendable.errand(tx, context.provenance))
    if not sends_out(role.tools):
        may_read = is_an_errand or _has_a_job_to_spare(tx, context)
        if level == "act" or (only_reads(role.tools) and may_read):
            return _start(tx, context, contract, lane, contract.objective)
        question = f"May I start this {one_line(args.role)} job?"
        shown = "\n".join([contract.objective, *(f"Input: {ref}" for ref in contract.inputs)])
        return context.offer(tx, StartJob(contract, lane), question, shown)
    # The job could send its objective out, so it starts unasked only without the thread's words.
    text = sendable.of(tx, settings, context.provenance, lane)
    may_start = (level == "act" or is_an_errand) and not (args.exact or context.forwards)
    if text and may_start and (blind := sendable.blind_job(contract, role, text, args.earlier)):
        return _start(tx, context, blind, lane, text.request)
    return context.offer(tx, StartJob(contract, lane), *sendable.job_card(contract))


def _has_a_job_to_spare(tx: Tx, context: WakeContext) -> bool:
    """At `ask`, each event is worth one job, from its own wake or any that follows from it."""
    cause = context.provenance
    same = [
        job
        for job in jobs.latest(tx, 100)
        if job.origin == "thread" and job.provenance == cause and job.created > tx.now - _LATELY
    ]
    return len(same) < max(1, len(cause.events) + len(cause.entries))


def _contract(tx: Tx, context: WakeContext, role: Role, args: Dispatch) -> Contract:
    if role.tools.get("read_file") == () and not args.inputs:
        raise BadInput(prompts.render("thread_tools.jobs.no_folder"))
    return role.contract(
        args.role,
        jobs.fresh_id(tx, args.role),
        args.objective,
        references(args.inputs),
        context.home.root,
        draft=args.done_when.draft if args.done_when else None,
        expires_in=args.expires_in,
        must_propose=bool(args.done_when and args.done_when.proposal),
    )


def _start(tx: Tx, context: WakeContext, contract: Contract, lane: str, request: str) -> str:
    """Submit the job. `request` is what the owner's receipt calls it."""
    open_jobs = [job for job in jobs.unfinished(tx) if job.origin == "thread"]
    for job in open_jobs:
        if replace(job.contract, id=contract.id) == contract:
            return prompts.render("thread_tools.jobs.already_running", job=job.id)
    if len(open_jobs) >= _MOST_OPEN:
        raise BadInput(prompts.render("thread_tools.jobs.too_many", most=_MOST_OPEN))
    jobs.submit(
        tx,
        contract,
        "thread",
        prompted=context.prompted,
        depth=context.depth,
        lane=lane,
        provenance=context.provenance,
        quiet=_is_a_check(context),
    )
    started = f"Started job {contract.id}: {one_line(request)}"
    receipt = context.receipt(tx, started, undos.CancelJob(contract.id))
    if sends_out(contract.tools):
        return prompts.render("thread_tools.jobs.started_blind", receipt=receipt)
    return prompts.render("thread_tools.jobs.started", receipt=receipt)


def _is_a_check(context: WakeContext) -> bool:
    """Whether the wake may end in silence, so that its job may too."""
    return not any(event.tell for event in context.owed) and any(
        event.cause in (Cause.SCHEDULE, Cause.CHECKLIST) or (event.kind == "job" and event.prompted)
        for event in context.owed
    )


def retry(tx: Tx, context: WakeContext, args: JobId) -> str:
    job = jobs.get(tx, args.id)
    # A dead letter may have been applied, and the owner's own jobs are theirs to restart.
    is_the_agents = job.origin == "thread" and job.state is not JobState.DEAD_LETTER
    if not (is_the_agents and speaks_for_the_owner(context)):
        raise BadInput(prompts.render("thread_tools.jobs.only_owner_retries", job=job.id))
    jobs.retry(tx, job)
    return context.receipt(tx, f"Job {job.id} is trying again.", *jobs.undo_of_retry(tx, job))


def speaks_for_the_owner(context: WakeContext) -> bool:
    """Whether the owner has just spoken, and nothing but a job has been read since.

    It is enough for a step whose result the owner must still approve.
    """
    looked = [tool for tool in context.looked if tool != "show_job"]
    return bool(context.owner_words) and replace(context, looked=looked).on_the_owners_word


def cancel(tx: Tx, context: WakeContext, args: JobId) -> str:
    job = jobs.get(tx, args.id)
    if _may_alter(context, job):
        undo = jobs.undo_of_cancel(tx, job)
        jobs.cancel(tx, job, "the agent")
        return context.receipt(tx, f"Cancelled job {job.id}.", *undo)
    if not context.prompted:
        raise BadInput(prompts.render("thread_tools.jobs.only_owner_cancels", job=job.id))
    question = f"May I cancel job {job.id}?"
    return context.offer(tx, CancelJob(job.id), question, one_line(job.contract.objective))


def steer(tx: Tx, context: WakeContext, args: Steer) -> str:
    job = jobs.get(tx, args.id)
    text = head(clean(args.text).strip(), 2000)
    if not text:
        raise BadInput("the follow-up is empty.")
    if job.state in FINAL:
        raise Refused(prompts.render("thread_tools.jobs.ended", job=job.id, state=job.state))
    is_a_revision = job.origin == "thread" and job.state is JobState.WAITING_FOR_APPROVAL
    may_alter = _may_alter(context, job) or (is_a_revision and speaks_for_the_owner(context))
    if not (may_alter or context.prompted):
        raise BadInput(prompts.render("thread_tools.jobs.only_owner_steers", job=job.id))
    owners_text = "\n".join(map(pasted.own_words, context.owner_words)).strip()
    if may_alter and not job.is_guarded:
        author = "the main agent"
    elif may_alter and owners_text and not context.forwards:
        # This job could send the thread's words out, so it gets the owner's in their place.
        text, author = owners_text, "the owner"
    else:
        question = f"May I pass this on to job {job.id}?{_web_warning(job)}"
        return context.offer(tx, SteerJob(job.id, text), question, text)
    jobs.steer(tx, job, text, author)
    return context.receipt(tx, f"Told job {job.id}: {one_line(text)}")


def answer(tx: Tx, context: WakeContext, args: JobId) -> str:
    if not context.owner_words:
        raise BadInput("only the owner can answer, and they have not spoken.")
    job = jobs.get(tx, args.id)
    said = "\n".join(context.owner_words)
    if job.is_guarded:
        said = "\n".join(map(pasted.without_reply, context.owner_words))
        if context.forwards and job.state is JobState.WAITING_FOR_ANSWER:
            question = f"May I pass this on to job {job.id}, as your answer?{_web_warning(job)}"
            return context.offer(tx, AnswerJob(job.id, job.detail, said), question, said)
    jobs.answer(tx, job, said)
    return context.receipt(tx, f"Passed your answer to job {args.id}.")


def _may_alter(context: WakeContext, job: Job) -> bool:
    """A line in a mail must not be able to end or redirect a job that the owner asked for."""
    return job.origin == "thread" and (not job.prompted or context.on_the_owners_word)


def _web_warning(job: Job) -> str:
    return " It can send this to the web." if sends_out(job.contract.tools) else ""
