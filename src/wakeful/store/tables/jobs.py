"""Jobs, and every change of their state."""

import re
from dataclasses import replace
from datetime import datetime

from wakeful.core.errors import BadInput, Refused
from wakeful.core.job import (
    AT_WORK,
    ENDED,
    FINAL,
    GIVEN_UP,
    MOVES,
    Contract,
    JobState,
    in_words,
)
from wakeful.core.provenance import Provenance, Voice
from wakeful.core.text import clean, head, one_line, suggest
from wakeful.core.times import earliest
from wakeful.store.db.tx import Tx, slots
from wakeful.store.tables import job_news, messages, proposals, records, undos
from wakeful.store.tables.job_row import Job as Job
from wakeful.store.tables.job_row import Submitter

_OPEN = sorted(set(JobState) - ENDED)
_PERISHES = (JobState.QUEUED, JobState.WAITING_FOR_APPROVAL)
# A job whose write has begun never expires, since the write must be read back however late.
_PERISHABLE = (
    "jobs WHERE state = ? "
    "AND NOT EXISTS (SELECT 1 FROM proposals WHERE job = jobs.id AND proposals.state = 'applying')"
)


def submit(
    tx: Tx,
    contract: Contract,
    origin: Submitter,
    *,
    prompted: bool = True,
    depth: int = 0,
    lane: str = "general",
    series: str | None = None,
    start: datetime | None = None,
    provenance: Provenance | None = None,
    quiet: bool = False,
) -> bool:
    """Queue a job. Return False if the same job is already there."""
    if provenance is None:
        provenance = Provenance(Voice.OUTSIDE if origin == "thread" else Voice.OWNER)
    if known := find(tx, contract.id):
        if known.contract != contract:
            raise Refused(f'a different job already has the id "{contract.id}". Give it a new id.')
        return False
    earlier = "jobs WHERE series = ? AND handoff <> '' ORDER BY created DESC"
    last = tx.one(Job, earlier, series) if series else None
    tx.insert(
        "jobs",
        id=contract.id,
        contract=contract,
        origin=origin,
        series=series,
        needs=",".join(contract.needs),
        prompted=prompted,
        depth=depth,
        lane=lane,
        provenance=provenance,
        quiet=quiet,
        state=JobState.QUEUED,
        created=tx.now,
        updated=tx.now,
        not_before=tx.now,
        expires=contract.expiry(start or tx.now),
        handoff=last.handoff if last else "",
        queue=contract.first_queue,
        turn=_next_turn(tx),
    )
    records.add(tx, contract.id, None, "state", state=JobState.QUEUED, reason="", detail="")
    return True


def _next_turn(tx: Tx) -> int:
    """A number that rises with each job, since each one adds a record."""
    return int(tx.value("SELECT coalesce(max(id), 0) FROM records"))


def find(tx: Tx, job: str) -> Job | None:
    return tx.one(Job, "jobs WHERE id = ?", job)


def get(tx: Tx, job: str) -> Job:
    if found := find(tx, job):
        return found
    hint = suggest(job, (each.id for each in latest(tx, 200)))
    raise BadInput(f'there is no job "{one_line(job, 100)}". {hint}'.strip())


def latest(tx: Tx, limit: int | None) -> list[Job]:
    return tx.all(Job, "jobs ORDER BY created DESC, id DESC LIMIT ?", limit or 2**62)[::-1]


def last_stopped(tx: Tx) -> Job | None:
    return tx.one(Job, "jobs WHERE state = 'stopped' ORDER BY not_before DESC")


def signed_out(tx: Tx) -> list[Job]:
    """The dead letters that a lapsed sign-in stopped."""
    where = "jobs WHERE state = ? AND reason = ? ORDER BY updated"
    return tx.all(Job, where, JobState.DEAD_LETTER, job_news.SIGNED_OUT)


def unfinished(tx: Tx, limit: int = 1000) -> list[Job]:
    source = f"jobs WHERE state IN ({slots(_OPEN)}) ORDER BY created, id LIMIT ?"
    return tx.all(Job, source, *_OPEN, limit)


