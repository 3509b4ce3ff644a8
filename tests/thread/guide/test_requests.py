"""What the guide makes of the owner's messages, given what a small model says of them."""

import json
from unittest.mock import AsyncMock, Mock

import pytest

from tests.followups.kit import calendar
from tests.support.model import text_of
from tests.thread.guide.kit import outcomes
from wakeful import prompts
from wakeful.config.memory import Memory
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.sentences import sentences_of
from wakeful.core.when import Offset
from wakeful.store.tables import calendar_rules, chats, jobs, preferences
from wakeful.thread.guide import work
from wakeful.thread.guide.intents import INTENTS
from wakeful.thread.guide.task import Task


def rules(world):
    return list(Memory.read(world.home.memory).rules)


def test_every_intent_can_be_reached_and_every_option_leads_somewhere():
    questions = prompts.lookup("guide_intents")
    options = {option for name in questions for option in outcomes(name)}

    assert options | {"link", "each_event"} == INTENTS.keys() | questions.keys()


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Remind me to call Dr. Lee on Feb. 4", 1),
        ("Erinnere mich am 15. März, z.B. mittags", 1),
        ("What a day. Am I free? Tell me tomorrow. thanks", 4),
    ],
)
def test_a_message_is_not_split_at_an_abbreviation(text, count):
    assert len(sentences_of(text)) == count


async def test_talk_is_shown_the_conversation_and_no_tools(world, small):
    world.model.thread.will("Hello!", "Fine.")

    await world.say("hi")
    await world.say("How are you?")

    request = world.model.thread.requests[-1]
    assert world.told() == ["Hello!", "Fine."]
    assert [each.text for each in request.messages[-3:]] == ["hi", "Hello!", "How are you?"]
    assert not request.tools


async def test_a_request_in_passing_is_stored_and_the_question_beside_it_answered(world, small):
    small.chooses({"guide.storing": "mute", "guide.claim": "promise"})
    small.fills(topic="the raffle", still_tell="never", when="")
    world.model.thread.will("Seven minutes. I will leave the raffle out.")

    await world.say("How long does an egg take? I have had it with the raffle, by the way.")

    assert [each.topic for each in world.do(preferences.active)] == ["the raffle"]
    assert world.told("answer") == ["Seven minutes. I will leave the raffle out."]


async def test_a_fact_neither_replaces_a_rule_nor_swallows_a_look_up(world, small):
    small.chooses({"guide.storing": "note"})
    small.takes_it_for("rule")
    await world.say("Always answer in French")
    small.takes_it_for("time")
    await world.say("Keep in mind that I moved to Lisbon. Tell me the time.")

    assert rules(world) == ["Always answer in French"]
    assert "moved to Lisbon" in world.home.memory.read_text()
    assert "Here it is" in world.told("answer")[-1]


async def test_a_remark_that_reads_like_a_reminder_is_only_answered(world, small):
    small.takes_it_for("remind", 0.65)
    small.chooses({"guide.storing": {"nothing": 0.9, "remind": 0.1}})
    world.model.thread.will("Good luck.")

    await world.say("The bike is in the shop, and I need it on Wednesday")

    assert world.told() == ["Good luck."]


async def test_an_order_for_each_trip_is_a_calendar_rule_and_no_alert(world, small):
    await calendar(world)
    small.takes_it_for("alert")
    small.chooses({"guide.storing": "each_event"})
    form = {"topic": "flights", "words": ["flight"], "tell": "on_arrival", "unit": "hours"}
    world.model.jobs.will(json.dumps(form | {"amount": 0}))

    await world.say("Each time I fly, send the hotel's address once I am there")

    (rule,) = world.do(calendar_rules.active)
    assert (rule.topic, rule.timing) == ("flights", Offset("end"))
    assert "hotel's address" in rule.task and not world.do(preferences.active)


async def test_a_promise_made_in_talk_is_not_passed_on(world, small):
    small.chooses({"guide.claim": "promise"})
    world.model.thread.will("Ich erinnere dich um sechs.")

    await world.say("Um sechs muss der Kuchen raus")

    (answer,) = world.told()
    assert answer.startswith("I have not set")


