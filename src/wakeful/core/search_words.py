"""Cuts a text, and a search for it, into the same words, whatever their case, accents or script.

The only ASCII signs in a word are dots and at signs, so none is syntax in either database.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wakeful.core.errors import BadInput
from wakeful.core.text import UNSPACED, folded

LONGEST_SEARCH = 200  # characters
_WORD_SIZE = 100  # A longer word is known by this many of its first characters.
_FEW = 6  # More words are a pasted sentence. They match whole, which is far quicker.
_SHORT = 3  # A word with fewer letters must match whole, since too many begin with it.
_FIRST_PART, _LAST_PART = 3, 5  # The two parts of a compound have at least so many letters.
# The vowel points of Hebrew and Arabic, and what is invisible.
_IGNORED = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0640\u00ad\u200b-\u200d]")
_PLAINER = str.maketrans("øłđı、。「」『』【】・", "oldi         ") | {
    ord("æ"): "ae",
    ord("œ"): "oe",
}
# The vowel signs of India's scripts are not letters to `\w`, but they are inside words.
_WORD = re.compile("[\\w\u0900-\u0963\u0966-\u0dff]+")
_ADDRESS = re.compile(r"(?<![\w.+-])([\w.+-]{0,64})@([\w-]{1,63}(?:\.[\w-]{1,63}){1,9})")


@dataclass(frozen=True)
class Wanted:
    word: str
    is_start: bool  # Any word that begins with it will do, and so will one that it ends.

    @property
    def starts(self) -> tuple[str, ...]:
        """A text has it if one of its words begins with one of these."""
        if not self.is_start:
            return ()
        can_end = len(self.word) >= _LAST_PART and self.word.isalpha()
        return (self.word, _backwards(self.word)) if can_end else (self.word,)

    def is_among(self, words: Collection[str]) -> bool:
        starts = self.starts
        return self.word in words or bool(starts and any(w.startswith(starts) for w in words))


def words_in(text: str) -> set[str]:
    """The words by which a text is found. An address is one, and so are its domain and parts."""
    text = _folded(text)
    found = set(_spaced(text))
    long = [word for word in found if len(word) >= _FIRST_PART + _LAST_PART and word.isalpha()]
    found.update(_backwards(word[_FIRST_PART:]) for word in long)
    for run in UNSPACED.findall(text):
        found.update(run, _pairs(run))
    for name, domain in _ADDRESS.findall(text) if "@" in text else ():
        found.update((_address(name, domain), _address("", domain)))
    return found


def wanted_by(search: str) -> list[Wanted]:
    """The words that a text must all have."""
    if len(search) > LONGEST_SEARCH:
        raise BadInput(f"a search may have at most {LONGEST_SEARCH} characters.")
    text = _folded(search)
    words = [_address(name, domain) for name, domain in _ADDRESS.findall(text)]
    text = _ADDRESS.sub(" ", text)
    words += _spaced(text)
    starts = words if len(words) <= _FEW else words[-1:]
    wanted = [Wanted(word, len(word) >= _SHORT and word in starts) for word in words]
    for run in UNSPACED.findall(text):
        wanted += [Wanted(pair, False) for pair in _pairs(run) or [run]]
    return list(dict.fromkeys(wanted))


def has_all(text: str, wanted: Sequence[Wanted]) -> bool:
    words = words_in(text)
    return all(each.is_among(words) for each in wanted)


def _backwards(ending: str) -> str:
    """An index finds only the starts of words, so the end of "Stromrechnung" is kept reversed."""
    return f"@@{ending[::-1]}"


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _IGNORED.sub("", folded(text)).translate(_PLAINER)


def _spaced(text: str) -> list[str]:
    words = _WORD.findall(UNSPACED.sub(" ", text).replace("_", " "))
    return [word[:_WORD_SIZE] for word in words]


def _pairs(run: str) -> list[str]:
    return [run[place : place + 2] for place in range(len(run) - 1)]


def _address(name: str, domain: str) -> str:
    return re.sub("[_+-]", ".", f"{name.lstrip('.-')}@{domain}")[:_WORD_SIZE]
