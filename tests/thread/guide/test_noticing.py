"""What the guide does with events, given what a small model says of them."""

from dataclasses import replace

import pytest

from tests.preferences.kit import prefer
from wakeful.core.acquaintance import Acquaintance
from wakeful.inbox.opinions import notes
from wakeful.store.tables import events, preferences

PIPE = {"sender": "Ann Roy", "title": "Kitchen", "body": "Sam, please ring the plumber today."}
BULLETIN = {
    "sender": "Elm Runners",
    "title": "Bulletin",
    "body": "New vests are in. The Harbour race now starts at seven.",
    "signals": {"kind": "mail", "bulk": True},
}


@pytest.fixture(autouse=True)
def it_matters(small):
    small.chooses({"second_opinion": "problem", "guide_events.decision": "no"})
    small.chooses({"guide_events.known": "no"})


async def arrive(world, *news):
    await world.settle()
    world.push(*news)
    await world.wait("5s")


def note(world, text):
    world.home.memory.write_text(f"## Notes\n\n- {text}\n")


async def test_an_event_is_passed_on_in_its_own_words_and_the_thread_is_not_read(world):
    await arrive(world, PIPE)

    (message,) = world.messages("message")
    assert message.own_words == "> Kitchen\n> Sam, please ring the plumber today."
    assert "Ann Roy" in message.text
    assert not world.model.thread.requests


async def test_what_wants_a_yes_or_a_no_is_a_question(world, small):
    small.chooses({"guide_events.decision": "yes"})

    await arrive(world, PIPE)

    assert [message.kind for message in world.messages()] == ["question"]


async def test_an_advert_that_calls_itself_urgent_stays_unsaid(world, small):
    small.chooses({"second_opinion": "advert"})

    await arrive(world, BULLETIN | {"urgent": True})

    assert world.messages() == []
    assert world.do(events.count, "done") == 1


@pytest.mark.parametrize(("topic", "told"), [("the kitchen", 1), ("Ann's kitchen", 0)])
async def test_a_mute_keeps_a_persons_mail_back_only_if_it_names_them(world, small, topic, told):
    prefer(world, "mute", topic)
    small.chooses({"preferences.questions.about": "yes"})

    await arrive(world, PIPE | {"sender": "Ann Roy <ann@example.org>"})

    assert len(world.messages("message")) == told


async def test_a_models_bare_word_keeps_nothing_grave_back(world, small):
    small.chooses({"second_opinion": "routine"})
    body = "A new device signed in to your account and added a payee. If this was not you, call us."

    await arrive(world, {"sender": "Prairie Bank", "title": "New payee", "body": body})

    assert len(world.messages("message")) == 1


@pytest.mark.parametrize(
    ("kind", "chance", "told"), [("settled", 0.95, 0), ("settled", 0.8, 1), ("advert", 1, 1)]
)
async def test_only_calibrated_certainty_keeps_back_what_reads_as_grave(
    world, small, monkeypatch, kind, chance, told
):
    async def calibrated(question, choose=world.model.choose):
        return replace(await choose(question), is_calibrated=True)

    monkeypatch.setattr(world.model, "choose", calibrated)
    small.chooses({"second_opinion": {kind: chance, "problem": 1 - chance}})
    body = "A new device signed in to your account and added a payee. If this was not you, call us."

    await arrive(world, {"title": "New sign-in", "body": body})

    assert world.do(events.get, 1).grave
    assert len(world.messages("message")) == told


@pytest.mark.parametrize(("muted", "told"), [(False, 1), (True, 0)])
async def test_nothing_is_unwanted_unless_the_owner_has_refused_something(
    world, small, muted, told
):
    if muted:
        prefer(world, "mute", "household chores")
    small.chooses({"second_opinion": {"unwanted": 0.9, "decision": 0.1}})

    await arrive(world, PIPE)

    assert len(world.messages("message")) == told


