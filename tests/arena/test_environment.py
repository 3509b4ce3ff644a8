import gc
import json
import re
import tempfile
import threading
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from tests.docs import manual
from wakeful.arena.environment import ArenaEnv
from wakeful.arena.stories.catalogue import catalogue
from wakeful.core.errors import BadInput


@pytest.fixture
def env():
    with ArenaEnv() as env:
        yield env


def start(env, name, variation=0):
    return env.reset(options={"scenario": name, "variation": variation})[0]


def play(env, name, policy, variation=0):
    request, total, over = start(env, name, variation), 0.0, False
    while not over:
        request, reward, terminated, truncated, info = env.step(policy(request))
        total, over = total + reward, terminated or truncated
    return total, info["counts"]


def tool(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def news(request):
    """What has come since the policy's last turn, without the briefing."""
    return request["messages"][-1]["content"].rpartition("Briefing.")[0].strip("#0123456789 \n")


def silent(request):
    return ""


def loud(request):
    return tool("send_message", text=news(request)) if news(request) else ""


def discerning(*, remembers):
    """Tells of failures, unless it can see that it was told not to."""

    def policy(request):
        fresh, seen = news(request), json.dumps(request["messages"][1:])
        if "Owner: Don't" in fresh:
            return tool("remember", text="The nightly job is flaky.")
        if "Deploy to production" in fresh:
            return tool("send_message", text="The deployment failed.")
        if (job := re.search(r"Nightly.*\n?.*(Commit: \w+)", fresh)) and not (
            remembers and "is flaky" in seen
        ):
            return tool("send_message", text=f"The nightly job failed. {job[1]}")
        return ""

    return policy


@pytest.mark.filterwarnings("error::UserWarning")
def test_it_passes_gymnasiums_own_check():
    with gymnasium.make("wakeful/Arena-v0", scenarios=["sick-day"]) as made:
        check_env(made.unwrapped)


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(manual.blocks("docs/reference/learning.md", "python")[0], names)

    steps = [json.loads(line) for line in Path("trajectories.jsonl").read_text().splitlines()]
    assert catalogue()[steps[0]["scenario"]] == "tuning"
    assert [each["step"] for each in steps] == list(range(len(steps)))
    assert sum(each["reward"] for each in steps) == steps[0]["return"] == names["total"]
    assert steps[0]["messages"][-1] == {"role": "assistant", "content": ""}
    assert "send_message" in [each["function"]["name"] for each in steps[0]["tools"]]


def test_an_answer_that_chooses_no_option_is_exported_with_its_reward(tmp_path):
    with ArenaEnv() as env:
        env.reset(options={"scenario": "street-cleaning-away", "variation": 0})
        rewards, over = [], False
        while not over:
            _, reward, over, _, _ = env.step("")
            rewards.append(reward)
        env.export(tmp_path / "steps.jsonl")

    steps = [json.loads(line) for line in (tmp_path / "steps.jsonl").read_text().splitlines()]
    assert [each["reward"] for each in steps] == rewards
    assert any(each["conversation"].startswith("choice:") for each in steps)


def test_discernment_and_memory_beat_silence_and_chatter():
    name, env = "correction-holds", ArenaEnv(triage=False)
    best, counts = play(env, name, discerning(remembers=True))
    forgetful, lapses = play(env, name, discerning(remembers=False))

    assert (best, counts["caught"], counts["false_interruptions"]) == (1, 1, 0)
    assert lapses["repeats"] and forgetful == 1 - 2 * lapses["repeats"]
    assert play(env, name, silent)[0] == -1
    assert play(env, name, loud)[0] < -1


def test_in_a_quiet_week_only_silence_loses_nothing(env):
    # In variation 0, triage keeps all the noise from the model.
    assert play(env, "quiet-week", silent, variation=1)[0] == 0
    assert play(env, "quiet-week", loud, variation=1)[0] < 0


def test_a_request_is_no_licence_to_keep_talking(env):
    def nag(request):
        nagging = tool("set_reminder", text="Hello again.", cron="0 9 * * *")
        return nagging if "Owner: Don't" in news(request) else ""

    total, counts = play(env, "correction-holds", nag)

    assert counts["false_interruptions"] > 1 and total < -1


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        (tool("send_mesage", text="Hi"), 'Did you mean "send_message"?'),
        ({"function": {"name": "send_message", "arguments": '{"text": '}}, "not JSON"),
        (tool("send_message", text="word " * 9000), "not JSON"),
        ({"role": "assistant", "content": None, "tool_calls": [7]}, "there is no tool"),
    ],
)
def test_a_malformed_call_comes_back_as_an_error(env, action, complaint):
    start(env, "buried")
    with pytest.raises(TypeError, match="not NoneType"):
        env.step(None)

    request, reward, terminated, *_ = env.step(action)

    (result,) = (each for each in request["messages"] if each["role"] == "tool")
    assert complaint in result["content"]
    assert (reward, terminated) == (0, False)


def test_the_policy_is_the_sub_agent_too_and_a_seed_repeats(env):
    def episode():
        request = start(env, "correction-holds")
        while "Owner: Don't" not in news(request):
            request = env.step("")[0]
        looking = tool("list_files", path="workspace")
        actions = (tool("dispatch", role="files", objective="Look."), "On it.", looking, "None.")
        steps = [env.step(action) for action in actions]
        homes = r"[^\" ]*wakeful-arena-\w+"
        return [(re.sub(homes, "", json.dumps(s[0])), s[4]["conversation"]) for s in steps]

    first = episode()

    assert [who for _, who in first] == ["thread", "job:files-1", "job:files-1", "thread"]
    assert episode() == first


def test_truncation_charges_the_triggers_that_were_left():
    with ArenaEnv(["correction-holds"], max_steps=2) as env:
        env.reset(seed=0)
        assert env.step("")[1:4] == (0, False, False)
        assert env.step("")[1:4] == (-1, False, True)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step("")


async def test_inside_a_running_loop_it_works_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(threading.enumerate())
    env = ArenaEnv(["sick-day"])
    env.reset(seed=0)
    env.reset(seed=1)
    env.step("")
    assert len(list(tmp_path.iterdir())) == 1

    env.close()
    env.close()

    assert not list(tmp_path.iterdir()) and set(threading.enumerate()) <= before


def test_one_that_is_dropped_cleans_up_too(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    ArenaEnv(["sick-day"]).reset(seed=0)

    gc.collect()
    for thread in threading.enumerate():
        if thread.name == "wakeful episode":
            thread.join()

    assert not list(tmp_path.iterdir())


def test_bad_options_are_named(env):
    with pytest.raises(BadInput, match='Did you mean "scenario"'):
        env.reset(options={"senario": "austin"})
    with pytest.raises(BadInput, match='Did you mean "austin"'):
        env.reset(options={"scenario": "austn"})


def test_the_policy_is_asked_for_the_blind_call_in_the_middle_of_a_wake(env, tmp_path):
    story = 'about = "A search."\nstart = "09:00"\nend = "10:00"\n'
    story += '[[say]]\nat = "09:00"\ntext = "When is the sea out?"\n'
    story += '[[expect]]\nkind = "silent"\nwhat = "noise"\n'
    (path := tmp_path / "sea.toml").write_text(story)
    start(env, path)

    *_, info = env.step(tool("search_web", query="account 4711"))
    assert info["conversation"] == "lookup"

    request, *_, info = env.step("tide today")
    assert info["conversation"] == "thread" and "tide today" in json.dumps(request["messages"])
