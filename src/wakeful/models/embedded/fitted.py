"""Answers a question from the default model's whole state, with weights fitted to examples.

A small model knows more than its one word of answer shows. So the odds of many tokens at the start
of its reply stand in for its state, and a weighted sum of them scores each option. Weights fit
only the model and the prompt that they were fitted to. training/questions.py fits them.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wakeful.core.text import digest
from wakeful.models.embedded.pipe import Order

FOLDER = Path(__file__).parent / "weights"
TOKENS = range(300, 300 + 2048 * 29, 29)  # Any spread of the vocabulary would do.
_FAINTEST = 1e-30


@dataclass(frozen=True)
class Fitted:
    prompt: str  # the `fingerprint` of the question
    scale: float  # The weights are whole numbers, to keep the file small.
    biases: dict[str, float]
    weights: dict[str, list[int]]

    def chances(self, features: Sequence[float]) -> dict[str, float]:
        scores = {
            option: self.biases[option]
            + self.scale * sum(w * x for w, x in zip(weights, features, strict=True))
            for option, weights in self.weights.items()
        }
        odds = {option: math.exp(score - max(scores.values())) for option, score in scores.items()}
        return {option: each / sum(odds.values()) for option, each in odds.items()}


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
