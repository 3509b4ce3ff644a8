"""The daily reading of mail, and the brief in which its findings appear."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.followups.kit import LIST, calendar, entry, poll, reads, receive, send, states
from tests.support.model import call
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.preference import Kind, NewPreference
from wakeful.followups import batches
from wakeful.followups.keeping import summary
from wakeful.preferences import keeping
from wakeful.store.tables import follow_ups

DAY = timedelta(days=1)


@pytest.fixture
def world(world):
    send(world, "An old mail", ago=90 * DAY)
    reads(world, "received", "reply", what="the signed lease", day="wednesday")
    return world


async def test_a_request_is_in_the_brief_until_the_owner_replies(world):
    await world.say("/brief 8:00")
    asked = receive(world, "Lease", "Please sign by Wednesday.\nYour login code is 483920.")

    await world.wait("1d")

    (found,) = world.do(follow_ups.every)
    assert (found.kind, found.due) == ("owed", datetime(2027, 1, 6, 23, tzinfo=UTC))
    (question,) = world.model.choices.requests
    assert "> Please sign" in question.text and "483920" not in question.text
    (brief,) = world.messages("reminder")
    assert "\n> Follow-up 1, you owe Dana Whitfield: the signed lease" in brief.text
    assert brief.choices == {"Drop 1": "/drop 1"}
    send(world, "Re: Lease", In_Reply_To=asked)
    assert states(world) == ["done"]


async def test_the_brief_names_a_stranger_and_keeps_a_far_deadline_until_it_is_near(world):
    receive(world, "Forms", sender="Tom Berg <tom@vendor.example>")
    address, due = "tom@vendor.example", world.clock.now() + 16 * DAY
    new = follow_ups.NewFollowUp(
        follow_ups.Kind.OWED, address, "the form", due, follow_ups.Origin.INFERRED, (address,)
    )
    world.do(follow_ups.add, new, world.clock.now())
    shown = []
    for _ in range(3):
        shown.append(f"Tom Berg ({address})" in await world.send("/brief"))
        world.clock.advance("25h")
    assert shown == [True, False, True]


@pytest.mark.parametrize(("level", "told"), [("ask", 0), ("act", 1)])
async def test_it_interrupts_only_at_act(world, level, told):
    await world.say(f"/lane dana@lettings.example {level}")
    receive(world, "Lease")

    await world.wait("3d")

    assert states(world) == ["open"] and len(world.told("reminder")) == told


async def test_a_batch_is_bounded_and_a_day_with_no_mail_is_free(world):
    reads(world, "received", "nothing")
    for number in range(batches.MOST_IN_A_BATCH + 3):
        receive(world, f"Lease {number}")

    await world.wait("1d")
    receive(world, "Offers", **LIST)
    await world.wait("3d")

    assert len(world.model.choices.requests) == batches.MOST_IN_A_BATCH
    assert not world.model.jobs.requests and world.do(batches.next_due) is None


async def test_with_no_model_the_batch_waits_a_day(world):
    receive(world, "Lease")
    world.model.choices.will(Failure(ErrorClass.TRANSIENT, "down"))

    await world.wait("1d")
    assert not states(world)
    await world.wait("1d")
    assert states(world) == ["open"]


async def test_a_strangers_alarm_makes_no_task_and_their_request_is_named_as_theirs(world):
    warning = "We noticed a new sign-in from an unknown device. Confirm your password today."
    receive(world, "Security alert", warning, "Bank <alert@bank-check.example>")
    receive(world, "Lease", "Could you please sign it by Wednesday?", "Eve <eve@else.example>")

    await world.wait("1d")

    (found,) = world.do(follow_ups.every)
    line = summary(found, world.settings().zone, world.clock.now())
    assert line.startswith("your mail with eve@else.example names a task")


async def test_muted_mail_is_not_read(world):
    mute = NewPreference(Kind.MUTE, "Dana", senders=("dana@lettings.example",))
    world.do(keeping.add, mute)
    receive(world, "Lease")

    await world.wait("1d")

    assert not states(world) and not world.model.choices.requests


async def test_what_was_dropped_does_not_come_back(world):
    first = receive(world, "Lease")
    await world.wait("1d")
    await world.say("/drop 1")

    receive(world, "Re: Lease", In_Reply_To=first)
    await world.wait("1d")

    assert states(world) == ["dropped"]


async def test_the_brief_joins_the_agenda_with_the_mail_and_can_be_moved(world):
    reads(world, "received", "nothing")
    meeting = entry("a", "Viewing", "05T1400", more="ATTENDEE:mailto:dana@lettings.example")
    await calendar(world, meeting, entry("b", "Dentist", "06T0900"))
    receive(world, "The keys")
    receive(world, "Sale", sender="Shoe Barn <news@shoes.example>", **LIST)
    await world.wait("5s")
    await world.say("/brief 8")
    world.model.thread.will(call("change_schedule", id=1, cron="30 7 * * *"), "")
    await world.say("Make the brief half past seven.")
    await world.wait("1h")
    calls = len(world.model.thread.requests)

    await world.stop()
    world.clock.set(datetime(2027, 1, 5, 13, 30, tzinfo=UTC))
    await poll(world)
    await world.settle()

    (brief,) = world.messages("reminder")
    assert brief.at == datetime(2027, 1, 5, 13, 30, tzinfo=UTC)
    assert "14:00 to 15:00: Viewing\n> - Dana Whitfield last wrote to you yesterday" in brief.text
    assert "Shoe Barn (1)" in brief.text and "Dentist" not in brief.text
    assert len(world.model.thread.requests) == calls
