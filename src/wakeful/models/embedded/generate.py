"""Carries out one request, in steps that are short enough for it to be stopped between them."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

from wakeful.core.errors import TooLong
from wakeful.models.embedded import chatml, fitted
from wakeful.models.embedded.caches import Cache, SnapshotStore
from wakeful.models.embedded.engine import Engine, Slot
from wakeful.models.embedded.pipe import Order, Written

Tell = Callable[[str], None]


class Writer:
    def __init__(self, engine: Engine, shelf_folder: Path) -> None:
        self._engine = engine
        shelf = SnapshotStore(shelf_folder, engine.identity)
        self._caches = {slot: Cache(engine, slot, shelf) for slot in Slot}
        self._adjuster = fitted.Adjuster(shelf_folder, engine.identity)

    def write(self, order: Order, stop: Event, tell: Tell) -> Written:
        """A stopped reply goes on where it was if its text comes back as `order.begun`."""
        if weights := fitted.for_order(order):
            weights = self._adjuster.adjusted(
                weights, lambda text: self.features(replace(order, messages=[("user", text)]), stop)
            )
            if not weights:
                return Written("stopped", "", 0)
        written = _Work(self._engine, self._caches[_slot(order)], order, stop).run(tell, weights)
        # llama.cpp applies a schema only from the start of a reply, so a resumed one was written
        # freely. It mostly fits all the same, and is written again if it does not.
        is_unchecked = order.begun and written.end != "stopped"
        if is_unchecked and order.schema is not None and not _fits(written.text, order.schema):
            return self.write(replace(order, begun=""), stop, tell)
        return written

    def features(self, order: Order, stop: Event) -> list[float] | None:
        """What weights for this order's question are applied to. None if stopped first."""
        return _Work(self._engine, self._caches[Slot.QUESTION], order, stop).features()


class _Work:
    def __init__(self, engine: Engine, cache: Cache, order: Order, stop: Event) -> None:
        self._engine, self._cache, self._order, self._stop = engine, cache, order, stop
        self._prompt = chatml.render(order, engine)
        self._begun = engine.plain(order.begun)
        self._wanted = self._prompt.tokens + self._begun
        self._found_cached: list[int] = []  # by each call to the engine

    def run(self, tell: Tell, weights: fitted.Fitted | None) -> Written:
        most = self._room()
        self._cache.turn_to(self._order.conversation, self._wanted)
        held = len(self._cache.tokens)
        written = Written("stopped", self._order.begun, len(self._begun))
        if self._catch_up():
            written = self._choose(weights) if self._order.options else self._reply(most, tell)
        length = len(self._prompt.tokens)
        cached = self._found_cached[0] if self._found_cached else held
        return replace(written, prompt=length, cached=min(cached, length))

    def _room(self) -> int:
        order, length, window = self._order, len(self._prompt.tokens), self._engine.window
        if window - length < order.least_room:
            raise TooLong(
                f"The request takes {length:,} tokens and its reply needs {order.least_room:,}, "
                f"but the embedded model's window is {window:,}."
            )
        return min(window - length, order.max_tokens)

    def _catch_up(self) -> bool:
        """Read all but the last stride, which is read with the reply. False if stopped first."""
        cache, fixed, stride = self._cache, self._prompt.fixed, self._engine.stride
        while not self._stop.is_set():
            at = len(cache.tokens)
            if at >= fixed and len(self._wanted) - at <= stride:
                return True
            until = min(at + stride, fixed) if at < fixed else at + stride
            self._found_cached.append(self._engine.read(cache.slot, self._wanted[:until]))
            cache.tokens = self._wanted[:until]
            if until == fixed:
                cache.shelve()
        return False

    def _reply(self, most: int, tell: Tell) -> Written:
        order, before = self._order, len(self._begun)
        text, count = order.begun, before
        if before > most:
            return Written("cut_off", text, most)
        schema = None if order.begun else order.schema
        # Ask for one extra token, to tell a reply that just fits from one that had more to say.
        pieces = self._engine.write(self._cache.slot, self._wanted, schema, most - before + 1)
        held = self._wanted[:]
        with contextlib.closing(pieces):
            for piece in pieces:
                self._found_cached.append(piece.cached)
                self._cache.tokens = held
                count = before + piece.count
                if piece.out_of_room or (piece.text and count > most):
                    return Written("cut_off", text, most)
                if not piece.text:
                    continue
                held += piece.tokens
                text += piece.text
                # A model that has no token for the end of a turn spells it out.
                if order.schema is None and chatml.END in text:
                    return Written("finished", text.partition(chatml.END)[0], count)
                tell(text)
                if self._stop.is_set():
                    return Written("stopped", text, count)
        return Written("finished", text, count)

    def _choose(self, weights: fitted.Fitted | None) -> Written:
        if weights:
            probabilities = weights.chances(fitted.features(self._odds([], fitted.TOKENS)))
        else:
            end = self._engine.markup(chatml.END)
            spellings = {each: self._engine.plain(each) + end for each in self._order.options}
            probabilities = self._weigh(spellings, [])
        return Written(
            "finished",
            max(probabilities, key=probabilities.__getitem__),
            output=1,
            probabilities=probabilities,
            is_calibrated=bool(weights),
        )

    def features(self) -> list[float] | None:
        self._cache.turn_to(self._order.conversation, self._wanted)
        return fitted.features(self._odds([], fitted.TOKENS)) if self._catch_up() else None

    def _odds(self, start: list[int], candidates: Sequence[int]) -> dict[int, float]:
        prompt = self._wanted + start
        odds, cached = self._engine.weigh(self._cache.slot, prompt, candidates)
        self._found_cached.append(cached)
        self._cache.tokens = prompt
        return odds

    def _weigh(self, spellings: Mapping[str, list[int]], start: list[int]) -> dict[str, float]:
        """Share a probability of 1 among options whose tokens all begin with `start`."""
        if len(spellings) == 1 or any(tokens == start for tokens in spellings.values()):
            return dict.fromkeys(spellings, 1 / len(spellings))
        branches: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for option, tokens in spellings.items():
            branches[tokens[len(start)]][option] = tokens
        is_a_fork = len(branches) > 1
        odds = self._odds(start, list(branches)) if is_a_fork else dict.fromkeys(branches, 1.0)
        return {
            option: odds[token] * share
            for token, branch in branches.items()
            for option, share in self._weigh(branch, [*start, token]).items()
        }


def _slot(order: Order) -> Slot:
    if order.options or not order.is_extended:
        return Slot.QUESTION
    return Slot.THREAD if order.conversation == "thread" else Slot.JOB


def _fits(text: str, schema: Mapping[str, Any]) -> bool:
    from jsonschema import Draft202012Validator  # slow to import, and seldom needed

    try:
        return Draft202012Validator(schema).is_valid(json.loads(text))
    except ValueError:
        return False
