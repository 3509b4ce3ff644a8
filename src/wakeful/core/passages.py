"""The part of a text in which a search found its words."""

import re
from collections.abc import Iterator, Sequence

from wakeful.core.search_words import Wanted, words_in
from wakeful.core.text import clean

_STRIDE = 2000  # A long text is looked through in pieces of about this size.
_TOKEN = re.compile(r"\w(?:[\w.+@-]{0,80}\w)?")


def passage(text: str, wanted: Sequence[Wanted], *, before: int, size: int) -> str:
    """One line of `size` characters, with up to `before` of them ahead of the first word found."""
    text = " ".join(clean(text if wanted else text[:_STRIDE]).split())
    start = max(0, _first(text, wanted, size) - before) if wanted else 0
    start = start and max(start, text.find(" ", start, start + min(before, 20)) + 1)
    return "…" * bool(start) + text[start : start + size] + "…" * (len(text) > start + size)


def places(text: str, wanted: Sequence[Wanted]) -> Iterator[tuple[int, int]]:
    """Where each word that was found begins and ends."""
    for token in _TOKEN.finditer(text):
        if word := _found_in(token[0], wanted):
            # A script without spaces has long tokens, so only the word itself is marked.
            inner = None if word.isascii() else re.search(re.escape(word), token[0])
            start, end = inner.span() if inner else (0, len(token[0]))
            yield token.start() + start, token.start() + end


def _first(text: str, wanted: Sequence[Wanted], overlap: int) -> int:
    for start in range(0, len(text), _STRIDE):
        piece = text[start : start + _STRIDE + overlap]
        if _found_in(piece, wanted) and (place := next(places(piece, wanted), None)):
            return start + place[0]
    return 0


def _found_in(text: str, wanted: Sequence[Wanted]) -> str:
    words = words_in(text)
    return next((each.word for each in wanted if each.is_among(words)), "")
