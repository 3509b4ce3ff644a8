"""Mail that carries files or waits in Drafts."""

from base64 import b64encode
from dataclasses import replace
from types import SimpleNamespace

from tests.sources.kit import one
from tests.support import post
from tests.support.model import call
from wakeful.core.tool import checksum
from wakeful.outbox import letters
from wakeful.store.tables import proposals
from wakeful.tools.accounts.sending import letter_of

MAIL = {
    "read_mail": ["work"],
    "propose_mail": ["work"],
    "write_draft": ["*"],
    "read_file": ["open"],
}


def note(**keys):
    return call(
        "propose_mail", **{"to": "bo@example.org", "subject": "Papers", "body": "Here."} | keys
    )


async def test_a_mail_carries_the_very_files_that_were_approved(sam, errand, world):
    (world.folder / "open").mkdir()
    (photo := world.folder / "open/Küche.png").write_bytes(post.picture())
    post.deliver(sam, post.letter("Quote", files={"quote.txt": b"12 euros"}, Message_ID="<a/b@x>"))
    await errand.run(
        MAIL,
        call("write_draft", path="list.csv", content="tea,2"),
        note(attach=["open/Küche.png", "list.csv", "mail:a/b@x/1"]),
    )
    files = {"Küche.png": post.picture(), "list.csv": b"tea,2", "quote.txt": b"12 euros"}
    request = world.messages("request")[0].id
    card = world.do(letters.write, SimpleNamespace(message=request, messages=[request]))
    assert {file.name: file.content for file in card.files} == files
    [change] = world.do(proposals.changes, errand.name)
    assert all(f"Attached: {name}" in change.preview for name in files)
    swapped = [change.data["files"][0] | {"content": b64encode(b"other").decode()}]
    other = replace(change, data=change.data | {"files": swapped + change.data["files"][1:]})
    assert checksum(errand.name, [other]) != errand.record.proposal.checksum
    photo.write_bytes(b"changed since")

    assert await errand.approve() == "completed"
    [sent] = sam.sent
    parts = list(sent.mail.iter_attachments())
    assert {part.get_filename(): part.get_payload(decode=True) for part in parts} == files
    assert parts[0].get_content_type() == "image/png"
    assert one("eml", sent.raw, home=world.home.root).signals.own


async def test_a_job_can_attach_only_what_it_may_read(sam, errand, world):
    (world.folder / "work").mkdir()
    (world.folder / "work/diary.txt").write_text("private")
    post.deliver(sam, post.letter("Quote", files={"quote.txt": b"12"}, Message_ID="<q@x>"))
    refs = ("work/diary.txt", str(world.home.settings), "../../MEMORY.md", "mail:q@x/1")
    await errand.run({"propose_mail": ["work", "*"]}, *(note(attach=ref) for ref in refs))
    assert (len(errand.denials), errand.record.proposal) == (3, None)


async def test_a_draft_is_left_in_drafts_and_replaces_the_mail_that_would_have_been_sent(
    sam, errand
):
    await errand.run(MAIL, note(), note(body="Not yet.", draft=True))
    assert (await errand.approve(), sam.sent) == ("completed", [])
    [(raw, flags)] = sam.folder("Drafts")
    assert b"Not yet." in raw and b"\\Draft" in flags and b"Seal" not in raw


async def test_an_edit_changes_what_it_names_and_keeps_the_rest(sam, errand, world):
    await errand.run(MAIL, call("write_draft", path="a.txt", content="a"), note(attach="a.txt"))
    letter = letter_of(*world.do(proposals.changes, errand.name))

    assert letter.edited(letter.editable()) == letter
    assert letter.edited("There.") == replace(letter, body="There.")
    assert letter.edited("Cc: Al <al@x.example>\n\nHere.") == replace(letter, cc=("al@x.example",))
