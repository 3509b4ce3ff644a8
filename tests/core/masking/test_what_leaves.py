"""No request to a model and no message holds a code, whatever the model tries."""

import json
from contextlib import closing

import apsw
import pytest

from tests.owner.data.fixture import FORMATS
from tests.sources.kit import calendar, vevent
from tests.support.model import call
from tests.support.office import Office
from tests.support.world import World
from wakeful.config.home import Home
from wakeful.core.event import Incoming, Signals
from wakeful.core.masking import CODE
from wakeful.inbox.accept import accept
from wakeful.inbox.opinions import opinion
from wakeful.owner.pages import inbox
from wakeful.store.care import erasure, remasking, retention
from wakeful.store.care.phrases import Phrases
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, log, originals, state

OTP, TOKEN = "482913", "Zk3x9QpL7vB2mN8cR4tY6wHs"
LINK = f"https://bank.example/reset?token={TOKEN}"
NOTICE = {
    "id": "n1",
    "sender": "Bank",
    "title": f"{OTP} is your sign-in code",
    "body": f"Enter {OTP}, or open {LINK}\n\nYour booking QX7P2M costs 1299 EUR.",
    "context": [{"sender": "Bank", "body": f"We sent you {OTP}"}],
    "otp": int(OTP),
}
MAIL = {name: ["work"] for name in ("read_mail", "propose_mail", "propose_mail_action")}


def parrot(request):
    """Says all that it can see."""
    return "\n".join(message.text for message in request.messages)[-3000:]


def all_that_left(world):
    requests = (*world.model.thread.requests, *world.model.jobs.requests)
    return repr(requests) + repr([message.text for message in world.messages()])


def assert_nothing_left(world):
    left = all_that_left(world)
    assert CODE in left and OTP not in left and TOKEN not in left


def results(script):
    return [each.text for each in script.requests[-1].messages if hasattr(each, "call_id")]


def bare(results):
    """Without the number and the time that head each."""
    return [text.partition("] ")[2] for text in results]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with Office(tmp_path_factory.mktemp("office")) as office:
        yield office


@pytest.fixture
def sam(office, world):
    sam = office.account()
    world.configure(**sam.tables)
    return sam


async def test_an_event_that_wakes_or_waits_is_masked_for_every_reader(world):
    world.model.thread.will(lambda request: call("send_message", text=parrot(request)))
    await world.alert(**NOTICE)
    world.push(NOTICE | {"id": "n2", "signals": {"bulk": True}})
    world.model.thread.turns.clear()
    world.model.thread.will(
        call("read_inbox"), call("read_inbox"), call("recall", query="sign-in code"), parrot
    )
    await world.say("What is my code?")
    world.model.jobs.will(parrot)
    world.submit(inputs=["event:n1"])
    await world.settle()

    assert_nothing_left(world)
    assert "QX7P2M costs 1299 EUR" in world.model.jobs.seen
    assert world.do(log.search, OTP, 5) == []
    for event in world.do(events.inbox, None):
        assert OTP not in repr(event) + opinion.case_of(event, (), world.settings()).shown()


async def test_the_owner_reads_it_in_the_console_until_it_is_forgotten(world):
    world.push(NOTICE | {"urgent": True, "signals": {"unverified": True}})

    piles = (world.do(inbox.look, world.settings(), v, "", None, None) for v in ("wake", "later"))
    [shown] = [each for pile in piles for each in pile.events]
    assert (shown.title, shown.body) == (NOTICE["title"], NOTICE["body"])
    assert (shown.masked, shown.unverified) == ([OTP, LINK], True)

    world.do(erasure.erase, Phrases([OTP]))
    assert OTP not in repr(world.do(Tx.run, "SELECT * FROM originals"))


def test_the_owner_reads_it_in_the_terminal(world, monkeypatch):
    from click.testing import CliRunner

    from wakeful.cli.converse.inbox import inbox as command

    monkeypatch.setenv("WAKEFUL_HOME", str(world.home.root))
    world.push({"title": "Welcome back", "body": f"{'Hello. ' * 50}Your sign-in code is {OTP}."})

    assert OTP in CliRunner().invoke(command, []).output
    [listed] = json.loads(CliRunner().invoke(command, ["--json"]).output)
    assert listed["body"].endswith(f"is {OTP}.") and listed["masked"] == [OTP]


async def test_a_long_original_is_trimmed_with_age(world):
    await world.alert(NOTICE["title"], body="Small print. " * 500)
    world.clock.advance("1h")
    world.do(retention.trim_events, world.clock.now())

    [original] = world.do(originals.for_local_display, [1]).values()
    assert len(original.body) == 2000