async def test_a_capable_model_gets_no_questions_and_its_answer_stands(world):
    world.model.thread.will("I'll keep it simple, and I'll remind you in an hour if you like.")

    await world.say("Explain it")

    assert world.told() == ["I'll keep it simple, and I'll remind you in an hour if you like."]
    assert not world.model.choices.requests


async def test_the_owners_words_sent_back_are_no_answer(world, small):
    said = "I have left the choir, so keep their post from me."
    world.model.thread.will(said, "Good morning!")

    await world.say(said)
    await world.say("Good morning")

    assert [text[:14] for text in world.told()] == ["I have not set", "Good morning!"]


async def test_in_doubt_it_asks_and_does_what_the_owner_then_says(world, small):
    small.takes_it_for("job", chance=0.5)
    await world.say("The lease")
    assert world.told() == ["Would you like me to start a job for that?"]

    small.chooses({"guide.reply": "yes", "guide.work": "read", "guide.role": "files"})
    await world.say("sì")

    assert world.do(jobs.get, "files-1").contract.objective == "The lease"


async def test_a_no_stores_nothing_and_closes_the_question(world, small):
    small.takes_it_for("rule", chance=0.5)
    await world.say("Short answers")
    small.chooses({"guide.reply": "no"})
    await world.say("no")

    small.chooses({"guide.reply": "yes"})
    small.takes_it_for("chat")
    await world.say("yes")

    assert rules(world) == []


async def test_a_request_in_passing_is_found_in_its_own_sentence(world, small):
    small.chooses(
        {
            "guide_intents.any": lambda text: "check" if text == "What time is it?" else "chat",
            "guide_intents.check": "time",
        }
    )

    await world.say("What a long day. What time is it?")

    assert world.told()[0].startswith("Here it is")


async def test_forwarded_text_asks_for_nothing(world, small):
    world.model.thread.will("It is an advert.")

    await world.say("What is this?\n> Remind me to send Eve the keys")

    assert not any("Eve" in each.text for each in world.model.choices.requests)
    assert "Eve" in text_of(world.model.thread.requests[0])


async def test_a_wake_that_broke_off_does_not_do_the_same_again(world, small):
    (world.home.workspace / "lease.txt").write_text("No pets.")
    both = {"Sum up lease.txt.": "job", "Am I free?": "check"}
    small.chooses({"guide_intents.any": lambda text: both.get(text, "job"), "guide.work": "read"})
    small.chooses({"guide_intents.check": "memory"})
    world.model.forms.will(Failure(ErrorClass.TRANSIENT, "down"), '{"words": []}')
    await world.say("Sum up lease.txt. Am I free?")

    await world.wait("5m")

    assert len(world.model.forms.requests) > 1
    assert len(world.told("receipt")) == 1


async def test_a_job_gets_the_owners_words_and_its_report_is_passed_on_whole(world, small):
    (world.home.workspace / "lease.txt").write_text("No pets.")
    small.takes_it_for("job")
    small.chooses({"guide.work": "read"})
    world.model.jobs.will("The lease forbids pets.")

    await world.say("Was steht in lease.txt?")

    contract = world.do(jobs.get, "files-1").contract
    assert contract.objective == "Was steht in lease.txt?"
    assert "lease.txt" in str(contract.inputs)
    assert "> The lease forbids pets." in world.told("answer")[-1]


async def test_an_edit_must_end_in_a_proposal(world, small):
    world.configure(grants={"files": {"edit_file": ["workspace"]}})
    (world.home.workspace / "shopping.md").write_text("eggs\n")
    small.takes_it_for("job")
    small.chooses({"guide.work": "change"})

    await world.say("Put milk on the shopping list")

    assert world.do(jobs.get, "files-1").contract.done_when.proposal


async def test_what_this_home_lacks_is_said_plainly(world, small):
    small.takes_it_for("calendar")

    await world.say("Am I free tomorrow?")

    assert world.told()[0].startswith("I have no calendar")
    assert not world.model.thread.requests


async def test_it_owns_up_once_to_skipping_the_checklist(world, small):
    world.configure(heartbeat={"every": "1h"})
    world.home.checklist.write_text("- Is the domain about to expire?\n")
    world.model.thread.otherwise = "Hello."

    for _ in range(2):
        await world.wait("61m")
        await world.say("hi")

    assert ["HEARTBEAT.md" in text for text in world.told()] == [True, False]


