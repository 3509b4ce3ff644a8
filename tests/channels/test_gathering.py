"""A request costs the phone few messages, and none of them is lost or long delayed."""

from tests.support.model import Held, call, together
from wakeful.store.tables import schedules

TWO = together(*(call("set_reminder", text=text, after="2h") for text in ("Tea", "Bins")))


async def test_receipts_and_their_answer_are_one_message_with_an_undo_for_each(world, tg):
    world.model.thread.will(TWO, "Both are set.")

    await tg.says("Remind me of the tea and the bins.")

    [sent] = tg.sent
    assert all(text in sent["text"] for text in world.told()) and len(world.told()) == 3
    assert all(each.seen for each in world.messages())
    tg.press(sent, "Undo (1)")
    await tg.settled()
    assert [each.text for each in world.do(schedules.active)] == ["Bins"]


async def test_receipts_do_not_wait_long_for_a_slow_answer(world, tg):
    world.model.thread.will(TWO, slow := Held("Both are set."))
    tg.write("Remind me of the tea and the bins.")
    await slow.reached.wait()
    await world.runner.settled(["outbox", "channels"])
    assert not tg.sent

    world.clock.advance("16s")
    await tg.until(lambda: tg.sent)
    slow.release()
    await tg.settled()

    assert "Tea" in tg.texts[0] and "Bins" in tg.texts[0] and tg.texts[1:] == ["Both are set."]


async def propose_by_chat(world, tg):
    (world.folder / "list.md").write_text("Tea\n")
    world.configure(roles={"notes": {"description": "notes", "tools": _tools(world)}})
    world.model.thread.will(call("dispatch", role="notes", objective="Add milk."), "On it.")
    path = str(world.folder / "list.md")
    world.model.jobs.will(call("propose_file", path=path, content="Tea\nMilk\n"), "Added.")
    await tg.says("Add milk to my list.")
    return next(each for each in tg.sent if "+Milk" in each["text"])


def _tools(world):
    return {"propose_file": [str(world.folder)]}


async def test_a_report_that_comes_at_once_is_the_only_word_on_an_approval(world, tg):
    card = await propose_by_chat(world, tg)
    tg.sent.clear()
    world.model.thread.will("Milk is on the list.")

    tg.press(card, "Approve")
    await tg.settled()
    await world.wait("1m")

    assert tg.texts == ["Milk is on the list."]


async def test_an_approval_is_confirmed_if_its_report_is_late(world, tg):
    card = await propose_by_chat(world, tg)
    await world.say("/pause")
    tg.sent.clear()

    tg.press(card, "Approve")
    await tg.settled()
    await world.wait("16s")

    assert len(tg.sent) == 1 and world.job("notes-1").state == "queued"