def test_notices_that_differ_only_in_their_code_are_both_news(world):
    first, second = ({"id": "same", "title": f"Your login code is {n}"} for n in (OTP, "771203"))

    assert world.push(first, second, first).known == 1


def test_a_known_mail_stays_known_when_its_sender_is_found_to_be_forged(world):
    def take(**signals):
        mail = Incoming(id="m", title="Hello", signals=Signals(kind="mail", **signals))
        return world.do(accept, [mail], "mail", world.settings())

    take()
    assert take(unverified=True).known == 1


async def test_a_search_does_not_tell_a_right_guess_from_a_wrong_one(world, sam):
    for number in range(6):
        sam.receive(f"Bank news {number}", "Rates: 482 and 999.", Message_ID=f"<{number}@x>")
    page = f'<p>Your sign-in code is {OTP}.</p><a href="{LINK}">Open</a>'
    sam.receive("Bank", page, Message_ID="<code@x>", Content_Type="text/html")
    (world.home.workspace / "sms.txt").write_text(f"Your sign-in code is {OTP}")
    world.configure(sources={"notes": {"type": "folder", "path": "workspace"}})
    guesses = ("4829", "9999", "Zk3x", "Zk9x", "bank 482", "bank 999", "sign-in")
    world.model.thread.will(*(call("search_sources", query=each) for each in guesses), parrot)

    await world.say("Find my code.")

    right, wrong, in_link, not_in_link, crowded, as_crowded, found = bare(
        results(world.model.thread)
    )
    assert right == wrong == in_link == not_in_link
    assert crowded == as_crowded and crowded.startswith("5 results")
    assert found.startswith("2 results")
    assert_nothing_left(world)


async def test_a_job_cannot_read_search_or_quote_a_code_in_the_mailbox(world, sam):
    sam.receive(NOTICE["title"], NOTICE["body"], Message_ID="<code@x>")
    world.model.jobs.will(
        call("read_mail", query="4829"),
        call("read_mail", query="9999"),
        call("read_mail"),
        call("read_mail", query="QX7P2M"),
        call("read_mail", message="code@x"),
        call("propose_mail", reply_to="code@x", body="Thanks."),
        call("propose_mail_action", message="code@x", action="flag"),
        parrot,
    )
    world.submit(tools=MAIL, limits={"steps": 20})
    await world.settle()

    right, wrong, *others = results(world.model.jobs)
    assert right == wrong and all(CODE in each for each in others)
    assert_nothing_left(world)
    changes = world.job().proposal.changes
    assert len(changes) == 2 and OTP not in repr(changes)


async def test_a_calendar_entry_is_masked_too(world):
    entry = vevent("c", f"{world.clock.now():%Y%m%d}T230000Z", title=NOTICE["title"])
    (world.home.root / "diary.ics").write_text(calendar(entry))
    world.configure(
        sources={"diary": {"type": "calendar", "path": "diary.ics"}}, heartbeat={"every": "off"}
    )
    world.model.thread.will(call("read_agenda"), parrot)
    await world.say("What is on?")
    world.submit(tools={"read_calendar": ["diary"]})
    world.model.jobs.will(call("read_calendar"), parrot)
    await world.settle()

    assert CODE in results(world.model.thread)[0] and CODE in world.model.jobs.result
    assert_nothing_left(world)


async def test_what_an_older_ledger_holds_is_masked_when_it_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(remasking, "_BATCH", 3)
    (home := Home(tmp_path / "home")).furnish()
    with closing(apsw.Connection(str(home.ledger))) as old:
        old.execute((FORMATS / "0002.sql").read_text(encoding="utf-8")).fetchall()
        [(event,)] = old.execute("SELECT min(id) FROM events WHERE kind = 'outside'")
        sql = "UPDATE events SET title = ?, body = ?, state = 'new', entry = NULL WHERE id = ?"
        old.execute(sql, (NOTICE["title"], NOTICE["body"], event))
        said = (("outside", f"Event:\n> {NOTICE['title']}\n> {LINK}"), ("reply", f"It was {OTP}."))
        for kind, text in said:
            sql = "INSERT INTO entries (at, kind, text, data, tokens) SELECT max(at), ?, ?, '{}', 9"
            old.execute(f"{sql} FROM entries", (kind, text))
            old.execute(
                "INSERT INTO entry_search (rowid, words) VALUES (last_insert_rowid(), ?)", (text,)
            )

    world = World(tmp_path)
    with world.ledger:
        world.model.thread.will(call("read_inbox"), parrot)
        await world.say("What did I miss?")
        await world.stop()

        assert_nothing_left(world)
        assert f"It was {CODE}." in all_that_left(world)
        assert world.do(log.search, OTP, 5) == []
        assert world.do(originals.for_local_display, [event])[event].body == NOTICE["body"]
        assert not world.do(state.UNMASKED.get)
