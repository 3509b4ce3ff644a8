"""Writes to the ledger for one run, checking at each write that the run still holds its lease."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from wakeful.cluster.machine import Machine
from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput, ErrorClass, Failure, Refused
from wakeful.core.tool import Draft, Target
from wakeful.jobs.gate import Denial, Gate
from wakeful.loop import budget
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import drafts, proposals, queues, records, runs
from wakeful.store.tables.jobs import Job
from wakeful.store.tables.runs import Run
from wakeful.system.atomic import write_atomically

T = TypeVar("T")


class RunRecorder:
    """Holds a run's job, settings and gate, and stores the records of what the run does."""

    def __init__(
        self, ledger: Ledger, settings: Settings, machine: Machine, run: Run, job: Job
    ) -> None:
        if job.origin == "thread":
            # A role's paths are relative to the home, which is in another place on each machine.
            here = replace(job.contract, folder=str(ledger.home.root))
            job = replace(job, contract=here)
        self.ledger, self.settings, self.job = ledger, settings, job
        self._machine, self.run = machine, run
        charge = partial(budget.reserve_search, ledger, settings, f"job:{job.id}")
        self.gate = Gate(ledger.home, settings, job.contract, self.log_call, charge)
        self._deferred: list[tuple[str, dict[str, object]]] = []

    async def write(self, call: Callable[[Tx, Job], T]) -> T:
        """Make the call in a transaction, or raise LeaseLost if the run has been ended."""
        taken: list[tuple[str, dict[str, object]]] = []

        def checked(tx: Tx) -> T:
            job = runs.check(tx, self.run)
            # Deferred records are taken only here, as a write can be cancelled before it starts.
            while self._deferred:
                taken.append(self._deferred.pop(0))
            for kind, data in taken:
                self.add(tx, kind, **data)
            result = call(tx, job)
            self._tie_to_machine(tx, job)
            return result

        try:
            return await self.ledger.write(checked)
        except (BadInput, Refused):
            self._deferred[:0] = taken  # The transaction was rolled back, so they are still to do.
            raise

    def _tie_to_machine(self, tx: Tx, job: Job) -> None:
        """A change must be applied where it was prepared. Elsewhere, its path is another file."""
        needs_tie = self._machine.name and not job.machine and not job.contract.is_portable
        if needs_tie and proposals.of(tx, job.id):
            queues.tie(tx, job.id, self._machine.name)

    def add(self, tx: Tx, kind: str, /, **data: object) -> None:
        """Add a record, inside a write."""
        records.add(tx, self.job.id, self.run.id, kind, **data)

    async def record(self, kind: str, /, **data: object) -> None:
        """Add a record, in a write of its own."""
        await self.write(lambda tx, job: self.add(tx, kind, **data))

    def defer(self, kind: str, /, **data: object) -> None:
        """Add a record with the next write, which saves a commit."""
        self._deferred.append((kind, data))

    async def show_activity(self, activity: str) -> None:
        await self.write(lambda tx, job: tx.update("jobs", job.id, activity=activity))

    async def log_call(self, who: str, targets: Sequence[Target], denial: Denial | None) -> None:
        data = {"tool": who, "targets": list(map(str, targets)), "denied": denial and denial.text}
        if denial and denial.ungranted:
            data["ungranted"] = str(denial.ungranted)

        def log(tx: Tx, job: Job) -> None:
            self.add(tx, "call", **data)
            tx.update("jobs", job.id, activity=who)

        await self.write(log)

    async def save_drafts(self) -> None:
        """Copy the job's drafts from the ledger to the folder where the owner reads them."""
        found = await self.ledger.read(drafts.with_content, self.job.id)
        if not found:
            return
        try:
            await asyncio.to_thread(_save, found, self.ledger.home.drafts / self.job.id)
        except OSError as error:
            text = f"cannot write {error.filename}: {error.strerror}"
            raise Failure(ErrorClass.NEEDS_PERSON, text) from None


def _save(found: Sequence[Draft], folder: Path) -> None:
    for draft in found:
        path = folder / draft.name
        with suppress(OSError):
            if path.read_bytes() == draft.content:
                continue
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, draft.content)
