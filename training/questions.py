"""Refits the default embedded model's weights: python -m training.questions [NAME...]

The model must be ready (`wakeful model`). It reads each example once, which takes about an hour on
one core. What it has read is kept in the cache folder, so a second run takes a minute.
"""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from threading import Event
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from training.data import EXAMPLES
from wakeful.core.model import Question
from wakeful.core.text import digest
from wakeful.inbox.opinions import opinion
from wakeful.models.embedded import fitted
from wakeful.models.embedded.generate import Writer
from wakeful.models.embedded.llama import Llama
from wakeful.models.embedded.model import order_of
from wakeful.models.embedded.setup.weights import DEFAULT, cache_folder, locate
from wakeful.thread.guide import asking

Floats = NDArray[np.float64]
_FOLDS = 5
_C = 2.5  # the inverse of the penalty
_ANCHORS = 6
_DIRECTIONS = 700
_STEPS = 999  # A weight is stored as a whole number up to this.


@dataclass(frozen=True)
class Example:
    question: Question
    answer: str
    group: str  # Examples of one group are never split between fitting and measuring.


@dataclass(frozen=True)
class Recipe:
    examples: Callable[[], Iterator[Example]]
    positive: tuple[str, ...]  # the options that lead to a message or a record


def _lines(file: str) -> list[Any]:
    return [json.loads(line) for line in (EXAMPLES / file).read_bytes().splitlines()]


def _lives() -> Iterator[Example]:
    for number, life in enumerate(_lines("lives.jsonl")):
        for event in life["events"]:
            shown = (event["via"], event["sender"], event["text"])
            case = opinion.Case(life["owner"], life["today"], life["known"], *shown)
            yield Example(opinion.question(case), event["answer"], str(number))


def _texts(kind: str, file: str) -> Iterator[Example]:
    for row in _lines(file):
        yield Example(asking.question(kind, row["text"]), row["answer"], row["text"])


_STORED = ("reminder", "routine", "mute", "alert", "quiet", "each_event", "note")
RECIPES = {
    "opinion": Recipe(_lives, opinion.MATTERING),
    "storing": Recipe(lambda: _texts("guide.storing", "messages.jsonl"), _STORED),
    "claim": Recipe(lambda: _texts("guide.claim", "replies.jsonl"), ("promise", "done")),
}


def main(names: Sequence[str]) -> None:
    for name in names or RECIPES:
        recipe = RECIPES[name]
        examples = list(recipe.examples())
        features = np.array([_read(each.question) for each in examples])
        print(f"{name}: {_measured(recipe, examples, features)}")
        weights = asdict(_fit(examples, features))
        text = json.dumps(weights, separators=(",", ":")) + "\n"
        (fitted.FOLDER / f"{name}.json").write_text(text, encoding="utf-8")


@cache
def _writer() -> Writer:
    return Writer(Llama(locate(DEFAULT).path, 8192), cache_folder() / "prompts")


def _read(question: Question) -> Floats:
    order = order_of(question)
    name = digest(json.dumps([fitted.fingerprint(order), question.text]))
    path = cache_folder() / "training" / f"{name}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.array(_writer().features(order, Event())))
    return np.asarray(np.load(path), np.float64)


def _fit(examples: Sequence[Example], features: Floats) -> fitted.Fitted:
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scaled = (features - mean) / spread
    # Evening out the directions halfway lets the fainter ones count, without fitting their noise.
    _, sizes, directions = np.linalg.svd(scaled, full_matrices=False)
    kept = min(_DIRECTIONS, len(examples) - 1)
    turn = directions[:kept].T / np.sqrt(sizes[:kept])
    model = LogisticRegression(C=_C, max_iter=2000)
    model.fit(scaled @ turn, [each.answer for each in examples])
    exact = model.coef_ @ turn.T / spread
    scale = float(np.abs(exact).max()) / _STEPS
    weights = np.rint(exact / scale).astype(int)
    biases = model.intercept_ - scale * weights @ mean
    options = model.classes_.tolist()
    found = fitted.Fitted(
        fitted.fingerprint(order_of(examples[0].question)),
        scale,
        dict(zip(options, biases.round(4).tolist(), strict=True)),
        dict(zip(options, weights.tolist(), strict=True)),
        {},
    )
    places = np.linspace(0, len(examples) - 1, _ANCHORS, dtype=int)
    anchors = {examples[at].question.text: found.scores(features[at].tolist()) for at in places}
    return replace(found, anchors=anchors)


def _measured(recipe: Recipe, examples: Sequence[Example], features: Floats) -> str:
    """Each example is answered with weights that were fitted without its group."""
    folds = np.array([crc32(each.group.encode()) % _FOLDS for each in examples])
    chances, right = np.zeros(len(examples)), 0
    for fold in range(_FOLDS):
        others = [each for each, at in zip(examples, folds, strict=True) if at != fold]
        weights = _fit(others, features[folds != fold])
        for at in np.flatnonzero(folds == fold):
            found = weights.chances(features[at].tolist())
            chances[at] = sum(found[option] for option in recipe.positive)
            right += max(found, key=found.__getitem__) == examples[at].answer
    is_positive = np.array([each.answer in recipe.positive for each in examples])
    return (
        f"{len(examples)} examples, {right / len(examples):.1%} right, "
        f"AUC {roc_auc_score(is_positive, chances):.3f}, "
        f"{(chances[is_positive] >= 0.5).mean():.1%} found, "
        f"{(chances[~is_positive] >= 0.5).mean():.1%} false"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
