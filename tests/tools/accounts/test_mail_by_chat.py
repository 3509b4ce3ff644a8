"""Whole errands, by chat alone and with the built-in roles. Only the model is scripted."""

import re
from email.utils import format_datetime

from tests.followups import kit
from tests.support import post
from tests.support.model import call, text_of, together
from tests.thread.guide.kit import Small
from wakeful.inbox import history
from wakeful.owner.talk import files, say
from wakeful.store.tables import events, jobs

QUESTION = "What is the total on the plumber's PDF invoice?"


async def test_the_total_on_the_plumbers_invoice(world, sam):
    post.deliver(sam, post.invoice(), folder="Archive")
    post.deliver(sam, post.letter("About the plumber", "No invoice yet?"))

    def opens_it(request):
        [found] = re.findall(r"Id: (\S+)", request.messages[-1].text)
        return call("read_mail", message=found, attachment="invoice-2291.pdf")

    world.model.thread.will(
        call("read_mail", sender="plumber", has_attachment=True),
        opens_it,
        lambda request: re.search(r"> Total due (\S+)", text_of(request))[1],
    )
    await world.say(QUESTION)

    assert world.told() == ["244.50"] and not world.do(jobs.latest, 1)
    assert [flags for _, flags in sam.folder("Archive")] == [set()]


async def test_three_newsletters_are_cleared_out_and_left_with_one_yes(world, sam, lists):
    leave = {
        "tea": f"<{lists.url}/tea?u=1>",
        "toys": f"<mailto:x@toys.example>, <{lists.url}/toys>",
    }
    leave["tools"] = "<mailto:leave@tools.example?subject=Stop%20sam>"
    for name, way in leave.items():
        post.deliver(sam, *(post.newsletter(name, way, f"Issue {n}") for n in range(4)), day=3)
    post.deliver(sam, post.letter("Lunch?"), day=4)
    world.model.thread.will(call("dispatch", role="mail", objective="Leave them."), "")
    world.model.thread.otherwise = "Done."
    actions = [
        call("propose_mail_action", action=action, sender=f"news@{name}.example")
        for name in leave
        for action in ("archive", "unsubscribe")
    ]
    world.model.jobs.will(together(*actions), "Prepared.")

    await world.say("Clear out the tea, toys and tools newsletters, and unsubscribe me.")
    [card] = world.messages("request")
    assert (len(sam.folder()), lists.requests, sam.sent) == (13, [], [])
    await world.say(card.choices["Approve"])

    assert (len(sam.folder()), len(sam.folder("Archive"))) == (1, 12)
    asked = [(method, path, body) for method, path, body, _ in lists.requests]
    assert asked == [
        ("POST", path, b"List-Unsubscribe=One-Click") for path in ("/tea?u=1", "/toys")
    ]
    assert [(m.recipients, m.mail["Subject"]) for m in sam.sent] == [
        (["leave@tools.example"], "Stop sam")
    ]
    assert len(world.messages("request")) == 1 and str(world.job("mail-1").state) == "completed"

    _started, receipt = (m for m in world.messages("receipt") if "Undo" in m.choices)
    assert "unsubscribe from news@tea" in receipt.text.partition("Undo does not take back")[2]
    await world.say(receipt.choices["Undo"])
    assert (len(sam.folder()), len(sam.folder("Archive"))) == (13, 0)
    assert "3 other changes cannot be taken back" in "".join(world.told())


async def test_a_file_that_the_owner_gives_goes_out_under_its_own_name(world, sam):
    def passes_it_on(request):
        path = re.search(r"workspace/received/[\w.-]+", text_of(request))[0]
        return call("dispatch", role="mail", objective=path)

    def attaches_it(request):
        path = re.search(r"workspace/received/[\w.-]+", text_of(request))[0]
        return call("propose_mail", to="bo@x.example", subject="Plan", body="Here.", attach=path)

    world.model.thread.will(passes_it_on)
    world.model.jobs.will(attaches_it)
    attached = [files.File("plan.txt", b"Tea at 4.")]
    await say.say(world.ledger, world.settings(), "Mail this to Bo.", attached=attached)
    await world.settle()
    await world.say(world.messages("request")[0].choices["Approve"])

    [part] = sam.sent[0].mail.iter_attachments()
    assert (part.get_filename(), part.get_content()) == ("plan.txt", "Tea at 4.")


