"""The guide sets, lists and closes follow-ups, and tells of what affects the calendar."""

from datetime import UTC, datetime

import pytest

from tests.followups.kit import LIST, ask_for, calendar, entry, receive, states
from tests.thread.guide.kit import Small
from wakeful.store.tables import follow_ups


async def test_a_follow_up_is_set_moved_listed_and_closed(world):
    small = Small(world)
    small.takes_it_for("unanswered")
    small.fills(who="dana@lettings.example", what="die Heizung")
    small.fills(day_words="Freitag", day="Friday", time="none", early="none", text="")
    await world.say("Sag mir, falls dana@lettings.example auf die Heizung bis Freitag schweigt.")
    assert world.do(follow_ups.get, 1).due == datetime(2027, 1, 8, 23, tzinfo=UTC)

    small.takes_it_for("more_time")
    small.chooses({"guide.which": "yes"})
    small.fills(day_words="Samstag", day="Saturday", time="none", early="none", text="")
    await world.say("Gib ihr Zeit bis Samstag.")
    assert world.do(follow_ups.get, 1).due == datetime(2027, 1, 9, 23, tzinfo=UTC)

    small.takes_it_for("pending")
    await world.say("Worauf warte ich?")
    assert "die Heizung" in world.told("answer")[-1]

    small.takes_it_for("settled")
    await world.say("Das mit der Heizung hat sich erledigt.")
    assert states(world) == ["dropped"]


async def test_the_closed_restaurant_is_told_with_its_entry(world):
    small = Small(world)
    small.chooses({"second_opinion": "affects"})
    await calendar(world, entry("a", "Dinner at Luna", "04T1930"))

    receive(world, "From our kitchen", "We rest tonight.", "Luna <news@luna.example>", **LIST)
    await world.wait("5s")

    (told,) = world.told("message")
    assert "We rest tonight." in told and "> Dinner at Luna, Mon 04 Jan 19:30" in told


@pytest.mark.parametrize(("answers", "state"), [("yes", "done"), ("no", "open")])
async def test_an_answer_in_other_words_is_put_to_the_model(world, answers, state):
    await ask_for(world, "dana@lettings.example")
    Small(world).chooses({"guide_events.answers": answers})

    receive(world, "Heating", "Joe comes on Tuesday.")
    await world.wait("5s")

    assert states(world) == [state] and "Joe comes" in "".join(world.told())
