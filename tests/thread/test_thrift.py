"""What keeps the bill down: screening, folding at a lull, and the provider's cheap model."""

import re
from datetime import timedelta

import pytest

from tests.preferences.kit import prefer
from tests.sources.hosting import edit
from tests.sources.kit import calendar, vevent
from tests.support.model import Held, call, text_of
from wakeful.config import thrift
from wakeful.config.settings import Settings
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.event import Incoming, Signals
from wakeful.core.model import Assistant
from wakeful.inbox.accept import accept
from wakeful.sources.calendar.appointments import Appointment
from wakeful.store.tables import agenda, events, log, spend
from wakeful.thread.brief import brief


@pytest.fixture(autouse=True)
def thrifty(world):
    world.configure(thread={"screening": True, "fold_after": 4000})


def mail(world, title, body, *, bulk=False, **keys):
    address = "news@club.example" if bulk else "chad@growth.example"
    signals = Signals("mail", address=address, to=("sam@home.example",), bulk=bulk)
    keys = {"sender": address, "me": "sam@home.example", "signals": signals} | keys
    world.do(accept, [Incoming(title, title=title, body=body, **keys)], "mail", world.settings())
    return world.do(events.by_ref, title)


async def pitch(world, **keys):
    event = mail(world, "A demo", "Sam, can you please call me today about our platform?", **keys)
    assert event.verdict == "wake"
    await world.wait("2s")
    return world.do(events.get, event.id)


async def test_what_is_held_wakes_nothing_and_can_still_be_found(world):
    world.model.screenings.will("advert")
    held = await pitch(world)
    await world.wait("2h")

    assert not world.model.thread.requests
    assert len(world.model.screenings.requests) == world.do(spend.calls_ever) == 1
    assert (held.verdict, held.state, held.details.screened) == ("later", "read", "advert")
    assert [number for number, _ in world.do(log.search, "platform", 5)] == [held.entry]
    assert "A demo" in world.do(brief.write, world.settings())

    world.model.thread.will(call("read_inbox"), "One pitch.")
    await world.say("Anything in?")
    assert "A demo" in world.model.thread.result


@pytest.mark.parametrize(
    "answer",
    [
        "read",
        "no idea",
        {"advert": 0.8, "read": 0.2},
        Failure(ErrorClass.TRANSIENT, "down"),
        RuntimeError("a bug"),
    ],
)
async def test_with_any_doubt_or_fault_the_thread_wakes(world, answer):
    world.model.screenings.will(answer)
    assert (await pitch(world)).state == "done"
    assert len(world.model.screenings.requests) == 1
    assert "A demo" in world.model.thread.seen


@pytest.mark.parametrize("why", ["urgent", "a rule", "an alert", "a guide", "a local model"])
async def test_what_is_never_screened(world, why):
    world.model.screenings.otherwise = "advert"
    if why == "a rule":
        world.configure(triage={"rules": [{"then": "wake", "title": "demo"}]})
    elif why == "an alert":
        world.model.thread.will(call("subscribe", words="platform", until="2 days"), "I will.")
        world.model.choices.otherwise = "yes"
        await world.say("Tell me of any news of the platform.")
    elif why != "urgent":
        free = {"provider": "openai-compatible", "base_url": "http://127.0.0.1:1"}
        world.configure(model={"calling": "json"} if why == "a guide" else free)

    assert (await pitch(world, urgent=why == "urgent")).verdict == "wake"
    assert not world.model.screenings.requests


async def test_the_owner_does_not_wait_for_a_screening(world):
    world.model.screenings.will(slow := Held("advert"))
    await world.start()
    event = mail(world, "A demo", "Sam, can you please call me today about our platform?")
    world.clock.set(event.not_before)
    await slow.reached.wait()
    world.model.thread.will("Here.")
    await world.say("Are you there?")

    assert world.told() == ["Here."]
    assert world.do(events.get, event.id).state == "done"


