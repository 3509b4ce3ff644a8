"""MEMORY.md: the owner's Rules and the agent's Notes."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from wakeful.config.home import read_text
from wakeful.core.errors import BadInput
from wakeful.core.text import clean, composed, one_line
from wakeful.system.atomic import write_atomically

_HEADING = re.compile(r"\s{0,3}(#{1,6})(?:\s+|(?<=##))(.*?)[\s#:]*")
_DIVIDER = re.compile(r"\s*([-*_]\s*){3,}")
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_ORIGIN = re.compile(r"<!-- outside, (\S*): (.*?) ?-->")
_SAID = re.compile(r"<!-- you said: (.*?) ?-->")
_BULLET = re.compile(r"\s*[-*+](?:\s+|$)(?:\[ \]\s*)?")


def without_comments(text: str) -> str:
    """Remove the HTML comments, and keep each line at its line number."""
    return _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), _without_origins(text))


def _without_origins(text: str) -> str:
    """Blank out the origin comments, and keep each other character in its place.

    Otherwise the end of an origin could close a comment that the owner had opened.
    """
    for comment in (_ORIGIN, _SAID):
        text = comment.sub(lambda found: " " * len(found[0]), text)
    return text


def _bare_lines(text: str) -> list[str]:
    """The lines without comments, and with each underlined heading rewritten with "#"."""
    lines = without_comments(text).split("\n")
    for number, (line, below) in enumerate(pairwise(lines.copy())):
        if line.strip() and not _BULLET.match(line) and re.fullmatch(r"\s*(={3,}|-{3,})\s*", below):
            lines[number], lines[number + 1] = f"{'#' if '=' in below else '##'} {line}", ""
    return lines


def checklist(text: str) -> list[str]:
    """The items of HEARTBEAT.md: every line but headings, dividers and those ticked off."""
    lines = _bare_lines(clean(text))
    skipped = re.compile(r"\s*(#.*|[-*+]\s*\[[xX]\].*|[-*_=`~\s]*)")
    items = (_item(line) for line in lines if not skipped.fullmatch(line))
    return [item for item in items if item]


@dataclass(frozen=True)
class Origin:
    """Whose outside text influenced a Note, and when.

    It is saved as a comment on the Note's line.
    """

    at: str  # in ISO form
    whose: str

    def __str__(self) -> str:
        return f"<!-- outside, {self.at}: {as_line(self.whose)} -->"


@dataclass(frozen=True)
class Line:
    number: int
    is_rule: bool
    text: str
    origin: Origin | None = None
    said: str = ""  # The owner's own words, beside a Rule that the agent worded.
    runs_on: bool = False  # It is the rest of the line above, which was wrapped by hand.

    @property
    def with_origin(self) -> str:
        return f"{self.text} [origin: {self.origin.whose}]" if self.origin else self.text


@dataclass(frozen=True)
class Memory:
    lines: tuple[Line, ...] = ()

    @classmethod
    @lru_cache(1)  # Each step of a wake reads the file, which seldom changes.
    def parse(cls, text: str) -> "Memory":
        """Only lines under a Notes heading are notes.

        The agent writes nowhere else, so the rest are rules.
        """
        lines, notes_level = list[Line](), 0
        written = text.split("\n")
        for number, line in enumerate(_bare_lines(text)):
            if heading := _HEADING.fullmatch(line):
                level, title = len(heading[1]), _section(heading[2])
                if title == "notes":
                    notes_level = level
                elif level <= notes_level or title == "rules":
                    notes_level = 0
            elif (item := _item(clean(line))) and not _DIVIDER.fullmatch(line):
                marked = _ORIGIN.search(written[number]) if notes_level else None
                origin = Origin(marked[1], marked[2]) if marked else None
                said = found[1] if (found := _SAID.search(written[number])) else ""
                runs_on = bool(lines) and _runs_on(lines[-1], number, line)
                lines.append(Line(number, not notes_level, item, origin, said, runs_on))
        return cls(tuple(lines))

    @classmethod
    def read(cls, path: Path) -> "Memory":
        return cls.parse(read_text(path, missing=""))

    @property
    def rules(self) -> list[str]:
        return [line.text for line in self.lines if line.is_rule]

    @property
    def whole_rules(self) -> list[str]:
        """The rules, with each that was wrapped joined again, so that none loses its "unless"."""
        rules: list[str] = []
        for line in self.lines:
            if line.is_rule:
                rules.append(f"{rules.pop()} {line.text}" if line.runs_on and rules else line.text)
        return rules

    @property
    def notes(self) -> list[str]:
        return [line.text for line in self.lines if not line.is_rule]

    @property
    def size(self) -> int:
        return sum(len(line.text) for line in self.lines)

    def find(self, text: str) -> list[Line]:
        return [line for line in self.lines if gist(line.text) == gist(text)]


def _runs_on(above: Line, number: int, line: str) -> bool:
    if above.number != number - 1 or _BULLET.match(line):
        return False
    return line[0].isspace() or (line[0].islower() and not above.text.endswith((".", "!", "?")))


def gist(text: str) -> str:
    """A form of the line for comparing, which ignores quoting, bullets, case and punctuation."""
    text = composed(text.lstrip("> ").casefold()).replace("\ufe0f", "")
    # \w leaves out currency signs and the marks that are the vowels of Hindi or Thai, so they are
    # added.
    signs = "".join(sorted(c for c in set(text) if unicodedata.category(c) in ("Sc", "Mn", "Mc")))
    return " ".join(re.findall(rf"[\w<>=%+{signs}]+|(?<=\d)[.,:](?=\d)", text))


def as_line(text: str) -> str:
    """One line that cannot open a comment or a heading, and so cannot move a note into Rules."""
    line = _item(one_line(text, len(text) + 1).lstrip("> "))
    return re.sub(r"(?<=<!)--+|--+(?=>)", "-", line)


def add(
    path: Path,
    text: str,
    *,
    is_rule: bool,
    cap: int,
    drop: Line | None = None,
    origin: Origin | None = None,
    said: str = "",
) -> bool:
    """Add one line, and leave every other as it is. False if it was there already."""
    before = read_text(path, missing="")
    memory, lines = Memory.parse(before), before.rstrip("\n").split("\n")
    if any(line.is_rule or not is_rule for line in memory.find(text)):
        return False
    if drop and drop not in memory.lines:
        raise BadInput(f"{path.name} has just been edited. Try again.")
    size = memory.size + len(text) - (len(drop.text) if drop else 0)
    if size > cap:
        raise BadInput(
            f"{path.name} would hold {size:,} characters, and its cap is {cap:,}. Nothing was "
            "saved. Replace a note that is out of date, or raise thread.memory_size."
        )
    if drop:
        _take_out(lines, drop.number)
    comment = f"<!-- you said: {as_line(said)} -->" if said else str(origin or "")
    _insert(lines, "Rules" if is_rule else "Notes", f"- {text}", comment)
    if read_text(path, missing="") != before:
        raise BadInput(f"{path.name} has just been edited. Try again.")
    write_atomically(path, "\n".join(lines).lstrip("\n") + "\n")
    return True


def remove(path: Path, place: int) -> str:
    """Remove one line by its place among the rules and notes, from 1. Returns its text."""
    text = read_text(path, missing="")
    known, lines = Memory.parse(text).lines, text.split("\n")
    if not 1 <= place <= len(known):
        raise BadInput(f"{path.name} has no line {place}. `wakeful memory` numbers them.")
    _take_out(lines, known[place - 1].number)
    write_atomically(path, "\n".join(lines))
    return known[place - 1].text


def discard(path: Path, text: str) -> bool:
    """Remove a line by its text. False if it was not there."""
    texts = [line.text for line in Memory.read(path).lines]
    return text in texts and bool(remove(path, texts.index(text) + 1))


def _take_out(lines: list[str], number: int) -> None:
    """Remove a line, but keep any part of a longer comment that opens or closes on it.

    Without both of its ends, the text inside that comment would become rules.
    """
    text = _without_origins("\n".join(lines))
    start = sum(len(line) + 1 for line in lines[:number])
    end = start + len(lines[number])
    kept = "".join(
        text[max(found.start(), start) : min(found.end(), end)]
        for found in _COMMENT.finditer(text)
        if "\n" in found[0]
    )
    # A blank line stays before a divider, which would otherwise make a heading of the line above.
    is_parting = any(re.fullmatch(r"\s*[-=]{3,}\s*", line) for line in lines[number + 1 :][:1])
    lines[number : number + 1] = [kept] if kept or is_parting else []


def _insert(lines: list[str], title: str, item: str, comment: str) -> None:
    marked = f"{item} {comment}".rstrip()
    bare = _bare_lines("\n".join(lines))
    headings = [(n, found[2]) for n, line in enumerate(bare) if (found := _HEADING.fullmatch(line))]
    start = next((n for n, name in headings if _section(name) == title.lower()), None)
    if start is not None:
        end = next((n for n, _ in headings if n > start), len(lines))
        while not lines[end - 1].strip():
            end -= 1
        added = ["", item] if end == start + 1 else [item]
        if item in _bare_lines("\n".join([*lines[:end], *added, *lines[end:]]))[end : end + 2]:
            lines[end:end] = [*added[:-1], marked]
            return
    lines += ["", f"## {title}", "", marked]  # The section is missing, or it ends inside a comment.


def _section(title: str) -> str:
    """Which section a heading opens. The owner may reword it, as in "Notes (by the agent)"."""
    return found[0] if (found := re.search(r"\b(notes|rules)\b", title.lower())) else ""


def _item(line: str) -> str:
    bullet = _BULLET.match(line)
    return (line[bullet.end() :] if bullet else line).strip()