@pytest.mark.parametrize(
    ("stance", "about", "told"), [("ignore", "yes", 0), ("ignore", "no", 1), ("fact", "yes", 1)]
)
async def test_an_alarm_is_told_unless_a_note_rules_it_out(world, small, stance, about, told):
    note(world, "Staging is Lee's business.")
    small.chooses({"guide_events.stance": stance, "preferences.questions.about": about})
    small.chooses({"second_opinion": "elsewhere"})
    world.model.forms.otherwise = '{"topic": "Staging"}'
    signals = {"kind": "alert", "status": "firing"}

    await arrive(world, {"title": "Slow queries on staging", "signals": signals})

    assert len(world.messages("message")) == told


async def test_an_alert_is_asked_about_for_dull_mail_with_none_of_its_words(world, small):
    prefer(world, "alert", "sports")
    small.chooses({"preferences.questions.about": "yes"})
    small.chooses({"second_opinion": "routine"})

    await arrive(world, BULLETIN)

    assert len(world.messages("message")) == 1


async def test_a_doubt_is_read_before_the_dull_mail_that_came_first(world):
    note(world, "Sam has a cat.")

    await arrive(world, BULLETIN, BULLETIN | {"title": "Another"}, PIPE)

    assert "plumber" in world.model.choices.requests[0].text


async def test_the_same_news_is_told_once(world, small):
    small.chooses({"guide_events.known": "yes"})

    await arrive(world, PIPE)
    await arrive(world, PIPE | {"sender": "Lee", "body": "Sam, please ring the kitchen plumber."})

    assert len(world.messages("message")) == 1


def reads_bulletins_as(small, kind):
    small.chooses({"second_opinion": lambda text: kind if "seven" in text else "routine"})


@pytest.mark.parametrize(("kind", "told"), [("affects", 1), ("elsewhere", 0)])
async def test_a_bulletin_is_read_beside_a_note(world, small, kind, told):
    note(world, "Sam runs the Harbour race on Sunday.")
    reads_bulletins_as(small, kind)

    await arrive(world, BULLETIN, BULLETIN | {"sender": "Shoe Barn", "body": "Two for one, Sam."})

    assert len(world.messages("message")) == told
    assert world.do(events.count, "new") == 2 - told
    assert "> Note: Sam runs the Harbour race" in world.model.choices.requests[0].text


async def test_a_bulletin_is_not_read_while_nothing_is_known(world):
    await arrive(world, BULLETIN)

    assert not world.model.choices.requests


async def test_a_days_second_looks_are_limited_and_some_kept_for_shared_words(
    world, small, monkeypatch
):
    monkeypatch.setattr(notes, "MOST_READ", 4)
    note(world, "Sam runs the Harbour race on Sunday.")
    reads_bulletins_as(small, "routine")
    offers = [BULLETIN | {"sender": "Shoe Barn", "body": f"{n} for one."} for n in range(5)]

    await arrive(world, *offers, *[BULLETIN] * 5)

    assert ["seven" in each.text for each in world.model.choices.requests] == [0, 0, 1, 1]


async def test_with_no_word_in_common_the_model_picks_what_is_shown_beside_it(world, small):
    note(world, "Sam is a vegetarian.\n- Sam oversleeps.\n- Sam has a cat.")
    reads_bulletins_as(small, "affects")
    small.chooses(
        {"preferences.questions.affects": lambda text: "yes" if "overs" in text else "no"}
    )

    await arrive(world, BULLETIN)

    (told,) = world.told("message")
    assert "> Sam oversleeps." in told and "vegetarian" not in told


async def test_a_fact_told_after_outside_news_is_still_the_owners_own(world, small):
    await arrive(world, PIPE)
    small.chooses({"guide.reaction": "other"})
    reads_bulletins_as(small, "affects")
    small.takes_it_for("note")
    await world.say("I run the Harbour race on Sunday")

    await arrive(world, BULLETIN)

    assert "starts at seven" in world.told("message")[-1]


async def test_trouble_deep_in_a_bulletin_is_told_beside_a_remark_in_passing(world, small):
    world.model.forms.otherwise = world.model.thread.otherwise = "Good luck."
    await world.say("I run the Harbour race on Sunday")
    reads_bulletins_as(small, "affects")

    await arrive(world, BULLETIN | {"body": "The vests are in. " * 300 + BULLETIN["body"]})

    (told,) = world.told("message")
    assert "now starts at seven" in told and "I run the Harbour race" in told