def bulletin(world, title, body="News of the club. Unsubscribe here."):
    event = mail(world, title, body, bulk=True)
    assert event.verdict == "later"
    return event


@pytest.mark.parametrize("doubt", ["read", Failure(ErrorClass.INVALID, "no word")])
async def test_mail_that_waits_is_screened_soon_and_only_what_is_picked_wakes(world, doubt):
    world.configure(heartbeat={"every": "off"})
    await world.say("I am running on Sunday.")
    race, dull = bulletin(world, "The race"), bulletin(world, "The raffle")
    world.model.screenings.will(doubt, "bulletin", doubt)
    await world.wait("14m")
    assert not world.model.screenings.requests
    await world.wait("2m")

    asked = [question.text for question in world.model.screenings.requests]
    assert [("The race" in text, "The raffle" in text) for text in asked] == [
        (True, True),
        (False, True),
        (True, False),
    ]
    assert all("I am running on Sunday." in text for text in asked)
    assert [world.do(events.get, each.id).state for each in (race, dull)] == ["done", "read"]
    assert "The raffle" not in world.model.thread.seen


async def test_mail_that_waits_is_asked_about_again_after_an_outage(world):
    world.configure(heartbeat={"every": "off"})
    waiting = [bulletin(world, f"Issue {number}") for number in range(20)]
    world.model.screenings.will(Failure(ErrorClass.TRANSIENT, "down"), "bulletin", "bulletin")
    await world.wait("31m")
    assert {world.do(events.get, each.id).state for each in waiting} == {"read"}
    assert not world.model.thread.requests


async def test_screening_does_not_wake_for_what_the_owner_told_to_wait(world):
    world.configure(triage={"rules": [{"then": "later", "title": "raffle"}]})
    bulletin(world, "The raffle")
    await world.wait("30m")
    assert not world.model.screenings.requests


async def test_mail_that_came_during_a_pause_is_screened_after_it(world):
    world.configure(heartbeat={"every": "off"})
    await world.say("/pause")
    bulletin(world, "The race")
    await world.wait("1h")
    assert not world.model.screenings.requests

    await world.say("/resume")

    assert "The race" in world.model.screenings.requests[0].text


async def test_a_mail_that_screening_picks_comes_with_the_mute_that_may_cover_it(world):
    mute = prefer(world, "mute", "the race")
    race = bulletin(world, "The race")
    await world.wait("16m")

    assert [each.id for each in world.do(events.get, race.id).details.preferences] == [mute.id]


@pytest.mark.parametrize("is_scoped", [False, True])
async def test_a_mail_that_screening_picks_waits_through_a_quiet_period(world, is_scoped):
    until = world.clock.now() + timedelta(minutes=40)
    race = bulletin(world, "The race")
    prefer(world, "quiet", "a meeting", until=until, sources=(race.source,) if is_scoped else ())
    await world.wait("20m")
    race = world.do(events.get, race.id)
    assert (race.state, race.not_before) == ("pending", until)


async def test_a_screened_mail_is_compared_with_an_entry_that_comes_after_it(world):
    world.model.screenings.otherwise, world.model.choices.otherwise = "bulletin", "yes"
    notice = bulletin(world, "Harbour Regatta", "The Harbour Regatta starts at the north pier.")
    await world.wait("16m")
    assert world.do(events.get, notice.id).state == "read"

    (world.home.root / "diary.ics").write_text(calendar(vevent(title="Harbour Regatta")))
    edit(world, sources={"diary": {"type": "calendar", "path": "diary.ics"}})
    await world.until(lambda tx: agenda.of_calendar(tx, "diary"))
    await world.settle()
    await world.wait("2s")
    assert world.do(events.get, notice.id).verdict == "wake"


