"""Renewing the provider's cache, through the real wires and by the providers' billing rules."""

import json
from datetime import timedelta

import httpx2
import pytest

from benchmarks.day.provider import Provider
from benchmarks.day.script import Turn
from wakeful.models.connect import connect
from wakeful.store.tables import spend
from wakeful.thread.context.caching import MOST_RENEWALS


class Hosted(Provider):
    def __init__(self, clock):
        super().__init__(self)
        self.clock, self.renewals, self.refuses, self.forgets = clock, 0, False, False

    def turn(self, blocks, now):
        return Turn("messages", "Yes.")

    async def respond(self, request):
        body = json.loads(request.content)
        if self.refuses and b'"12h"' in request.content:
            return httpx2.Response(
                400, json={"error": {"message": "Unknown: prompt_cache_breakpoint.ttl"}}
            )
        if not body["stream"]:
            self.renewals += 1
            if self.refuses:
                return httpx2.Response(400, json={"error": {"message": "Unknown: prewarm."}})
            if self.forgets:
                self._cache = type(self._cache)()
        return httpx2.Response(200, content=self.answer(body, self.clock.now()))


@pytest.fixture
async def hosted(world, monkeypatch, request):
    """A home whose owner wrote thrice yesterday, 70 minutes apart, and has just written again."""
    fake = Hosted(world.clock)
    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", fake.respond)
    (world.home.root / "key").write_text("not-a-real-key")
    model = {"provider": getattr(request, "param", "openai"), "name": "", "api_key": "file:key"}
    world.configure(model=model, heartbeat={"every": "off"})
    scripted, world.model = (
        world.model,
        connect(world.settings().model, world.clock, world.home.root),
    )
    for gap in ("70m", "70m", "1300m"):
        await world.say("Still there?")
        await world.wait(gap)
    await world.say("Still there?")
    assert not fake.renewals  # Nothing had shown that they would pay.
    yield fake
    await world.stop()
    await world.model.close()
    world.model = scripted


@pytest.mark.parametrize(
    ("hosted", "times"), [("openai", 2), ("anthropic", 1)], indirect=["hosted"]
)
async def test_the_cache_is_kept_until_the_usual_time_of_the_next_wake(world, hosted, times):
    await world.wait("70m")
    await world.say("Still there?")

    before, *renewals, after = (bill for _, _, bill in hosted.bills[3:])
    assert [(each.read, each.output) for each in renewals] == [(before.input, 0)] * times
    assert after.read == before.input
    booked = world.do(spend.of, "renewal").cost
    assert booked == pytest.approx(sum(each.dollars for each in renewals))

    await world.wait("70m")
    await world.say("Good night.")
    await world.wait("12h")
    assert hosted.renewals == 2 * times


async def test_a_sleep_has_only_so_many_renewals(world, hosted):
    for _ in range(6):
        await world.wait("2h")
        await world.say("Still there?")
    await world.wait("12h")
    await world.say("Still there?")
    before = hosted.renewals
    await world.wait("12h")
    assert hosted.renewals - before == MOST_RENEWALS


@pytest.mark.parametrize("refuses", [False, True])
async def test_the_frame_is_kept_for_half_a_day_if_sleeps_are_mostly_shorter(
    world, hosted, refuses
):
    world.configure(thread={"renew_cache": False})
    hosted.refuses = refuses
    for _ in range(8):
        await world.wait("5h")
        await world.say("Still there?")

    bills = [bill for _, _, bill in hosted.bills]
    kept = [each.written_for_half_a_day for each in bills if each.written_for_half_a_day]
    assert kept == ([] if refuses else [bills[-1].read])
    assert len(bills) == 12
    booked = world.do(
        spend.between, world.clock.now() - timedelta(days=4), world.clock.now() + timedelta(days=1)
    )
    assert booked.cost == pytest.approx(sum(each.dollars for each in bills))


@pytest.mark.parametrize("fault", ["refuses", "forgets"])
async def test_a_renewal_that_does_not_work_is_not_tried_again_that_day(world, hosted, fault):
    setattr(hosted, fault, True)
    await world.wait("28m")
    await world.say("Still there?")
    await world.wait("2h")
    assert hosted.renewals == 1
    assert world.told() == ["Yes."] * 5


@pytest.mark.parametrize("why", ["the setting", "another model", "the machine slept"])
async def test_a_planned_renewal_is_dropped(world, hosted, why):
    if why == "the setting":
        world.configure(thread={"renew_cache": False})
    elif why == "another model":
        world.configure(model={"name": "gpt-6-luna"})
    else:
        world.clock.set(world.clock.now() + timedelta(minutes=31))
    await world.wait("70m")
    assert not hosted.renewals