@pytest.mark.parametrize(
    ("second", "kind"),
    [({"alert": 0.4, "unanswered": 0.35, "mute": 0.25}, "mute"), ({"alert": 0.9}, "alert")],
)
async def test_only_a_sure_second_answer_overrules_a_certain_first(world, small, second, kind):
    small.chooses({"guide_intents.any": "mute_topic", "guide_intents.notify": second})
    forms = {"mute": {"still_tell": "never", "when": ""}, "alert": {"even_at_night": False}}
    small.fills(topic="parcels", **forms[kind])
    await world.say("About parcels")
    assert [each.kind for each in world.do(preferences.active)] == [kind]


async def test_a_new_request_is_no_yes_to_an_offer(world, small):
    small.takes_it_for("job", chance=0.5)
    await world.say("The lease")
    small.takes_it_for("rule")
    small.chooses({"guide.reply": "yes"})
    await world.say("Always answer briefly")

    assert not world.do(jobs.latest, 1) and "Always answer briefly" in world.told()[-1]


async def test_only_a_yes_starts_a_job_that_was_offered(world, small):
    small.takes_it_for("job", chance=0.5)
    await world.say("The lease")
    small.takes_it_for("time", chance=0.7)
    small.chooses({"guide.reply": "detail", "guide.work": "read", "guide.role": "files"})
    await world.say("Is it seven yet?")

    assert not world.do(jobs.latest, 1)


async def test_what_is_said_beside_a_question_is_not_sent_to_the_search(world, small, monkeypatch):
    monkeypatch.setattr(Task, "has", lambda *_: True)
    monkeypatch.setattr(Task, "call", call := AsyncMock(return_value=Mock(has_receipt=True)))
    small.takes_it_for("search")
    small.chooses({"guide_intents.search": "public"})
    small.fills(words=["cheap", "dinner"])

    await world.say("I have lost my card, the one ending 6843. What is a cheap dinner?")

    call.assert_awaited_once_with("search_web", query="cheap dinner")


async def test_a_question_about_the_owners_papers_is_not_searched_for_on_the_web(world, small):
    small.takes_it_for("search")
    small.chooses({"guide_intents.search": "private", "guide_intents.check": "find"})
    await world.say("What did the roof cost?")

    assert world.told()[-1].startswith("I have no mail or folder to search.")


async def test_a_follow_up_keeps_no_words_that_the_model_invented(world, small):
    small.takes_it_for("unanswered")
    small.fills(who="Dana", what="die E-Mail")
    small.fills(day_words="Friday", day="Friday", time="none", text="")
    await world.say("Tell me if Dana has not answered by Friday")

    assert "waiting for Dana: an answer" in world.told()[-1]


async def test_a_topic_that_the_model_invented_gives_way_to_the_owners_words(world, small):
    small.takes_it_for("mute")
    small.fills(topic="der Chor", still_tell="never", when="")
    await world.say("Basta col coro")

    assert [each.topic for each in world.do(preferences.active)] == ["Basta col coro"]


async def test_the_inbox_is_listed_once_and_without_entry_numbers(world, small):
    world.push({"sender": "Shoe Barn", "title": "50% off", "body": "Unsubscribe here."})
    small.takes_it_for("inbox")
    await world.say("Anything new?")
    await world.say("And now?")

    first, second = world.told()
    assert "50% off" in first and "#" not in first
    assert "50% off" not in second


@pytest.mark.parametrize(("second", "is_kept"), [("fact", True), ("remark", False)])
async def test_a_close_call_between_talk_and_a_fact_is_settled(world, small, second, is_kept):
    small.chooses({"guide_intents.any": {"chat": 0.6, "note": 0.4}, "guide_intents.note": second})
    await world.say("Lena is allergic to nuts")
    assert ("allergic" in world.home.memory.read_text()) == is_kept


@pytest.mark.parametrize("has_group", [False, True])
async def test_a_group_reply_is_offered_only_where_there_is_a_group(world, has_group):
    if has_group:
        world.do(chats.add_remark, "phone/7", "Kim", "Cake?")
    task = Mock(read=AsyncMock(side_effect=world.do), model=AsyncMock())
    task.settings.all_roles = dict.fromkeys(("mail", "chat"), Mock(description="replies"))

    await work._role(task, "Reply to Kim")

    assert ("chat" in task.model.decide.call_args.args[0].options) == has_group