@pytest.mark.parametrize(("place", "wakes"), [("", 0), ("Elm Street", 1)])
async def test_only_a_bare_appointment_can_start_without_a_wake(world, place, wakes):
    world.model.screenings.otherwise = "routine"
    starts, settings = world.clock.now() + timedelta(minutes=15), world.settings()
    entry = Appointment("a", "Stand-up", starts, starts + timedelta(minutes=15), where=place)
    await world.settle()
    world.do(agenda.replace, "diary", [entry.entry(settings.zone, ())], ["diary"])
    world.do(accept, [entry.event("soon", settings.zone)], "diary", settings)
    await world.wait("2s")

    assert len(world.model.screenings.requests) == 1 - wakes
    assert sum("Starting soon" in text_of(each) for each in world.model.thread.requests) == wakes


@pytest.mark.parametrize(
    ("why", "turns"), [("plain", 1), ("urgent", 2), ("withheld", 2), ("another call", 2)]
)
async def test_a_lone_message_about_plain_news_ends_the_wake(world, why, turns):
    tell = call("send_message", text="Chad wants a call.")
    if why == "withheld":
        world.configure(thread={"unprompted_messages": 0})
    elif why == "another call":
        tell = Assistant(calls=(*call("read_inbox").calls, *tell.calls))
    world.model.thread.will(tell)
    assert (await pitch(world, urgent=why == "urgent")).state == "done"
    assert len(world.model.thread.requests) == turns
    assert len(world.told()) == (why != "withheld")


async def test_a_heartbeat_wakes_only_for_what_screening_lets_through(world):
    await world.wait("50m")  # The heartbeat then comes before the early look at the mail.
    for number in range(20):
        mail(world, f"Issue {number}", "News of the club. Unsubscribe here.", bulk=True)
    world.model.screenings.will("bulletin", "bulletin")
    await world.wait("66m")
    assert len(world.model.screenings.requests) == 2
    assert not world.model.thread.requests

    mail(world, "Issue 20", "News of the club. Unsubscribe here.", bulk=True)
    world.model.thread.will(call("read_inbox"))
    await world.wait("2h")
    assert len(world.model.screenings.requests) == 3
    assert re.findall(r"Issue \d+", world.model.thread.result) == ["Issue 20"]


def fold(request):
    first, last = re.findall(r"first=(\d+), last=(\d+)", text_of(request))[-1]
    return call("fold_context", first=int(first), last=int(last), summary="We talked.")


async def test_a_lull_folds_the_view_and_keeps_what_the_owner_said(world):
    world.home.memory.write_text("## Notes\n- Sam keeps bees.\n")
    thread = world.model.thread
    await world.say("By the way, tell me if the bike shop writes.")
    for _ in range(2):
        thread.will("A long story. " * 1500, "The last word.", fold)
        await world.say("Tell me a story.")
        await world.say("And then?")
        asked = len(thread.requests)
        await world.wait("3m")
        assert len(thread.requests) == asked
        await world.wait("2m")
        assert len(thread.requests) == asked + 1  # The fold needs no closing turn.
    await pitch(world)

    assert world.do(log.visible_tokens) < 1000
    assert "The last word." in thread.seen
    for shown in (thread.seen, world.model.screenings.requests[0].text):
        assert shown.count("tell me if the bike shop writes") == 1
        assert "Sam keeps bees." in shown


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ('provider = "anthropic"', ["claude-haiku-5-5", ""]),
        ('provider = "anthropic", name = "claude-haiku-5-5"', ["claude-haiku-5-5"]),
        ('provider = "openai", name = "big", cheap = "small"', ["small", "big"]),
        ('provider = "openai", name = "big", base_url = "https://gateway.example"', ["big"]),
        ('provider = "openrouter", name = "mistralai/large"', ["mistralai/large"]),
        ('provider = "openai", fallback = [{provider = "embedded"}]', ["gpt-6-luna", ""]),
    ],
)
def test_which_models_screen(model, names):
    chosen = thrift.for_screening(Settings.parse(f"model = {{{model}}}").model)
    assert [each.name for each in (chosen, *chosen.fallback)] == names
