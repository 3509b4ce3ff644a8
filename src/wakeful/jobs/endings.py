"""The ways in which a run ends, and what each one stores and tells the owner."""

from collections.abc import Collection, Sequence
from datetime import datetime

from wakeful import prompts
from wakeful.core.errors import BadInput, Failure
from wakeful.core.job import JobState
from wakeful.core.retry import pause_after, state_after
from wakeful.core.text import head, one_line, quote
from wakeful.core.times import show_duration
from wakeful.core.tool import CheckResult
from wakeful.jobs import grant_requests, outcome
from wakeful.jobs.gate import INPUT
from wakeful.store.db.tx import Tx
from wakeful.store.tables import drafts, jobs, messages, proposals, records, runs, standing
from wakeful.store.tables.job_news import ALL_WELL, SIGNED_OUT
from wakeful.store.tables.jobs import Job
from wakeful.store.tables.proposals import Proposal
from wakeful.store.tables.records import Record

_LAST_STEPS = 24  # How many lines about the run's steps a handoff keeps.


def end(tx: Tx, job: Job, state: JobState, reason: str, detail: str, **columns: object) -> None:
    """End the job's run and move the job to the state. The other endings build on this one."""
    if state in (JobState.STOPPED, JobState.FAILED) and proposals.is_applying(tx, job.id):
        state, reason = JobState.DEAD_LETTER, "unknown"
        is_known = records.of(tx, job.id)[-1].kind == "unapplied"
        lead = "was applied only in part" if is_known else "may or may not have been applied"
        detail = f"Its approved change {lead}. {detail}"
    handoff = _handoff(tx, job, f"{state} ({reason})" if reason else state, detail)
    jobs.move(tx, job, state, reason, detail, handoff=handoff, **columns)
    if state is not JobState.QUEUED:
        grant_requests.request(tx, job)


def conclude(
    tx: Tx, job: Job, report: str, missing: str | None, checks: Sequence[CheckResult]
) -> None:
    """The model has given its report. `missing` is the condition of done_when that is not met."""
    run = jobs.open_run(tx, job.id)
    proposed = bool(proposals.changes(tx, job.id))
    for check in checks:
        records.add(tx, job.id, run, "check", **vars(check))
        # The owner weighs a failed check when reviewing a proposal, but done_when must always hold.
        must_pass = not proposed or check.command == job.contract.done_when.command
        if must_pass and not check.passed:
            missing = f"`{check.command}` failed: {one_line(check.output[-300:], 300)}"
    if missing:
        said = f" It said: {report}" if report else ""
        end(tx, job, JobState.FAILED, "incomplete", f"Not done: {missing}.{said}")
    elif not proposed:
        finish(tx, job, report)
    else:
        offer(tx, job, report, checks)


def finish(tx: Tx, job: Job, detail: str) -> None:
    """End a job that has run its course. It has completed only if nothing is left undone."""
    for target in grant_requests.lacking(tx, job):
        records.add(tx, job.id, None, "left", text=f"It was not allowed to reach {target}.")
    if undone := records.undone(tx, job.id):
        end(tx, job, JobState.PARTLY_DONE, "", outcome.with_undone(undone, detail))
    else:
        end(tx, job, JobState.COMPLETED, "", detail)


def all_is_well(tx: Tx, job: Job, note: str) -> None:
    """End a check in silence. Code refuses that if the check may not have seen all it should."""
    was_denied = any(call.data["denied"] for call in records.of_kind(tx, job.id, "call"))
    has_more = proposals.of(tx, job.id) or drafts.of(tx, job.id) or records.undone(tx, job.id)
    if was_denied or has_more:
        raise BadInput(prompts.render("job_run.refusal.not_all_well"))
    end(tx, job, JobState.COMPLETED, ALL_WELL, note)


def offer(tx: Tx, job: Job, report: str, checks: Sequence[CheckResult]) -> None:
    """Ask the owner to approve the prepared changes, unless a standing approval covers them."""
    proposal = proposals.offer(tx, job.id, checks)
    records.add(tx, job.id, jobs.open_run(tx, job.id), "proposal", checksum=proposal.checksum)
    if job.state is JobState.WAITING_FOR_APPROVAL:  # The owner has edited it, so its card is old.
        messages.close_matter(tx, f"job:{job.id}")
    else:
        end(tx, job, JobState.WAITING_FOR_APPROVAL, "", report)
    text = outcome.card(tx, job, proposal)
    covered = None if proposal.is_edited else standing.covering(tx, job, proposal.changes)
    if covered and all(check.passed for check in checks):
        by = f"standing approval {covered.id}"
        approve(tx, jobs.get(tx, job.id), proposal, by)
        messages.send(tx, "notice", f"{text} I am applying it under {by}.", prompted=job.prompted)
    else:
        yes, no = f"/approve {job.id} {proposal.checksum}", f"/reject {job.id}"
        _turn_to_owner(tx, job, text, {"Approve": yes, "Reject": no}, at_once=proposal.is_edited)


def approve(tx: Tx, job: Job, proposal: Proposal, by: str) -> None:
    """Queue the job again. Its next run applies the proposal."""
    proposals.approve(tx, proposal)
    records.add(tx, job.id, None, "approval", checksum=proposal.checksum, by=by)
    jobs.requeue(tx, job, "approved")


