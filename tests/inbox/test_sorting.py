import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.model import call
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.event import Incoming
from wakeful.core.text import tokens_in
from wakeful.inbox.accept import AT_ONCE, accept_many
from wakeful.store.tables import events

FLIGHT = {"id": "f", "sender": "United", "title": "Your flight UA 12 has been cancelled"}
ADVERT = {"id": "a", "sender": "Shoe Barn", "title": "Sale: 50% off all boots. Shop now!"}
DOUBTFUL = {
    "stream": "room",
    "me": "sam",
    "sender": "kim",
    "body": "try restarting it",
    "context": [
        {"sender": "sam", "body": "my wifi keeps dropping"},
        {"sender": "lee", "body": "hm"},
    ],
}


def only_event(world):
    (event,) = world.do(events.inbox, None)
    return event


async def test_triage_wakes_for_a_flight_and_not_for_an_advert(world):
    world.push(FLIGHT, ADVERT)
    await world.wait("1m")
    assert "UA 12" in world.model.thread.seen and "boots" not in world.model.thread.seen
    assert all(event.reason and 0 <= event.score <= 1 for event in world.do(events.inbox, None))


async def test_a_rule_of_the_owners_breaks_quiet_hours_and_a_muted_lane(world):
    rule = {"sender": "Shoe Barn", "then": "urgent"}
    world.configure(triage={"rules": [rule]}, lanes={"general": "muted", "notify": "muted"})
    world.clock.advance("16h")
    world.model.thread.will(call("send_message", text="Boots!"))
    world.push(ADVERT)
    await world.wait("1m")
    assert world.told() == ["Boots!"]


async def test_the_owners_words_in_the_chat_teach_triage(world):
    world.push(ADVERT)
    thread = world.model.thread
    thread.will(call("read_inbox"), call("feedback", kind="should_wake", event=4), "Learnt.")
    await world.say("That sale should have woken you.")
    assert "#4 " in thread.requests[1].messages[-1].text
    assert world.push(ADVERT | {"id": "b", "title": "Sale: 30% off all sandals. Shop now!"}).wake


async def test_a_large_pile_is_read_grouped_within_a_budget(world):
    world.configure(model={"context_window": 16_000})
    lists = (
        {
            "title": f"Post {n}",
            "body": "word " * 200,
            "signals": {"bulk": True, "topic": f"list{n % 4}"},
        }
        for n in range(400)
    )
    world.push(*lists, ADVERT)
    world.model.thread.will(call("read_inbox"))
    await world.wait("1h")
    result = world.model.thread.result
    assert tokens_in(result) < 16_000 / 7 and "[clipped" not in result
    assert "notify, list3 (100;" in result and "Shoe Barn (1)" in result
    assert world.do(events.count, "new", "unread") == 0


@pytest.mark.parametrize(
    ("answer", "verdict", "reason"),
    [
        ("chat", "later", 'took it for "chat"'),
        ("decision", "wake", 'took it for "decision"'),
        ({"chat": 0.4, "decision": 0.35, "problem": 0.25}, "wake", 'took it for "decision"'),
        ({"decision": 0.3, "settled": 0.45, "chat": 0.25}, "later", 'took it for "settled"'),
        ("Perhaps", "wake", "no second opinion"),
        (Failure(ErrorClass.TRANSIENT, "503"), "wake", "no second opinion"),
    ],
)
async def test_a_model_gets_only_the_doubtful_and_may_be_down(world, answer, verdict, reason):
    world.configure(triage={"model": {"provider": "openai", "name": "small"}})
    world.model.choices.otherwise = answer
    world.push(DOUBTFUL, ADVERT, FLIGHT)
    await world.wait("1m")
    event = world.do(events.get, 1)
    [question] = world.model.choices.requests
    assert "> try restarting it" in question.text
    if isinstance(answer, dict):
        assert event.score == pytest.approx(answer["decision"] + answer.get("problem", 0))
    assert event.verdict == verdict and reason in event.reason
    assert ("restarting" in world.model.thread.seen) == (verdict == "wake")


async def test_jev_gives_its_probability(world, monkeypatch):
    asked = []

    class FakeJev(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            asked.append(
                (self.path, self.headers["authorization"], body["questions"]["wake"]["type"])
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"answers": {"wake": {"noul": 0.125}}}')

    monkeypatch.setenv("JEV_KEY", "key")
    with HTTPServer(("127.0.0.1", 0), FakeJev) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        world.configure(triage={"jev": {"api_key": "env:JEV_KEY", "base_url": url}})
        world.push(DOUBTFUL)
        await world.settle()
    assert asked == [("/v1/systemone", "Bearer key", "noul")]
    assert (only_event(world).verdict, only_event(world).score) == ("later", 0.125)


def test_a_dry_run_judges_each_row_before_it_reads_the_next(wakeful):
    command = [sys.executable, "-m", "wakeful", "triage", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=wakeful.environ, text=True, **pipes) as child:
        for event, wake in ((FLIGHT, True), (ADVERT, False)):
            print(
                "{oops",
                json.dumps(event | {"wake": not wake}),
                sep="\n",
                file=child.stdin,
                flush=True,
            )
            line = json.loads(child.stdout.readline())
            assert list(line) == ["id", "wake", "score", "reason"]
            assert (line["id"], line["wake"]) == (event["id"], wake)
        assert "stdin, line 3" in child.communicate()[1]
    assert child.returncode == 2
    assert wakeful.json("inbox") == []


def test_a_correction_changes_the_verdict_and_the_next_one(wakeful):
    wakeful("notify", "-", stdin=json.dumps(ADVERT))
    wakeful("inbox", "wake", "a")
    assert wakeful.json("inbox")[0]["verdict"] == "wake"
    assert json.loads(wakeful("triage", "-", stdin=json.dumps(ADVERT)).stdout)["wake"]


async def test_an_urgent_event_does_not_wait_behind_its_sources_cap(world):
    world.configure(thread={"wakes_per_source": 2})
    for number in range(3):
        world.push(FLIGHT | {"id": number})
        await world.wait("1m")
    assert len(world.model.thread.requests) == 2
    await world.alert("Fire")
    assert "Fire" in world.model.thread.seen


def test_an_alert_that_keeps_firing_is_one_event(world):
    signals = {"kind": "alert", "status": "firing", "starts": "2027-01-04T15:00:00Z"}
    alert = {"id": "disk", "title": "Firing: disk", "signals": signals}
    assert world.push(alert | {"body": "91%"}, alert | {"body": "93%"}).known == 1
    assert not world.push(alert | {"signals": signals | {"status": "resolved"}}).known


async def test_a_flood_is_stored_in_several_commits(world):
    flood = [Incoming(id=str(number), title="Post") for number in range(AT_ONCE + 1)]
    before = world.ledger.bell.rings
    assert (await accept_many(world.ledger, flood, "feed", world.settings())).later == len(flood)
    assert world.ledger.bell.rings == before + 2


async def test_a_second_opinion_does_not_bury_a_grave_event(world):
    world.configure(triage={"model": {"provider": "openai", "name": "small"}})
    world.model.choices.otherwise = "routine"
    world.push(DOUBTFUL)
    world.do(lambda tx: tx.update("events", 1, grave=True))
    await world.wait("1m")
    assert world.model.choices.requests and only_event(world).verdict == "wake"