def unfinished_ids(tx: Tx) -> set[str]:
    rows = tx.run(f"SELECT id FROM jobs WHERE state IN ({slots(_OPEN)})", *_OPEN)
    return {name for (name,) in rows}


def states_of_late(tx: Tx, limit: int) -> set[JobState]:
    """The states of the latest jobs, and of all that are unfinished."""
    rows = tx.run("SELECT state FROM jobs ORDER BY created DESC, id DESC LIMIT ?", limit)
    rows += tx.run(f"SELECT DISTINCT state FROM jobs WHERE state IN ({slots(_OPEN)})", *_OPEN)
    return {JobState(state) for (state,) in set(rows)}


def count(tx: Tx, *states: JobState) -> int:
    return int(tx.value(f"SELECT count(*) FROM jobs WHERE state IN ({slots(states)})", *states))


def count_unfinished(tx: Tx) -> int:
    return count(tx, *_OPEN)


def fresh_id(tx: Tx, role: str) -> str:
    stem = re.sub(r"\W", "_", role)[:40]
    number = tx.value("SELECT count(*) FROM jobs WHERE id > ? AND id < ?", f"{stem}-", f"{stem}.")
    while find(tx, f"{stem}-{number + 1}"):
        number += 1
    return f"{stem}-{number + 1}"


def open_run(tx: Tx, job: str) -> int | None:
    run: int | None = tx.value("SELECT id FROM runs WHERE job = ? AND status = 'open'", job)
    return run


def move(
    tx: Tx, job: Job, state: JobState, reason: str = "", detail: str = "", **columns: object
) -> Job:
    """Change a job's state; nothing else may. Ending its run stops that worker from writing."""
    is_retry = job.state in GIVEN_UP and (state, reason) == (JobState.QUEUED, "revived")
    if not is_retry and state not in MOVES.get(job.state, ()):
        raise Refused(f"job {job.id} is {in_words(job.state)}, so it cannot be {in_words(state)}.")
    run = open_run(tx, job.id)
    if run and state not in (JobState.CLAIMED, JobState.RUNNING):
        status = reason if state is JobState.QUEUED else state
        tx.update("runs", run, ended=tx.now, status=status)
    columns = {"not_before": tx.now, "activity": "", "offered": None, "unserved": False} | columns
    tx.update("jobs", job.id, state=state, reason=reason, detail=detail, updated=tx.now, **columns)
    records.add(tx, job.id, run, "state", state=state, reason=reason, detail=detail)
    messages.close_matter(tx, f"job:{job.id}")
    if job.state is JobState.DEAD_LETTER:  # the owner has dealt with it
        job_news.close_series(tx, job.series)
    moved = get(tx, job.id)
    if state in ENDED:
        job_news.announce(tx, moved)
        if job.origin == "thread":
            undos.lapse(tx, job.id)
    return moved


def cancel(tx: Tx, job: Job, by: str) -> None:
    detail = f"Cancelled by {by}."
    if proposals.is_applying(tx, job.id):
        if job.state in (JobState.CLAIMED, JobState.RUNNING):
            raise Refused(
                f"job {job.id} is in the middle of its approved write, which must finish."
            )
        detail += " Its change may have been applied."
    move(tx, job, JobState.CANCELLED, detail=detail)


def next_expiry(tx: Tx) -> datetime | None:
    first = f"SELECT expires FROM {_PERISHABLE} ORDER BY expires LIMIT 1"
    return earliest(*(tx.time(first, state) for state in _PERISHES))


def expire(tx: Tx) -> None:
    overdue = f"{_PERISHABLE} AND expires <= ? ORDER BY expires"
    for job in [job for state in _PERISHES for job in tx.all(Job, overdue, state, tx.now)]:
        if job.state is JobState.QUEUED:
            detail = f"It could not start before its expiry. {job.detail}".strip()
            move(tx, job, JobState.FAILED, "stale", detail)
        else:
            detail = "Nobody approved its proposal before its expiry. Nothing was applied."
            move(tx, job, JobState.FAILED, "expired", detail)