def void(tx: Tx, job: Job, why: str) -> None:
    """Drop a proposal whose target has moved. If it was an intermediate step, the job resumes."""
    if paused := [change.ref for change in proposals.changes(tx, job.id) if change.pauses]:
        records.add(tx, job.id, jobs.open_run(tx, job.id), "void", why=why)
        proposals.prepare(tx, job.id, (), paused)
        jobs.requeue(tx, job, "void")
    else:
        detail = f"The approval is void, and nothing was applied: {why}."
        jobs.move(tx, job, JobState.FAILED, "void", detail)


def ask(tx: Tx, job: Job, question: str) -> None:
    end(tx, job, JobState.WAITING_FOR_ANSWER, "", question)
    how = f"Reply here, or use `wakeful job answer {job.id} TEXT`."
    _turn_to_owner(tx, job, f"Job {job.id} asks:\n{quote(question)}\n\n{how}")


def escalate(tx: Tx, job: Job, reason: str) -> None:
    end(tx, job, JobState.DEAD_LETTER, "escalated", reason)


def fail(tx: Tx, job: Job, failure: Failure) -> None:
    """Retry the job later, or give up, according to the failure's class."""
    attempts = job.attempts + 1
    state = state_after(failure, attempts, job.contract.limits)
    reason = "retries" if state is JobState.STOPPED else failure.kind
    again = tx.now + pause_after(failure, attempts)
    if failure.matter and not proposals.is_applying(tx, job.id):
        reason, text = SIGNED_OUT, f"Job {job.id} cannot go on: {failure}."
        is_told = messages.send(tx, "escalation", text, matter=failure.matter)
        if job.prompted and not job.series and not is_told:  # The owner is waiting for this one.
            messages.send(tx, "notice", text, prompted=True)
    end(tx, job, state, reason, str(failure), attempts=attempts, not_before=again)


def put_back(tx: Tx, job: Job, reason: str, until: datetime | None = None) -> None:
    """Queue the job again without using up a retry, because the interruption was not its fault."""
    end(tx, job, JobState.QUEUED, reason, "", not_before=until or tx.now)


def recover(tx: Tx, alive: Collection[str], thread_holder: str | None) -> None:
    """End the runs of workers that have lost their lease."""
    lost = [run for run in runs.open_runs(tx) if run.holder not in alive]
    holders = [thread_holder, *(run.holder for run in lost)]
    for run in lost:
        job = jobs.get(tx, run.job)
        # If the worker had other work too, this job may not be what killed it. The job becomes a
        # suspect, which runs alone, and only a death that it alone can have caused costs a retry.
        is_to_blame = job.suspect or holders.count(run.holder) == 1
        attempts = job.attempts + 1 if is_to_blame else job.attempts
        silence, limits = tx.now - job.updated, job.contract.limits
        if job.state is JobState.RUNNING and silence > 2 * limits.runtime:
            detail = (
                f"Its worker is gone, and it was last heard from {show_duration(silence)} ago: "
                "more than twice its time limit. Things may have moved on, so it was not resumed."
            )
            end(tx, job, JobState.DEAD_LETTER, "abandoned", detail)
        elif job.state is JobState.RUNNING and attempts > limits.retries:
            end(tx, job, JobState.STOPPED, "retries", "Its worker died or froze at every attempt.")
        else:
            end(tx, job, JobState.QUEUED, "lost", "", attempts=attempts, suspect=True)


def _turn_to_owner(
    tx: Tx, job: Job, text: str, choices: dict[str, str] | None = None, *, at_once: bool = False
) -> None:
    # A recurring job can run at any hour, so its requests wait out quiet hours like unasked ones.
    prompted = at_once or (job.prompted and not job.series)
    matter = f"job:{job.id}"
    messages.send(
        tx, "request", text, prompted=prompted, matter=matter, job=job.id, choices=choices
    )


def _handoff(tx: Tx, job: Job, outcome: str, detail: str) -> str:
    """Summarise the run from its records, for the next run or occurrence to start from."""
    run = jobs.open_run(tx, job.id)
    told = records.of_kind(tx, job.id, "call", "result", "error", "step")
    own_records = (record for record in told if record.run == run)
    steps = list(filter(None, map(_handoff_line, own_records)))
    if not steps and job.handoff:
        return job.handoff  # This run added nothing to what the last one left.
    heading = prompts.render(
        "job_run.handoff.heading",
        run=run,
        job=job.id,
        outcome=outcome,
        detail=one_line(detail, 600),
    )
    lines = [heading.strip()]
    if len(steps) > _LAST_STEPS:
        lines.append(prompts.render("job_run.handoff.omitted", lines=len(steps) - _LAST_STEPS))
    lines += steps[-_LAST_STEPS:]
    for change in proposals.changes(tx, job.id):
        lines.append(prompts.render("job_run.handoff.prepared", summary=one_line(change.summary)))
    for draft in drafts.with_content(tx, job.id)[:3]:
        start = head(draft.text, 250)
        lines.append(prompts.render("job_run.handoff.draft", name=draft.name, start=start))
    return "\n".join(lines)


def _handoff_line(record: Record) -> str | None:
    data = record.data
    if record.kind == "call" and not data["tool"].startswith(INPUT):
        tool, targets = data["tool"], ", ".join(data["targets"])
        if data["denied"]:
            return one_line(
                prompts.render("job_run.handoff.denied_call", tool=tool, targets=targets)
            )
        return one_line(prompts.render("job_run.handoff.call", tool=tool, targets=targets))
    if record.kind in ("result", "error"):
        return f"  {record.kind}: {one_line(data['text'], 120)}"
    if record.kind == "step" and data["text"]:
        return prompts.render("job_run.handoff.said", text=one_line(data["text"], 300))
    return None
