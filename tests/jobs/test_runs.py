import asyncio
import json
from datetime import timedelta

import pytest

from tests.support.model import Held, call
from wakeful.core.errors import ErrorClass, Failure, LeaseLost, Refused
from wakeful.core.job import JobState
from wakeful.core.text import digest, quote
from wakeful.jobs import endings
from wakeful.owner.jobs import review, steering, timeline
from wakeful.store.db.ledger import LedgerError
from wakeful.store.tables import jobs, runs, schedules
from wakeful.thread import duty

NOTE = {
    "inputs": ["file:issues.md"],
    "tools": {"read_file": ["issues.md"], "write_draft": ["note.md"]},
    "done_when": {"draft": "note.md"},
}


def write_note(request):
    return call("write_draft", path="note.md", content="Fix the tap.\n")


@pytest.fixture(autouse=True)
def issues(world):
    (world.folder / "issues.md").write_text("The tap drips.\n")
    return world.folder / "issues.md"


def start_elsewhere(world, holder="gone"):
    run = world.do(runs.claim, holder)
    world.do(lambda tx: jobs.move(tx, runs.check(tx, run), JobState.RUNNING))
    return run


async def test_a_job_records_what_it_read_and_wrote(world):
    world.model.jobs.will(write_note)
    world.submit(**NOTE)
    await world.settle()

    assert world.states() == ["queued", "claimed", "running", "completed"]
    (run,) = world.job().runs
    version = "sha256:" + digest("The tap drips.\n")
    assert [(each.ref, each.version) for each in run.inputs] == [("file:issues.md", version)]
    assert [each.path for each in run.outputs] == [str(world.home.drafts / "job/note.md")]
    assert (world.home.drafts / "job/note.md").read_text() == "Fix the tap.\n"
    assert run.instructions.startswith("sha256:") and run.tools.startswith("sha256:")
    assert [tool.name for tool in world.model.jobs.requests[0].tools] == [
        *("read_file", "write_draft", "ask_owner", "escalate", "left_undone")
    ]
    written = run.calls[-1]
    assert (written.tool, written.targets, written.denied) == (
        "write_draft",
        ("draft:note.md",),
        None,
    )
    assert "draft:note.md" in world.do(timeline.show, "job", world.settings().zone)


async def test_verify_notices_an_output_that_has_changed(world, issues):
    world.model.jobs.will(write_note)
    world.submit(**NOTE)
    await world.settle()

    async def verdicts():
        return [each.holds for each in await review.verify(world.ledger, world.settings(), "job")]

    assert await verdicts() == [True, True]
    issues.write_text("Another.")
    assert await verdicts() == [False, True]
    (world.home.drafts / "job/note.md").write_text("Tampered.")
    assert await verdicts() == [False, False]


async def test_a_run_shows_what_it_was_given_while_its_first_reply_is_slow(world):
    world.model.jobs.will(held := Held("Done."))
    world.submit()
    await world.start()
    await held.reached.wait()
    world.clock.advance("1s")
    await world.until(lambda tx: jobs.get(tx, "job").activity == "thinking")
    assert world.job().runs[0].instructions.startswith("sha256:")


async def test_an_id_names_one_job(world):
    world.submit()
    await world.settle()
    world.submit()
    await world.settle()
    with pytest.raises(Refused):
        world.submit(objective="Something else.")
    with pytest.raises(Refused):
        world.submit(schedule="0 9 * * *")
    assert len(world.job().runs) == 1


async def test_a_job_that_would_start_after_its_expiry_is_stale(world):
    world.submit(expires_in="2h")
    world.clock.advance("2h")
    await world.settle()
    assert (world.job().state, world.job().reason) == ("failed", "stale")
    assert not world.model.jobs.requests


async def test_saying_done_is_not_being_done(world):
    world.model.jobs.will("I have written the note.")
    world.submit(**NOTE)
    await world.settle()
    assert (world.job().state, world.job().reason) == ("failed", "incomplete")


async def test_a_takeover_is_a_new_run_and_fences_the_old(world):
    world.submit()
    first = start_elsewhere(world)
    assert world.do(runs.claim, "rival") is None

    await world.settle()

    assert [run.status for run in world.job().runs] == ["lost", "completed"]
    assert "queued (lost)" in world.model.jobs.seen
    with pytest.raises(LeaseLost):
        world.do(runs.check, first)


