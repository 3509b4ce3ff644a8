"""The worker's duty that claims jobs and runs them. Each Slot runs one job at a time."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from wakeful.cluster.machine import Machine
from wakeful.config.settings import Settings
from wakeful.core.clock import race
from wakeful.core.errors import BadInput, ErrorClass, Failure, LeaseLost, Refused, WakefulError
from wakeful.core.job import JobState
from wakeful.core.tool import Tool
from wakeful.jobs import endings
from wakeful.jobs.apply import apply
from wakeful.jobs.guide import JobGuides
from wakeful.jobs.recorder import RunRecorder
from wakeful.jobs.work import Ending, check_again, work
from wakeful.loop.budget import OverBudget
from wakeful.loop.loop import LimitReached, Tally, in_time
from wakeful.loop.meter import Meter, Models
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.db.tx import Tx
from wakeful.store.tables import holders, jobs, proposals, runs
from wakeful.store.tables.jobs import Job
from wakeful.store.tables.proposals import Proposal
from wakeful.store.tables.queues import Reach
from wakeful.store.tables.runs import Run
from wakeful.tools import Toolbox
from wakeful.tools.family import ToolDeps

logger = logging.getLogger(__name__)

_WAIT_FOR_A_SLOT = timedelta(seconds=2)
# With more open jobs than this, listing them at every step would make a long queue quadratic.
_MANY = 200


@dataclass
class Poller:
    """The one idle slot of a worker that polls for jobs, so that the others need not.

    Its claim changes the ledger, which wakes the other slots, and one of them takes over.
    """

    slot: "Slot | None" = None


@dataclass(frozen=True)
class Delivery:
    job: str
    settled: "asyncio.Future[bool]"  # True if the engine need not deliver the job again.


class Deliveries:
    """Passes the jobs that an engine such as Temporal delivers to the first free slot."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._waiting: list[Delivery] = []

    async def deliver(self, job: str) -> bool:
        """Wait until a slot has dealt with the job. Cancelling this does not cancel the run."""
        clock = self._ledger.clock
        delivery = Delivery(job, asyncio.get_running_loop().create_future())
        self._waiting.append(delivery)
        self._ledger.bell.hear()
        try:
            timeout = clock.sleep_until(clock.now() + _WAIT_FOR_A_SLOT)
            await race(asyncio.shield(delivery.settled), timeout)
        finally:
            is_untaken = delivery in self._waiting  # Every slot is busy or is stopping.
            if is_untaken:
                self._waiting.remove(delivery)
        return not is_untaken and await asyncio.shield(delivery.settled)

    def take(self) -> Delivery | None:
        return self._waiting.pop(0) if self._waiting else None


class ToolCache:
    """Keeps a worker's tools, and frees what they still hold for jobs that have ended."""

    def __init__(self, ledger: Ledger, settings: Callable[[], Settings]) -> None:
        self._ledger, self._settings = ledger, settings
        # Older toolboxes stay, because a run keeps the settings that it began with.
        self._boxes: list[tuple[Settings, Toolbox]] = []
        self._open_jobs: set[str] = set()  # as of the last step, and those started since
        self._not_before = ledger.clock.now()

    def expect(self, job: str) -> None:
        """Note that a job starts, since it may also end before the next step."""
        self._open_jobs.add(job)

    def box(self, settings: Settings) -> Toolbox:
        if not self._boxes or self._boxes[-1][0] != settings:
            deps = ToolDeps(self._ledger.home, settings, self._ledger.clock)
            self._boxes.append((settings, Toolbox(deps)))
        return self._boxes[-1][1]

    async def step(self, now: datetime) -> datetime | None:
        if len(self._open_jobs) > _MANY and now < self._not_before:
            return self._not_before
        self._not_before = now + timedelta(seconds=5)
        known = set(self._open_jobs)
        unfinished = await self._ledger.read(jobs.unfinished_ids)
        if known - unfinished:
            self.box(self._settings())  # Even a worker that has run nothing sweeps up after others.
            for _, box in list(self._boxes):
                await box.sweep(unfinished)
        self._open_jobs = (self._open_jobs - known) | unfinished
        return None

    async def close(self) -> None:
        for _, box in self._boxes:
            await box.close()


