"""Starts, stops and retries jobs, and pauses the agent. Each returns a reply for the owner."""

from contextlib import suppress
from dataclasses import replace

from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput, Refused
from wakeful.core.job import AT_WORK, FINAL, Contract, JobState, in_words
from wakeful.core.provenance import Provenance, Voice
from wakeful.core.spelling import spell_repeat, spell_time
from wakeful.core.text import clean
from wakeful.core.times import next_cron
from wakeful.store.db.tx import Tx
from wakeful.store.tables import job_news, jobs, proposals, schedules, state
from wakeful.store.tables.schedules import NewSchedule, Schedule


def submit(tx: Tx, settings: Settings, contract: Contract) -> str:
    name, zone, series = contract.id, settings.zone, series_of(tx, contract.id)
    if (series and series.contract != contract) or (contract.schedule and jobs.find(tx, name)):
        how = f", or end the first with `wakeful job cancel {name}`" if series else ""
        raise Refused(f'a different job already has the id "{name}". Give it a new id{how}.')
    if contract.schedule:
        due = next_cron(contract.schedule, tx.now, zone)
        if not series:
            plan = NewSchedule(
                "job", name, due, zone.key, contract.schedule, True, contract=contract
            )
            schedules.add(tx, replace(plan, provenance=Provenance(Voice.OWNER)))
        repeat = spell_repeat(contract.schedule)
        return f"Job {name} recurs {repeat}, next {spell_time(due, tx.now, zone)}."
    if jobs.submit(tx, contract, "owner"):
        return f"Job {name} is queued."
    return f"Job {name} was submitted before, and is {in_words(jobs.get(tx, name).state)}."


def cancel(tx: Tx, name: str) -> str:
    """Cancel a job. A recurring job's id ends its schedule; each occurrence has its own id."""
    if series := series_of(tx, name):
        schedules.change(tx, series.id, due=None)
        job_news.close_series(tx, name)
        for job in jobs.unfinished(tx):
            if job.series == name and job.state is JobState.QUEUED and not job.reason:
                jobs.cancel(tx, job, "the owner")
        return f"Job {name} will not recur."
    job = jobs.get(tx, name)
    if job.state is not JobState.CANCELLED:
        if job.state in FINAL:
            raise Refused(f"job {name} has already ended: it is {in_words(job.state)}.")
        jobs.cancel(tx, job, "the owner")
    return f"Job {name} is cancelled."


def cancel_dispatched(tx: Tx) -> list[str]:
    """Cancel the jobs that the agent started, except those whose changes the owner has approved."""
    cancelled = []
    for job in jobs.unfinished(tx):
        proposal = proposals.of(tx, job.id)
        if job.origin == "thread" and job.state in AT_WORK and not (proposal and proposal.approved):
            with suppress(Refused):
                jobs.cancel(tx, job, "the owner")
                cancelled.append(job.id)
    return cancelled


def retry(tx: Tx, name: str) -> str:
    jobs.retry(tx, jobs.get(tx, name))
    return f"Job {name} is queued again."


def answer(tx: Tx, name: str, words: str) -> str:
    if not (words := clean(words).strip()):
        raise BadInput("the answer is empty.")
    jobs.answer(tx, jobs.get(tx, name), words)
    return f"Job {name} has your answer, and is queued again."


def steer(tx: Tx, name: str, words: str) -> str:
    jobs.steer(tx, jobs.get(tx, name), words, "the owner")
    return f"Job {name} has your follow-up."


def pause(tx: Tx) -> str:
    if not state.is_paused(tx):
        state.PAUSED.put(tx, tx.now)
    return "Paused: no job starts, and only you wake the agent. Reminders still arrive."


def resume(tx: Tx) -> str:
    state.PAUSED.clear(tx)
    if state.SIFTING_PAUSED.get(tx):
        state.SIFTING_PAUSED.clear(tx)
        state.SIFTING.put(tx, tx.now)
    return "Resumed."


def series_of(tx: Tx, name: str) -> Schedule | None:
    return next((s for s in schedules.active(tx) if s.contract and s.contract.id == name), None)