async def test_a_run_that_lost_its_lease_writes_nothing(world):
    stale = call("write_draft", path="note.md", content="Stale.")
    world.model.jobs.will(frozen := Held(stale), write_note)
    world.submit(**NOTE)
    await world.start()
    await frozen.reached.wait()

    world.do(duty.recover, alive=())
    frozen.release()
    await world.settle()

    assert (world.home.drafts / "job/note.md").read_text() == "Fix the tap.\n"
    assert world.job().runs[0].outputs == ()


async def test_a_task_silent_for_twice_its_budget_is_escalated_and_not_resumed(world):
    world.submit(limits={"runtime": "10m"})
    start_elsewhere(world)
    world.clock.advance("21m")
    await world.settle()
    assert (world.job().state, world.job().reason) == ("dead_letter", "abandoned")
    assert len(world.told("escalation")) == 1
    assert not world.model.jobs.requests


async def test_passing_failures_are_retried_with_backoff_up_to_a_limit(world):
    world.model.jobs.otherwise = Failure(ErrorClass.TRANSIENT, "503")
    world.submit(limits={"retries": 3})
    await world.wait("1h")
    starts = [(run.started - world.job().runs[0].started).seconds for run in world.job().runs]
    assert starts == [0, 1, 3, 7]
    assert (world.job().state, world.job().reason) == ("stopped", "retries")


async def test_what_needs_a_person_is_escalated_until_it_is_revived(world):
    world.model.jobs.will(Failure(ErrorClass.BILLING, "no credit"))
    world.submit()
    await world.wait("2 days")
    outbox = world.home.state / "outbox.json"
    assert world.job().state == "dead_letter"
    assert "no credit" in json.loads(outbox.read_text())[0]["text"]

    world.do(steering.retry, "job")
    await world.settle()

    assert world.job().state == "completed"
    assert json.loads(outbox.read_text()) == []
    with pytest.raises(Refused):
        world.do(steering.retry, "job")


async def test_a_question_waits_with_no_lease_and_its_answer_resumes_the_job(world):
    world.model.jobs.will(call("ask_owner", question="Which tap?"))
    world.submit(expires_in="1h")
    await world.wait("3 days")
    assert world.job().state == "waiting_for_answer"
    assert world.do(runs.open_runs) == []

    await world.say("/answer job The kitchen's.")

    assert "Which tap?" in world.model.jobs.seen and "The kitchen's." in world.model.jobs.seen
    assert world.job().state == "completed"


async def test_a_job_can_escalate(world):
    world.model.jobs.will(call("escalate", reason="The file is in Klingon."))
    world.submit()
    await world.settle()
    assert world.job().state == "dead_letter"
    assert "Klingon" in world.told("escalation")[0]


@pytest.mark.parametrize(
    ("limit", "amount"), [("steps", 2), ("tool_calls", 2), ("tokens", 900), ("cost", 0.9)]
)
async def test_a_hard_limit_stops_it_with_partial_output_and_a_handoff(world, limit, amount):
    world.configure(budget={"daily_cost": "off"})
    world.model.dollars_a_token, world.model.jobs.otherwise = 0.001, write_note
    world.submit(**NOTE, limits={"cost": 100} | {limit: amount})
    await world.settle()

    assert (world.job().state, world.job().reason) == ("stopped", limit)
    assert len(world.model.jobs.requests) <= 3
    assert (world.home.drafts / "job/note.md").exists()
    assert "Fix the tap." in json.loads((world.home.state / "handoff.json").read_text())["handoff"]

    handoff = world.job().handoff
    world.model.jobs.otherwise = "Done."
    world.do(steering.retry, "job")
    await world.settle()
    assert quote(handoff) in world.model.jobs.requests[-1].messages[0].text
    assert world.job().state == "completed"


async def test_the_runtime_limit_cuts_a_hanging_model_short(world):
    world.model.jobs.will(held := Held())
    world.submit(limits={"runtime": "90s"})
    await world.start()
    await held.reached.wait()
    world.clock.advance("90s")
    await world.settle()
    assert (world.job().state, world.job().reason) == ("stopped", "runtime")


async def test_cancel_ends_a_run_with_no_further_call(world):
    world.model.jobs.will(held := Held(write_note))
    world.submit(**NOTE)
    await world.start()
    await held.reached.wait()

    world.do(steering.cancel, "job")
    await world.settle()

    assert world.states()[-1] == "cancelled"
    assert len(world.model.jobs.requests) == 1
    assert not (world.home.drafts / "job").exists()


