"""The arena as a Gymnasium environment: the policy is the agent's model."""

import json
import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wakeful.arena.learning import actions
from wakeful.arena.learning.episode import Episode
from wakeful.arena.reporting import transcript
from wakeful.arena.reporting.results import Agent
from wakeful.arena.stories.catalogue import catalogue, load
from wakeful.config.extras import lack
from wakeful.config.tables.model import ModelSettings
from wakeful.core.errors import BadInput
from wakeful.core.shape import read
from wakeful.core.text import suggest

try:
    import gymnasium
except ImportError:
    raise ImportError(lack("learning", "the environment")) from None

__all__ = ["ArenaEnv"]

Chat = dict[str, Any]
Action = str | Mapping[str, Any]

_OPTIONS = ("scenario", "variation")
_DRAWS = 20


class _Json(gymnasium.Space[Any]):
    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)


class _Requests(_Json):
    def contains(self, x: object) -> bool:
        return isinstance(x, dict) and all(type(x.get(k)) is list for k in ("messages", "tools"))

    def sample(self, mask: Any = None, probability: Any = None) -> Chat:
        return {"messages": [{"role": "user", "content": "Hello."}], "tools": []}


class _Turns(_Json):
    def contains(self, x: object) -> bool:
        return isinstance(x, str | Mapping)

    def sample(self, mask: Any = None, probability: Any = None) -> Action:
        """Silence, or a message that says nothing of use."""
        speak = {"name": "send_message", "arguments": {"text": "Something has happened."}}
        return speak if self.np_random.random() < 0.5 else ""


class ArenaEnv(gymnasium.Env[Chat, Action]):
    """An episode is one scenario, and a step is one model call. See docs/reference/learning.md."""

    def __init__(
        self,
        scenarios: Sequence[str | Path] | None = None,
        *,
        max_steps: int = 200,
        context_window: int = 32_768,
        triage: bool = True,
    ) -> None:
        if scenarios is None:
            scenarios = [name for name, split in catalogue().items() if split == "tuning"]
        self._names = [scenarios] if isinstance(scenarios, str | Path) else list(scenarios)
        if not self._names:
            raise BadInput("scenarios: give at least one.")
        if max_steps < 1:
            raise BadInput("max_steps: must be at least 1.")
        # The provider is never connected. It only says that tools are called natively.
        table = {"provider": "openai", "name": "policy", "context_window": context_window}
        self._choice, self._max_steps = read(ModelSettings, table), max_steps
        self._agent: Agent = "wakeful" if triage else "every-event"
        self.observation_space, self.action_space = _Requests(), _Turns()
        self._episode: Episode | None = None
        self._rewards: list[float] = []
        self._truncated = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Chat, dict[str, Any]]:
        options = options or {}
        if unknown := next((str(key) for key in options if key not in _OPTIONS), None):
            raise BadInput(f'there is no option "{unknown}". {suggest(unknown, _OPTIONS)}')
        super().reset(seed=seed)
        self.close()
        self._episode, self._rewards, self._truncated = None, [], False
        for _ in range(_DRAWS):  # Triage may keep a whole scenario from the model.
            name = options.get("scenario", self._names[self.np_random.integers(len(self._names))])
            variation = int(options.get("variation", self.np_random.integers(2**31)))
            episode = Episode(load(name, variation), self._choice, self._agent)
            episode.begin()
            if episode.request:
                self._episode = episode
                self._forget = weakref.finalize(self, episode.abandon)
                self._forget.atexit = False  # By then no thread can start, and its home is deleted.
                return _observe(episode)
            if len(options) == len(_OPTIONS):
                break
        raise BadInput(f'the model is never called in "{name}", so there is nothing to learn.')

    def step(self, action: Action) -> tuple[Chat, float, bool, bool, dict[str, Any]]:
        if not (episode := self._episode) or not (request := episode.request):
            raise gymnasium.error.ResetNeeded("no episode is under way. Call reset() first.")
        whole = actions.turn_of(action, len(self._rewards))
        turn = actions.within(whole, request.max_tokens)
        episode.answer(turn, cut_off=turn != whole)
        observation, info = _observe(episode)
        terminated = not episode.request
        self._truncated = not terminated and len(self._rewards) + 1 >= self._max_steps
        if terminated or self._truncated:
            self.close()
            counts = episode.player.counts
            info |= {"counts": dict(vars(counts)), "score": counts.score}
        self._rewards.append(episode.earned - sum(self._rewards))
        return observation, self._rewards[-1], terminated, self._truncated, info

    def export(self, path: str | os.PathLike[str]) -> None:
        """Append the latest episode's steps to a file, as chat JSON Lines."""
        if not (episode := self._episode):
            raise gymnasium.error.ResetNeeded("there is no episode to export. Call reset() first.")
        about = _about(episode) | {"return": sum(self._rewards), "truncated": self._truncated}
        steps = enumerate(zip(episode.steps, self._rewards, strict=False))
        lines = (
            json.dumps(about | {"step": step, "reward": reward} | transcript.record(exchange))
            for step, (exchange, reward) in steps
        )
        with Path(path).open("a", encoding="utf-8") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def close(self) -> None:
        if self._episode:
            self._forget.detach()
            self._episode.end()


def _about(episode: Episode) -> dict[str, Any]:
    return {"scenario": episode.scenario.name, "variation": episode.scenario.seed}


def _observe(episode: Episode) -> tuple[Chat, dict[str, Any]]:
    if not (request := episode.request):
        return {"messages": [], "tools": []}, _about(episode)
    # The policy gets a copy, since it may edit what it is given.
    chat: Chat = json.loads(json.dumps(transcript.prompt(request)))
    asked = {"conversation": request.conversation, "max_tokens": request.max_tokens}
    return chat, _about(episode) | asked


gymnasium.register("wakeful/Arena-v0", f"{__name__}:{ArenaEnv.__name__}")
