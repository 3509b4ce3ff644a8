"""Each of these runs on both databases."""

import asyncio
import json
import threading
from hashlib import sha256

import pytest

from tests.support import any_state
from wakeful.core.cause import Details
from wakeful.core.errors import BadInput, Refused
from wakeful.owner.health import status
from wakeful.runtime.runner import Runner
from wakeful.runtime.watch import watching
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, lanes, log, messages, sources, state


def test_an_event_is_known_until_it_changes(world):
    meeting = {"id": "m1", "source": "cal", "title": "Standup at 9"}
    assert not world.push(meeting).known
    assert world.push(meeting).known
    assert not world.push(meeting | {"title": "Standup at 10"}).known
    assert not world.push(meeting | {"source": "other"}).known
    assert [event.id for event in world.do(events.inbox, None)] == [1, 2, 3]


def test_awkward_values_come_back_the_same(world):
    odd = "a\0b\ud800 100% ? '$1' \\ 🌱"
    world.do(
        events.add,
        events.NewEvent("outside", "s", odd, details=Details(extras={"odd": odd, "big": 10**30})),
    )
    event = world.do(events.get, 1)
    assert event.body == "a\ufffdb\ufffd 100% ? '$1' \\ 🌱"
    assert event.details.extras == {"odd": odd, "big": 10**30}
    world.do(log.append, log.Kind.RESULT, odd, None, {"name": odd, "failed": False})
    assert world.do(log.visible_tokens) == world.do(log.get, 1).tokens
    assert world.do(events.get, 2**62) is None
    with pytest.raises(BadInput, match="too large"):
        world.do(events.get, 2**63)


def test_a_long_name_from_outside_is_stored(world):
    long = "".join(sha256(bytes([number])).hexdigest() for number in range(200))
    news = events.NewEvent("outside", long, key=long, ref=long)
    assert world.do(events.add, news) and not world.do(events.add, news)
    assert world.do(events.by_ref, long).ref == long
    for past in ("first", "second"):
        world.do(sources.keep_stream_state, "chat", long, past)
        world.do(any_state.put, long, past)
    assert world.do(sources.stream_state, "chat", long) == world.do(any_state.get, long) == "second"


def test_text_is_ordered_by_code_point(world):
    names = ["a-b", "ab", "B", "é", "z", "a b", "🌱", "\uff21"]
    for name in names:
        world.do(lanes.make, name)
    assert world.do(lanes.names) == sorted(names)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("BOILERS", [1]),
        ("zoe", [2]),
        ("example", [2]),
        ("the leaking boiler", [1, 3, 2]),
        ("東京", [4]),
        ('" OR & | ! (:* \0', []),
    ],
)
def test_search_finds_the_same(world, query, found):
    texts = ["The boiler leaks.", "Write the note to Zoë@example.com today", "A leak", "明日東京へ"]
    for text in (*texts, "x" * 9000, "one", "two", "three"):
        world.do(log.append, log.Kind.OWNER, text, None)
    assert world.do(log.search, query, 5) == [(n, texts[n - 1]) for n in found]


def test_a_passage_shows_the_word(world):
    world.do(log.append, log.Kind.OWNER, "la " * 500 + "happy boilers " + "la " * 500, None)
    ((_, passage),) = world.do(log.search, "happiness", 5)
    assert "happy boilers" in passage and passage[0] == passage[-1] == "…" and len(passage) < 200


def test_the_log_is_append_only(world):
    world.do(log.append, log.Kind.OWNER, "Keep me.", None)
    with pytest.raises(Exception, match="append-only"):
        world.do(Tx.run, "UPDATE entries SET text = ''")


async def test_writes_share_a_commit_and_fail_alone(world):
    ledger, entered, go = world.ledger, threading.Event(), threading.Event()

    def slow(tx):
        any_state.put(tx, "first", 1)
        entered.set()
        go.wait()

    def refused(tx):
        any_state.put(tx, "undone", 1)
        raise Refused("no")

    def unsound(tx):
        tx.run("INSERT INTO marks VALUES ('first', '2')")

    def last(tx):
        assert not any(write.done() for write in writes), "answered before the commit"
        return messages.send(tx, "notice", "Hello.")

    rings = ledger.bell.rings
    writes = [asyncio.create_task(ledger.write(call)) for call in (slow, refused, unsound, last)]
    await asyncio.to_thread(entered.wait)
    assert await ledger.read(any_state.get, "first") is None  # and it did not wait
    go.set()
    _, refusal, clash, sent = await asyncio.gather(*writes, return_exceptions=True)

    assert isinstance(refusal, Refused) and "unique" in str(clash).lower() and sent == 1
    assert (world.do(any_state.get, "first"), world.do(any_state.get, "undone")) == (1, None)
    assert ledger.bell.rings == rings + 1


async def test_a_write_that_waits_for_the_next_comes_first_and_is_never_left(world):
    ledger = world.ledger

    def refused(tx):
        raise Refused("no")

    ledger.write_with_next(any_state.put, "early", 1)
    assert await ledger.write(any_state.get, "early") == 1
    ledger.write_with_next(refused)
    assert await ledger.write(any_state.get, "early") == 1
    name = ledger.bell.listen("chat")
    ledger.write_with_next(any_state.put, "alone", 2)
    assert await ledger.until(lambda tx: any_state.get(tx, "alone")) == 2
    ledger.bell.hang_up(name)


async def test_writes_of_several_connections_are_serial(world):
    def add(tx):
        any_state.put(tx, "total", any_state.get(tx, "total", 0) + 1)

    with Ledger(world.home, world.clock) as other:
        await asyncio.gather(*(each.write(add) for each in (world.ledger, other) * 150))
    assert world.do(any_state.get, "total") == 300


async def test_a_second_watch_is_refused_by_naming_the_first(world):
    await world.settle()
    with pytest.raises(Refused, match=r"already running on this \w+: pid \d+"):
        async with watching(Runner(world.ledger), world.ledger, world.settings):
            pass
    assert world.do(status.look, world.ledger, world.settings()).health == "ok"


async def test_only_an_unclean_stop_is_reported_with_its_gap(world):
    await world.settle()
    last_pulse, shared = world.home.pulse.read_text(), world.do(any_state.get, "pulse")
    assert json.loads(last_pulse)["health"] == "ok"
    await world.stop()
    await world.wait("1h")
    assert world.told() == []

    await world.stop()
    world.home.pulse.write_text(last_pulse)
    world.do(any_state.put, "pulse", shared)
    await world.settle()
    (notice,) = world.told()
    assert "1h" in notice and len(world.do(state.CRASHES.get)) == 1
