"""The thread and jobs, with a strict server at the other end."""

import asyncio
import re
from contextlib import asynccontextmanager

import pytest

from tests.support.model import ScriptedModel
from tests.support.providers import Call, Error, Say, in_turn
from tests.support.providers.bench import WIRES
from wakeful.core.job import JobState
from wakeful.models.connect import connect
from wakeful.store.tables import events, schedules, spend

ALL_THOUGHT = Say(thinking="Hm. " * 20, cut_off=True)
TELL = Say(calls=[Call("send_message", {"text": "The cellar is wet."})])


@asynccontextmanager
async def served(world, script, wire="compatible"):
    kind, provider, name = WIRES[wire]
    (world.home.root / "key").write_text("not-a-real-key")
    with kind(script) as fake:
        model = {"provider": provider, "name": name, "base_url": fake.url, "api_key": "file:key"}
        world.configure(model=model, budget={"daily_cost": "off"})
        world.model = connect(world.settings().model, world.clock, world.home.root)
        try:
            yield fake
        finally:
            await world.stop()
            await world.model.close()
            world.model = ScriptedModel(world.clock)
    assert fake.refused == []


@pytest.mark.parametrize("spent", [ALL_THOUGHT, Say("Let me weigh this up", cut_off=True)])
async def test_a_reply_spent_on_thinking_is_asked_for_again_with_more_room(world, spent):
    async with served(world, in_turn(spent, TELL, "")) as fake:
        await world.alert("Water in the cellar")

    first, second, third = fake.requests
    assert second["max_tokens"] == third["max_tokens"] == 4 * first["max_tokens"]
    assert second["messages"] == first["messages"]
    assert world.told() == ["The cellar is wet."]
    assert world.do(spend.calls_ever) == 3


@pytest.mark.parametrize("then", [ALL_THOUGHT, Error(400, "max_tokens: no"), Error(500, "down")])
async def test_if_more_room_fails_the_event_is_told_with_no_model(world, then):
    async with served(world, in_turn(ALL_THOUGHT, then)) as fake:
        await world.alert("Water in the cellar", body="Sensor 3 is wet.")
        await world.wait("10m")

    (notice,) = world.told()
    assert "> Water in the cellar\n> Sensor 3 is wet." in notice
    assert (len(fake.requests), world.do(events.count, "owed")) == (2, 0)


async def test_an_event_that_was_told_is_not_told_again(world):
    async with served(world, in_turn(TELL, ALL_THOUGHT)):
        await world.alert("Water in the cellar")

    assert world.told() == ["The cellar is wet."]


async def test_the_owner_hears_that_the_model_only_thought(world):
    async with served(world, in_turn(ALL_THOUGHT)):
        await world.say("hi")

    assert len(world.told("notice")) == 1


@pytest.mark.parametrize(
    ("then", "state"), [("Done.", JobState.COMPLETED), (ALL_THOUGHT, JobState.STOPPED)]
)
async def test_a_job_gets_more_room_once(world, then, state):
    turns = in_turn(ALL_THOUGHT, then)

    def is_job(body):
        return "send_message" not in str(body.get("tools"))

    async with served(world, lambda body: turns(body) if is_job(body) else "") as fake:
        world.submit()
        await world.settle()

    assert [body["max_tokens"] for body in fake.requests if is_job(body)] == [4096, 16384]
    assert world.states()[-1] == str(state)


async def test_a_step_after_a_call_ends_with_its_result(world):
    async with served(world, in_turn(TELL, ""), "anthropic") as fake:
        await world.alert("Water in the cellar")

    first, second = (body["messages"] for body in fake.requests)
    assert second[:-2] == first
    assert [block["type"] for block in second[-1]["content"]] == ["tool_result"]


@pytest.mark.parametrize(
    ("wire", "field"), [("compatible", "reasoning_content"), ("ollama", "thinking")]
)
async def test_reasoning_is_returned_after_a_fold(world, wire, field):
    def fold(body):
        first = int(re.search(r"#(\d+) [^#]*Owner: one", str(body))[1])
        arguments = {"first": first, "last": first + 2, "summary": "Greetings."}
        return Say(calls=[Call("fold_context", arguments)], thinking="Tidy up.")

    turns = in_turn(lambda body: Say("Hello.", thinking="Greet."), fold, lambda body: "Done.")
    async with served(world, lambda body: turns(body)(body), wire) as fake:
        fake.thinks = True
        await world.say("one")
        await world.say("two")

    last = fake.requests[-1]["messages"]
    assert "Owner: one" not in str(last)
    assert last[-2][field] == "Tidy up."


async def test_a_reminder_written_as_text_is_set(world):
    written = '{"name": "set_reminder", "arguments": {"text": "Feed the cat", "after": "1h"}}'
    async with served(world, in_turn(f"<tool_call>{written}</tool_call>", "Will do.")):
        await world.say("The cat will want feeding.")

    assert len(world.do(schedules.active)) == 1
    assert not any("tool_call" in text for text in world.told())


@pytest.mark.parametrize(
    ("gap", "lifetimes"), [("20m", ["5m", "5m", "1h", "1h"]), ("70m", ["5m", "5m", "5m"])]
)
async def test_the_cache_lasts_an_hour_while_wakes_come_in_time(world, gap, lifetimes):
    async with served(world, in_turn("Yes."), "anthropic") as fake:
        for _ in lifetimes:
            await world.say("Still there?")
            await world.wait(gap)

    assert [body["cache_control"].get("ttl", "5m") for body in fake.requests] == lifetimes


@pytest.mark.parametrize("wire", ["anthropic", "compatible", "google"])
async def test_a_message_that_arrives_in_mid_wake_does_not_touch_a_result(world, wire):
    loop = asyncio.get_running_loop()

    def interrupted(body):
        asyncio.run_coroutine_threadsafe(world.send("And the dog?"), loop).result(30)
        return Say(calls=[Call("recall", {"query": "cat"})])

    turns = in_turn(interrupted, lambda body: "Both are fed.")
    async with served(world, lambda body: turns(body)(body), wire) as fake:
        await world.say("Is the cat fed?")

    *_, result, bridge, words = fake.requests[1].get("messages") or fake.requests[1]["contents"]
    assert bridge["role"] in ("assistant", "model")
    assert "Owner: And the dog?" in str(words)
    assert "Briefing" not in str(result)
