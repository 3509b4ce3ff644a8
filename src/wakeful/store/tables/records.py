"""A job's timeline: states, inputs, calls, outputs, checks and approvals, in order."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wakeful.store.db.tx import Tx, slots
from wakeful.store.tables import actions

_ACTIONS = ("state", "call", "output", "proposal", "approval", "intent", "applied")
# The action log never holds these fields, since they are content.
_CONTENT = ("detail", "change", "found")


@dataclass(frozen=True)
class Record:
    run: int | None
    at: datetime
    kind: str
    data: dict[str, Any]


def add(tx: Tx, job: str, run: int | None, kind: str, /, **data: object) -> None:
    tx.insert("records", job=job, run=run, at=tx.now, kind=kind, data=data)
    if kind in _ACTIONS:
        actions.add(tx, f"job {job}", kind, **{k: v for k, v in data.items() if k not in _CONTENT})


def of(tx: Tx, job: str) -> list[Record]:
    return tx.all(Record, "records WHERE job = ? ORDER BY id", job)


def report(tx: Tx, job: str) -> str:
    """The whole report that came with the job's latest proposal."""
    offers = [r for r in of_kind(tx, job, "state") if r.data["state"] == "waiting_for_approval"]
    return str(offers[-1].data["detail"]) if offers else ""


def undone(tx: Tx, job: str) -> list[str]:
    """What the job has left undone since the owner last sent it back to work."""
    found: list[str] = []
    for record in of_kind(tx, job, "left", "steer", "rejection", "retry"):
        if record.kind == "left":
            found.append(record.data["text"])
        else:
            found.clear()
    return list(dict.fromkeys(found))


def of_kind(tx: Tx, job: str, *kinds: str) -> list[Record]:
    source = f"records WHERE job = ? AND kind IN ({slots(kinds)}) ORDER BY id"
    return tx.all(Record, source, job, *kinds)