async def hold_the_first_of_two(world):
    world.configure(jobs={"at_once": 1})
    world.model.jobs.will(held := Held("Done."))
    world.submit("first")
    world.submit("second")
    await world.start()
    await held.reached.wait()
    return held


async def test_a_worker_that_is_stopping_does_not_claim_the_next_job_as_it_ends_one(world):
    held = await hold_the_first_of_two(world)
    draining = asyncio.create_task(world.runner.drain(["jobs 1"]))
    await asyncio.sleep(0)
    held.release()
    await draining

    assert (world.job("first").state, world.states("second")) == ("completed", ["queued"])


async def test_a_job_is_completed_even_if_the_claim_that_shares_its_commit_fails(
    world, monkeypatch, caplog
):
    def broken(*_):
        raise Refused("no claim")

    held = await hold_the_first_of_two(world)
    monkeypatch.setattr(runs, "claim", broken)
    held.release()
    await world.until(lambda tx: jobs.get(tx, "first").state == "completed")
    await world.runner.settled()
    monkeypatch.undo()
    caplog.clear()
    world.clock.set(world.clock.now() + timedelta(seconds=10))
    await world.until(lambda tx: jobs.get(tx, "second").state == "completed")

    assert world.states("first") == world.states("second")


async def test_both_jobs_are_put_back_if_the_next_is_claimed_but_the_ending_is_not_stored(
    world, monkeypatch, caplog
):
    def full(*_):
        raise LedgerError("the disk is full")

    held = await hold_the_first_of_two(world)
    monkeypatch.setattr(endings, "conclude", full)
    held.release()
    await world.until(lambda tx: jobs.get(tx, "second").state == "running")
    await world.runner.settled()
    monkeypatch.undo()
    caplog.clear()
    world.clock.set(world.clock.now() + timedelta(seconds=10))
    await world.until(lambda tx: jobs.count(tx, JobState.COMPLETED) == 2)

    for name in ("first", "second"):
        assert [run.status for run in world.do(runs.of, name)] == ["interrupted", "completed"]


async def test_a_pause_survives_a_restart(world):
    await world.say("/pause")
    world.submit()
    await world.stop()
    await world.wait("1h")
    assert world.states() == ["queued"]
    await world.say("/resume")
    assert world.job().state == "completed"


async def test_each_occurrence_has_its_own_id_and_expiry_and_the_last_handoff(world):
    world.model.jobs.will("Got as far as March.")
    world.submit(schedule="0 10 * * *", expires_in="2h")
    world.submit(schedule="0 10 * * *", expires_in="2h")
    assert len(world.do(schedules.active)) == 1
    await world.wait("2 days")

    first, second = world.do(jobs.latest, None)
    assert (first.id, second.id) == ("job@20270104T1600Z", "job@20270105T1600Z")
    assert second.expires - second.created == timedelta(hours=2)
    assert "Got as far as March." in world.model.jobs.seen

    world.do(steering.cancel, "job")
    assert world.do(schedules.active) == []


async def test_a_recurring_job_that_always_fails_is_reported_once(world):
    world.submit(schedule="0 10 * * *", inputs=["file:gone.md"])
    await world.wait("5 days")
    assert [job.state for job in world.do(jobs.latest, None)] == ["failed"] * 5
    (notice,) = world.told()
    assert "gone.md" in notice


async def test_events_and_other_jobs_are_inputs(world):
    world.push({"id": "m1", "title": "Invoice 7"})
    world.model.jobs.will(write_note)
    world.submit("first", **NOTE)
    await world.settle()
    world.submit(inputs=["event:m1", "job:first"])
    await world.settle()
    assert "Invoice 7" in world.model.jobs.seen and "Fix the tap." in world.model.jobs.seen
    assert [each.ref for each in world.job().inputs] == ["event:m1", "job:first"]


async def test_an_occurrence_can_escalate_after_another_has_failed(world):
    world.model.jobs.will("", call("escalate", reason="The disk is dying."))
    world.submit(schedule="0 10 * * *")
    await world.wait("2 days")
    assert "The disk is dying." in world.told("escalation")[0]

    await world.say("/cancel job@20270105T1600Z")
    assert json.loads((world.home.state / "outbox.json").read_text()) == []