def answer(tx: Tx, job: Job, words: str) -> None:
    if job.state is not JobState.WAITING_FOR_ANSWER:
        raise Refused(f"job {job.id} is {in_words(job.state)}, and waits for no answer.")
    records.add(tx, job.id, None, "answer", question=job.detail, answer=words)
    requeue(tx, job, "answered")


def steer(tx: Tx, job: Job, text: str, by: str) -> None:
    """Amend a job. One that has offered a proposal takes it back, and goes on from there."""
    proposal = proposals.of(tx, job.id)
    if job.state in FINAL or (proposal and proposal.approved):
        state = in_words(job.state) if job.state in FINAL else "approved"
        raise Refused(f"job {job.id} is {state}. Start another, with job:{job.id} as an input.")
    if not text.strip():
        raise BadInput("the follow-up is empty.")
    records.add(tx, job.id, None, "steer", text=head(clean(text).strip(), 2000), by=by)
    if proposal and (job.state is JobState.WAITING_FOR_APPROVAL or proposal.is_edited):
        proposals.prepare(tx, job.id, (), [each.ref for each in proposal.changes if each.pauses])
    if job.state not in AT_WORK:
        requeue(tx, job, "steered", revivals=job.revivals + (job.state in ENDED))


def retry(tx: Tx, job: Job) -> None:
    """Queue a job that has ended without its work done. What it had proposed needs a new yes."""
    if job.state not in (*GIVEN_UP, JobState.STOPPED, JobState.DEAD_LETTER):
        raise Refused(f"job {job.id} is {in_words(job.state)}, so there is nothing to retry.")
    if job.state in GIVEN_UP:
        applied = {record.data["ref"] for record in records.of_kind(tx, job.id, "applied")}
        unapplied = [each for each in proposals.changes(tx, job.id) if each.ref not in applied]
        drafted = "\n\n".join(f"{each.summary}\n{each.preview}" for each in unapplied)
        records.add(tx, job.id, None, "retry", detail=job.detail, drafted=drafted)
        proposals.withdraw(tx, job.id)
    job_news.close_series(tx, job.series)
    requeue(tx, job, "revived", revivals=job.revivals + 1)


def restart(tx: Tx, old: Job) -> str:
    """A cancelled job is final, so a new one takes its contract and what it was told since."""
    contract = replace(old.contract, id=fresh_id(tx, old.contract.role or "job"))
    submit(tx, contract, old.origin, depth=old.depth, lane=old.lane, provenance=old.provenance)
    for record in records.of(tx, old.id):
        if record.kind in ("steer", "answer"):
            records.add(tx, contract.id, None, record.kind, **record.data)
    return contract.id


def undo_of_cancel(tx: Tx, job: Job) -> list[undos.Step]:
    """Ask this before cancelling. A job that may have changed something would do so again."""
    is_open = job.origin == "thread" and not job.series and job.state not in FINAL
    return [undos.RestartJob(job.id)] if is_open and not has_approved_change(tx, job.id) else []


def undo_of_retry(tx: Tx, job: Job) -> list[undos.Step]:
    can_cancel = job.origin == "thread" and not has_approved_change(tx, job.id)
    return [undos.CancelJob(job.id)] if can_cancel else []


def has_approved_change(tx: Tx, job: str) -> bool:
    proposal = proposals.of(tx, job)
    return bool((proposal and proposal.approved) or records.of_kind(tx, job, "applied"))


def requeue(tx: Tx, job: Job, reason: str, **columns: object) -> None:
    """Queue a job again for the owner. Its expiry is renewed, since it was waiting for them."""
    fresh = tx.now + (job.contract.expiry(job.created) - job.created)
    expires = max(job.expires, fresh)
    if reason in ("revived", "rejected") and not proposals.of(tx, job.id):
        columns["queue"] = job.contract.first_queue  # no machine holds work of its any more
    move(tx, job, JobState.QUEUED, reason, "", attempts=0, expires=expires, **columns)


def release_budget_waits(tx: Tx) -> None:
    tx.run("UPDATE jobs SET not_before = ? WHERE state = 'queued' AND reason = 'budget'", tx.now)
