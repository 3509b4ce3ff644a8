"""Shows the passage in which a search found its words, with those words marked."""

from markupsafe import Markup

from wakeful.core import passages
from wakeful.core.search_words import wanted_by

_BEFORE, _SHOWN = 60, 240  # characters


def excerpt(text: str, search: str) -> Markup:
    wanted = wanted_by(search)
    shown, pieces, done = passages.passage(text, wanted, before=_BEFORE, size=_SHOWN), [], 0
    for begins, ends in passages.places(shown, wanted):
        pieces += [shown[done:begins], Markup("<mark>{}</mark>").format(shown[begins:ends])]
        done = ends
    return Markup().join([*pieces, shown[done:]])