async def test_a_small_model_reads_the_invoice_and_invents_no_figure(world, sam):
    post.deliver(sam, post.invoice())
    small = Small(world)
    for intent, answer in (("attachment", "It is 244.50."), ("find", "It is 254.50.")):
        small.takes_it_for(intent)
        small.fills(words=["plumber", "invoice"])
        world.model.forms.will(answer)
        await world.say(QUESTION)

    right, wrong = world.told("answer")
    assert "> Total due 244.50" in world.model.forms.seen
    assert right.startswith("It is 244.50.") and "joe@pipedreams.example" in right
    assert "254.50" not in wrong and "> Total due 244.50" in wrong


async def test_a_small_model_finds_an_invoice_that_has_none_of_its_search_words(world, sam):
    post.deliver(sam, post.invoice())
    small = Small(world)
    small.takes_it_for("attachment")
    small.fills(words=["Klempner"])
    world.model.forms.will("It is 244.50.")
    await world.say(QUESTION)
    assert world.told()[-1].startswith("It is 244.50.")


async def test_a_small_model_opens_the_attachment_that_alone_has_a_search_word(world, sam):
    post.deliver(sam, post.invoice())
    small = Small(world)
    small.takes_it_for("find")
    small.fills(words=["total", "plumber", "invoice"])
    world.model.forms.will("It is 244.50.")
    await world.say(QUESTION)
    assert "> Total due 244.50" in world.told()[-1]


async def test_a_small_model_writes_only_the_words_of_a_reply(world, sam):
    post.deliver(sam, post.letter("Lunch", "Tuesday?", Message_ID="<lunch@x>"), day=3)
    post.deliver(sam, post.letter("Keys", "Found them."), day=4)
    small = Small(world)
    small.takes_it_for("job")
    small.chooses({"guide.work": "change", "guide.role": "mail", "guide_mail.work": "reply"})
    small.fills(name="Nobody")
    small.fills(words=["Nobody"])
    await world.say("Tell Nobody that it suits me.")
    assert not world.do(jobs.latest, 1) and "did not find" in world.told()[-1]

    small.chooses({"guide.reply": "other"})
    small.fills(name="Ana")
    world.model.jobs.will("Tuesday suits me.", "Thursday suits me.")
    await world.say("Tell Ana that lunch suits me.")
    assert "Tuesday?" in world.model.jobs.seen and not sam.sent

    small.takes_it_for("revise")
    await world.say("Make it Thursday")
    assert "Tuesday suits me." in world.model.jobs.seen
    await world.say(world.messages("request")[-1].choices["Approve"])
    [sent] = [each.mail for each in sam.sent]
    assert (sent["In-Reply-To"], sent.get_content().strip()) == ("<lunch@x>", "Thursday suits me.")
    assert str(world.job("mail-1").state) == "completed" and not world.do(events.having, "owed")


async def test_chasing_drafts_a_reminder_in_the_conversation_that_has_no_answer(world, sam):
    own = {"From": sam.address, "To": "dana@lettings.example", "Message_ID": "<boiler@x>"}
    own["Date"] = format_datetime(world.clock.now())
    post.deliver(sam, post.letter("The boiler", "When can you come?", **own), folder="Sent Items")
    await history.read_all(world.ledger, world.settings(), "mail", lambda *_: None)
    await kit.ask_for(world, who="dana@lettings.example")
    world.model.jobs.will(call("propose_mail", reply_to="boiler@x", body="Any news?"), "Drafted.")

    await world.say("/chase 1")
    await world.say("/chase 1")

    [job] = world.do(jobs.latest, None)
    assert job.state == "waiting_for_approval" and not sam.sent
    assert "When can you come?" in world.model.jobs.seen
    assert "Sam" in world.model.jobs.requests[-1].system


async def test_a_small_model_declines_to_change_several_appointments(world, sam):
    small = Small(world)
    small.takes_it_for("job")
    small.chooses({"guide.work": "change", "guide.role": "mail", "guide_mail.work": "other"})
    small.chooses({"guide.extent": "several"})
    await world.say("Call off everything today.")
    assert not world.do(jobs.latest, 1) and "changed nothing" in world.told()[-1]