class Slot:
    def __init__(
        self,
        ledger: Ledger,
        settings: Callable[[], Settings],
        models: Models,
        guide_for: JobGuides,
        holder: str,
        tools: ToolCache,
        registered: Mapping[str, Tool],
        deliveries: Deliveries | None = None,
        poller: Poller | None = None,
        may_go_on: Callable[[], bool] = lambda: False,
    ) -> None:
        """Given deliveries, the slot claims only delivered jobs, and does not poll the ledger.

        While it `may_go_on`, it claims the next job as it ends one.
        """
        self._ledger, self._settings, self._models = ledger, settings, models
        self._holder, self._tools, self._registered = holder, tools, registered
        self._guide_for, self._deliveries = guide_for, deliveries
        self._machine = Machine(ledger)
        self._poller = poller or Poller()
        self._may_go_on = may_go_on
        self._unended: set[Run] = set()

    async def step(self, now: datetime) -> datetime | None:
        await self._release_unended_runs()
        if self._poller.slot not in (None, self):
            return None
        self._poller.slot = None
        settings = self._settings()
        reach = self._machine.reach(settings, self._registered)
        if self._deliveries:
            return now if await self._take(self._deliveries, settings, reach) else None
        due = await self._ledger.read(runs.next_ready, reach)
        if due is None or due > self._ledger.clock.now():
            self._poller.slot = self
            return due
        # If something blocks the claim, its end will change the ledger and so wake this slot.
        return now if await self._attempt(settings, reach) else None

    async def _take(self, deliveries: Deliveries, settings: Settings, reach: Reach) -> bool:
        delivery = deliveries.take()
        if not delivery:
            return False
        settled = False
        try:
            ran = await self._attempt(settings, reach, delivery.job)
            settled = ran or not await self._ledger.read(runs.may_need, reach, delivery.job)
        finally:
            delivery.settled.set_result(settled)
        return True

    async def _attempt(self, settings: Settings, reach: Reach, job: str | None = None) -> bool:
        """Claim a job and run it, and then those behind it. Return False if none was claimed."""
        try:
            recorder = first = await self._ledger.write(self._claim, settings, reach, job)
            while recorder:
                ending = await self._run(recorder)
                # These two writes are made together, so that they share a commit.
                _, recorder = await asyncio.gather(self._end(recorder, ending), self._claim_next())
        except asyncio.CancelledError:
            await self._release_unended_runs()
            raise
        return bool(first)

    async def _claim_next(self) -> RunRecorder | None:
        if self._deliveries or not self._may_go_on():
            return None
        settings = self._settings()
        reach = self._machine.reach(settings, self._registered)
        return await self._ledger.write(self._claim, settings, reach, None)

    def _claim(
        self, tx: Tx, settings: Settings, reach: Reach, delivered: str | None
    ) -> RunRecorder | None:
        """Claim a job and mark it as running in the same transaction, which saves a commit."""
        run = runs.claim(tx, self._holder, reach, delivered)
        if not run:
            return None
        self._unended.add(run)
        holders.renew(tx, self._holder, "worker", settings.jobs.lease)
        job = jobs.move(tx, jobs.get(tx, run.job), JobState.RUNNING)
        return RunRecorder(self._ledger, settings, self._machine, run, job)

    async def _release_unended_runs(self) -> None:
        """Requeue each job whose run was interrupted, or whose ending could not be stored."""

        def put_back(tx: Tx) -> None:
            for run in list(self._unended):
                if runs.is_held(tx, run):
                    endings.put_back(tx, jobs.get(tx, run.job), "interrupted")

        if self._unended:
            await self._ledger.write(put_back)
            self._unended.clear()

    async def _run(self, recorder: RunRecorder) -> Ending | None:
        """Apply the job's proposal if it has been approved, and otherwise have a model work.

        Return the run's ending, or None if it is over already.
        """
        ledger, settings, job = self._ledger, recorder.settings, recorder.job
        self._tools.expect(job.id)
        proposal = await ledger.read(_load, recorder)
        try:
            if proposal and proposal.approved:
                await self._apply(recorder, proposal)
                return None
            if proposal and proposal.is_edited:
                return await check_again(recorder)
            model, box = settings.model_of(job.contract.role), self._tools.box(settings)
            meter = Meter(ledger, settings, self._models(model))
            working = work(recorder, meter, box, self._registered, self._guide_for(model))
            # The work stops at once if the job is cancelled or is taken over by another worker.
            done = await race(working, ledger.until(lambda tx: runs.is_over(tx, recorder.run)))
            return done[0] if done else None
        except LeaseLost:
            return None
        except LedgerError:
            raise
        except Exception as error:
            return _ending_for(job, error)

    async def _end(self, recorder: RunRecorder, ending: Ending | None) -> None:
        with suppress(LeaseLost):
            try:
                if ending:
                    await recorder.write(ending)
            except (LeaseLost, LedgerError):
                raise
            except Exception as error:
                await recorder.write(_ending_for(recorder.job, error))
        self._unended.discard(recorder.run)

    async def _apply(self, recorder: RunRecorder, proposal: Proposal) -> None:
        clock = self._ledger.clock
        appliers = self._tools.box(recorder.settings).appliers_for(proposal.changes)
        limits = recorder.job.contract.limits
        writing = asyncio.ensure_future(
            in_time(apply(recorder, proposal, appliers), limits, Tally(clock.now()), clock)
        )
        try:
            await asyncio.shield(writing)
        except asyncio.CancelledError:
            # A worker that is stopping finishes the write first, so that it is not left half made.
            await asyncio.wait([writing])
            raise


def _load(tx: Tx, recorder: RunRecorder) -> Proposal | None:
    recorder.gate.load(tx)
    return proposals.of(tx, recorder.job.id)


def _ending_for(failed: Job, error: Exception) -> Ending:
    if not isinstance(error, WakefulError):
        logger.error("job %s crashed", failed.id, exc_info=error)

    def end(tx: Tx, job: Job) -> None:
        if isinstance(error, LimitReached):
            endings.end(tx, job, JobState.STOPPED, error.limit, f"It stopped because {error}.")
        elif isinstance(error, OverBudget):
            endings.put_back(tx, job, "budget", error.until)
        elif isinstance(error, Failure):
            endings.fail(tx, job, error)
        elif isinstance(error, BadInput | Refused):
            endings.fail(tx, job, Failure(ErrorClass.INVALID, str(error)))
        else:  # The error's text might contain a secret, so it goes only to the log file.
            text = f"an unexpected {type(error).__name__}; see state/wakeful.log"
            endings.fail(tx, job, Failure(ErrorClass.BUG, text))

    return end
