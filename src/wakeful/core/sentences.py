"""Cuts a text into sentences."""

import re

_STOP = re.compile(r"(?<=[.!?]) +|(?<=[。！？])|\n+")
_ABBREVIATION = 4  # letters, at most


def sentences_of(text: str) -> list[str]:
    sentences, start = [], 0
    for stop in _STOP.finditer(text):
        if "\n" in stop[0] or not _may_go_on(text[start : stop.start()], text[stop.end() :]):
            sentences.append(text[start : stop.start()])
            start = stop.end()
    return [each for each in (*sentences, text[start:]) if each.strip()]


def _may_go_on(before: str, after: str) -> bool:
    """Whether a full stop may belong to an abbreviation or an ordinal, as in "Dr." or "3. Mai".

    In doubt it does, since half a sentence is misread more often than two together.
    """
    if not (found := re.search(r"(\w*)\.$", before)):
        return False
    word = found[1]
    is_plain_word = len(word) > 1 and word.islower() and after[:1].isupper()
    return len(word) <= _ABBREVIATION and not is_plain_word
