"""Drafts that go with a message."""

from types import SimpleNamespace

from tests.support.model import call
from wakeful.outbox import letters
from wakeful.store.tables import messages


async def test_a_message_says_how_many_drafts_were_not_attached(world):
    world.model.jobs.will(*(call("write_draft", path=f"{n}.md", content="Hi") for n in range(7)))
    world.submit(tools={"write_draft": ["."]})
    await world.settle()
    message = world.do(messages.send, "notice", "Done.", job="job")

    letter = world.do(letters.write, SimpleNamespace(message=message, messages=[message]))

    assert len(letter.files) == 5 and "2 drafts" in letter.more[0].text
