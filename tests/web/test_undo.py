"""Undo for a started, cancelled or retried job, a changed setting and a watched page's interval."""

import pytest

from tests.support.model import call
from wakeful.core.errors import Refused
from wakeful.core.tool import Change
from wakeful.store.tables import cards, jobs, pages, preferences, proposals, state, undos


async def start_job(world):
    """It waits for an answer, so it is still open. Returns the number of its receipt."""
    world.model.jobs.will(call("write_draft", path="a.md", content="A."))
    world.model.jobs.will(call("ask_owner", question="North?"))
    world.model.thread.will(call("dispatch", role="files", objective="Plan it."), "On it.")
    await world.say("Plan my trip.")
    return world.do(undos.newest)


async def receipt(api, number):
    lines = (await api.get("/api/chat")).json()["lines"]
    (line,) = (each for each in lines if each["kind"] == "receipt" and each["id"] == number)
    return line["can_undo"], line["undone"]


async def test_undo_cancels_a_job_that_has_changed_nothing(world, api):
    number = await start_job(world)
    assert await receipt(api, number) == (True, False)

    await world.say("/undo")

    assert world.job("files-1").state == "cancelled"
    assert await receipt(api, number) == (False, True)


async def test_undo_starts_a_cancelled_job_afresh_with_what_it_was_told(world):
    await start_job(world)
    world.model.jobs.otherwise = call("ask_owner", question="By train?")
    await world.say("/answer files-1 To Bergen")
    world.model.thread.will(call("cancel_job", id="files-1"), "")
    await world.say("Never mind the trip.")

    await world.say("/undo")

    states = [world.job(name).state for name in ("files-1", "files-2")]
    assert states == ["cancelled", "waiting_for_answer"]
    assert all(text in world.model.jobs.seen for text in ("files-2", "Plan it.", "To Bergen"))


async def test_undo_cancels_a_retry(world):
    world.model.jobs.will("")
    world.model.thread.will(call("dispatch", role="files", objective="Plan it."), "", "It failed.")
    await world.say("Plan my trip.")
    world.model.jobs.otherwise = call("ask_owner", question="North?")
    await world.say("/retry files-1")

    await world.say("/undo")

    assert world.job("files-1").state == "cancelled"


async def test_undo_leaves_a_job_whose_change_is_approved(world):
    await start_job(world)
    world.do(proposals.prepare, "files-1", [Change("patch", "a.md", "change it", "+A.", {})])
    world.do(proposals.approve, world.do(proposals.offer, "files-1", []))

    with pytest.raises(Refused):
        await world.send("/undo")

    assert world.do(jobs.get, "files-1").state == "waiting_for_answer"
    await world.send("/cancel files-1")
    assert world.do(undos.newest) is None  # A fresh start might make that change twice.


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_a_job_that_has_ended_is_passed_over(world, api, store):
    await api.post("/api/preferences/add", json={"kind": "mute", "topic": "parcels"})
    assert world.do(preferences.active)
    number = await start_job(world)
    world.model.jobs.otherwise = world.model.thread.otherwise = "Done."
    await world.say("/answer files-1 Yes")

    assert await receipt(api, number) == (False, False)
    assert (await api.post(f"/api/messages/{number}/undo")).status_code == 409
    await world.say("/undo")
    assert world.job("files-1").state == "completed" and not world.do(preferences.active)


@pytest.mark.parametrize("budget", [{}, {"daily_cost": 7.5}])
async def test_undo_puts_a_setting_and_todays_cap_back(world, budget):
    world.configure(budget=budget)
    await world.say("/budget $20")
    before = world.home.settings.read_text(), world.do(state.RAISED_CAPS.get)
    world.model.thread.will(call("propose_setting", key="budget.daily_cost", value="2"), "")
    await world.say("Spend at most $2 a day.")
    (card,) = world.do(cards.having, cards.State.WAITING)
    await world.say(f"/allow {card.id}")
    assert world.settings().budget.daily_cost == 2 and not world.do(state.RAISED_CAPS.get)

    await world.say("/undo")

    after = world.home.settings.read_text(), world.do(state.RAISED_CAPS.get)
    assert after[0].split() == before[0].split() and after[1] == before[1]


async def test_undo_puts_a_pages_interval_back_and_resumes_its_watch(world, api):
    now = world.clock.now()

    def watch(tx):
        added = pages.add(tx, pages.NewWatch(str(api.base_url), "the price", 3600))
        return pages.change(tx, added.id, checked=now, due=now + added.every)

    before = world.do(watch)
    done = (await api.post(f"/api/pages/{before.id}/every", json={"every": "1d"})).json()
    await api.post(f"/api/messages/{done['undo']}/undo")
    assert world.do(pages.active) == [before]

    await world.send(f"/unwatch {before.id}")
    assert world.do(undos.steps_of, world.do(undos.newest)) == [undos.ResumePageWatch(before.id)]
