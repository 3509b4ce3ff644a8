"""Answers a question from the default model's whole state, with weights fitted to examples.

A small model knows more than its one word of answer shows. So the odds of many tokens at the start
of its reply stand in for its state, and a weighted sum of them scores each option. Weights fit
only the model and the prompt that they were fitted to. training/questions.py fits them.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean

from wakeful.core.text import digest
from wakeful.models.embedded.pipe import Order
from wakeful.system.atomic import open_atomically

FOLDER = Path(__file__).parent / "weights"
TOKENS = range(300, 300 + 2048 * 29, 29)  # Any spread of the vocabulary would do.
_FAINTEST = 1e-30


@dataclass(frozen=True)
class Fitted:
    prompt: str  # the `fingerprint` of the question
    scale: float  # The weights are whole numbers, to keep the file small.
    biases: dict[str, float]
    weights: dict[str, list[int]]
    anchors: dict[str, dict[str, float]]  # a few texts, with the scores that they had at fitting

    def scores(self, features: Sequence[float]) -> dict[str, float]:
        return {
            option: self.biases[option]
            + self.scale * sum(w * x for w, x in zip(weights, features, strict=True))
            for option, weights in self.weights.items()
        }

    def chances(self, features: Sequence[float]) -> dict[str, float]:
        scores = self.scores(features)
        odds = {option: math.exp(score - max(scores.values())) for option, score in scores.items()}
        return {option: each / sum(odds.values()) for option, each in odds.items()}


class Adjuster:
    """Suits the weights to this file of the model.

    Another quantisation moves each option's score by a constant, which is large enough to make
    nearly every event matter. It is measured once, on the anchors, and kept.
    """

    def __init__(self, folder: Path, identity: str) -> None:
        self._path = folder / f"anchors-{digest(identity)[:16]}.json"
        self._scores: dict[str, dict[str, float]] = {}
        with suppress(OSError, ValueError, TypeError):
            self._scores = dict(json.loads(self._path.read_bytes()))

    def adjusted(self, weights: Fitted, read: Callable[[str], list[float] | None]) -> Fitted | None:
        """`read` gives a text's features, or None if it was stopped, as this then does."""
        pairs = []
        for text, then in weights.anchors.items():
            if (key := digest(json.dumps([text, then]))) not in self._scores:
                if (found := read(text)) is None:
                    return None
                self._scores[key] = weights.scores(found)
                self._keep()
            pairs.append((then, self._scores[key]))
        biases = {
            option: bias + fmean(then[option] - now[option] for then, now in pairs)
            for option, bias in weights.biases.items()
        }
        return replace(weights, biases=biases)

    def _keep(self) -> None:
        with suppress(OSError):  # They are then read again by the next process.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open_atomically(self._path, durable=False) as file:
                file.write(json.dumps(self._scores).encode())


def fingerprint(order: Order) -> str:
    return digest(json.dumps([order.system, order.examples, order.options]))[:16]


def for_order(order: Order) -> Fitted | None:
    return shipped().get(fingerprint(order)) if order.is_default_model else None


def features(odds: Mapping[int, float]) -> list[float]:
    logs = [math.log(max(odds[token], _FAINTEST)) for token in TOKENS]
    mean = sum(logs) / len(logs)
    return [each - mean for each in logs]


@cache
def shipped() -> dict[str, Fitted]:
    found = (Fitted(**json.loads(path.read_bytes())) for path in FOLDER.glob("*.json"))
    return {each.prompt: each for each in found}