@pytest.mark.parametrize("is_removed", [False, True])
async def test_the_words_of_a_mute_are_shown_beside_a_persons_mail_while_it_lasts(
    world, small, is_removed
):
    small.takes_it_for("mute")
    small.fills(topic="the kitchen", still_tell="never", when="")
    await world.say("Nothing more on the kitchen")
    if is_removed:
        await world.say("/undo 1")
    small.chooses(
        {"second_opinion": lambda text: "unwanted" if "Nothing more" in text else "problem"}
    )

    await arrive(world, PIPE | {"sender": "Ann Roy <ann@example.org>"})

    assert len(world.messages("message")) == is_removed


@pytest.mark.parametrize(("kind", "told"), [("wanted", 1), ("unwanted", 0)])
async def test_an_exception_that_the_narrow_question_missed_comes_through(world, small, kind, told):
    prefer(world, "mute", "the race", unless="its time changes")
    small.chooses({"preferences.questions.about": "yes", "preferences.questions.exception": "no"})
    reads_bulletins_as(small, kind)

    await arrive(world, BULLETIN)

    assert len(world.messages("message")) == told


@pytest.mark.parametrize(("senders", "told"), [((), 0), (("elm.example",), 1)])
async def test_an_advert_on_an_alerts_topic_is_told_only_if_its_sender_was_named(
    world, small, senders, told
):
    prefer(world, "alert", "the race", senders=senders)
    small.chooses({"preferences.questions.about": "yes", "second_opinion": "advert"})

    await arrive(world, BULLETIN | {"sender": "Elm <news@elm.example>"})

    assert len(world.messages("message")) == told


async def test_a_long_mail_is_summed_up_above_its_beginning(world):
    world.model.forms.will("Ann wants the plumber rung.")

    await arrive(world, PIPE | {"body": PIPE["body"] + " It drips." * 200})

    (told,) = world.told("message")
    assert "Ann wants the plumber rung.\n> Kitchen\n> Sam, please ring" in told
    assert len(told) < 800


async def test_a_burst_is_one_message(world):
    await arrive(world, *(PIPE | {"sender": name} for name in ("Ann", "Lee", "Ugo", "Kim")))

    assert [len(message.about) for message in world.messages()] == [4]


async def test_stop_in_answer_to_a_message_holds_back_the_like_of_it(world, small):
    await arrive(world, PIPE)
    small.chooses({"guide.reaction": "stop"})

    await world.say("Das brauche ich nicht")

    assert [each.origin for each in world.do(preferences.active)] == ["dislike"]


async def test_a_mute_may_refer_to_what_was_just_told(world, small):
    await arrive(world, PIPE)
    small.takes_it_for("mute")
    small.fills(topic="the plumber", still_tell="sometimes", when="it floods")

    await world.say("No more of this, unless it floods")

    (mute,) = world.do(preferences.active)
    assert (mute.kind, mute.topic, mute.unless) == ("mute", "the plumber", "it floods")
    assert "ring the plumber" in world.model.forms.seen


@pytest.mark.parametrize(("second", "unless"), [("alert", "I must sign"), ("note", "")])
async def test_an_exception_is_kept_only_if_a_sentence_asks_for_it(world, small, second, unless):
    small.takes_it_for("mute")
    small.chooses({"guide_intents.notify": lambda text: second if text == "I sign." else "mute"})
    small.fills(topic="parcels", still_tell="never", when="I must sign")

    await world.say("No more parcels. I sign.")

    assert [each.unless for each in world.do(preferences.active)] == [unless]


@pytest.mark.parametrize(("earlier", "kind"), [(0, "message"), (1, "question")])
async def test_a_first_mail_is_marked_and_invites_nothing(world, small, earlier, kind):
    small.chooses({"guide_events.decision": "yes"})
    await world.settle()
    world.push(PIPE | {"body": "Sam, please confirm today at http://bank.example/login."})
    known = Acquaintance(ignored=earlier, sent=7)
    world.do(events.set_details, 1, replace(world.do(events.get, 1).details, known=known))
    await world.wait("5s")

    (message,) = world.messages()
    assert message.kind == kind
    assert ("bank.example" in message.own_words) == bool(earlier)
    assert ("no record" in message.own_words) != bool(earlier)
