"""Works out what an import would add to a home, and writes nothing."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from wakeful import prompts
from wakeful.config.home import DEFAULTS, Home, read_leniently, read_text
from wakeful.config.memory import Memory, checklist, gist
from wakeful.config.secret_finder import MASK, Scrubber
from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput
from wakeful.core.text import one_line
from wakeful.importers import dialect, prose, timing
from wakeful.importers.agents import Agent
from wakeful.importers.belongings import Belongings
from wakeful.importers.folder import Folder, Left, real
from wakeful.importers.servers import Server
from wakeful.importers.skills import Skill
from wakeful.importers.works import NeededRole, Routine, Works, key_of

_SHARE = 0.75  # An import fills only this share of the memory, so that the agent has room to learn.


@dataclass(frozen=True)
class Passage:
    source: str  # empty for a lasting fact, which is the same fact wherever it was written
    text: str

    @property
    def key(self) -> str:
        return key_of(self.source, self.text) if self.source else key_of(self.text)


@dataclass(frozen=True)
class ImportPlan:
    agent: str
    folder: Path
    soul: str = ""
    owner: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    archive: tuple[Passage, ...] = ()  # for recall
    checks: tuple[str, ...] = ()
    skills: tuple[Skill, ...] = ()
    routines: tuple[Routine, ...] = ()
    servers: tuple[Server, ...] = ()
    needed_roles: tuple[NeededRole, ...] = ()
    left: tuple[Left, ...] = ()

    @property
    def adds_more_than_grants(self) -> bool:
        return replace(self, needed_roles=(), left=()) != ImportPlan(self.agent, self.folder)


def make(agent: Agent, place: Path, home: Home, done: Collection[str], now: datetime) -> ImportPlan:
    """Plan an import.

    `done` has the keys of what earlier imports added, which is not added again.
    """
    folder = Folder(place)
    settings = Settings.parse(read_text(home.settings, missing=""))
    theirs = agent.read(folder)
    if any(home.root.is_relative_to(real(each)) for each in (folder.root, theirs.workspace)):
        raise BadInput(f"wakeful's home, {home.root}, is inside the folder to import. Move it out.")
    dotenv = "\n".join(folder.text(each / ".env") for each in (folder.root, theirs.workspace))
    scrubber = Scrubber(theirs.config, dotenv)
    theirs = _scrubbed(theirs, folder, scrubber)
    owner = _owner(theirs, folder, home, settings)
    zone = timing.zone_named(owner["timezone"]) if "timezone" in owner else settings.zone
    works = Works(agent.title, folder, theirs, scrubber, home, settings, done)
    skills, servers, routines = works.skills(), works.servers(), works.routines(now, zone)
    notes, archive = _memory(agent.title, theirs, folder, home, settings, done)
    soul, checks = _soul(theirs, folder, home, done), _checks(theirs, home, done)
    if theirs.config:
        why = "wakeful has its own: see `wakeful init` and `wakeful channel`."
        folder.leave("its models, keys, channels and past chats", why)
    left = (Left(scrubber.prose(each.what), scrubber.prose(each.why)) for each in folder.left)
    return ImportPlan(
        *(agent.title, folder.root, soul, owner, notes, archive, checks),
        *(skills, routines, servers, tuple(works.needed_roles), tuple(left)),
    )


def _scrubbed(theirs: Belongings, folder: Folder, scrubber: Scrubber) -> Belongings:
    def safe(label: str, text: str) -> str:
        if MASK in (text := scrubber.prose(text)):
            folder.leave(f"a secret in {label}", f"secrets are not copied. It reads {MASK}.")
        return text

    return replace(
        theirs,
        soul=safe("SOUL.md", theirs.soul),
        profile=safe("USER.md", theirs.profile),
        memory=safe("MEMORY.md", theirs.memory),
        heartbeat=safe("HEARTBEAT.md", theirs.heartbeat),
        papers={label: safe(label, text) for label, text in theirs.papers.items()},
        manuals={label: safe(label, text) for label, text in theirs.manuals.items()},
        tasks=tuple(
            replace(t, name=scrubber.prose(t.name), prompt=safe(f"schedule {t.name}", t.prompt))
            for t in theirs.tasks
        ),
    )


def _owner(theirs: Belongings, folder: Folder, home: Home, settings: Settings) -> dict[str, str]:
    found = {}
    name = prose.field(theirs.profile, "what to call them", "preferred name", "name")
    if name and not settings.owner.name:
        found["name"] = name
    written = prose.field(theirs.profile, "time ?zone")
    if named := theirs.zone or next(iter(re.findall(r"\w+/[\w/+-]+", written)), written):
        with folder.trying("your time zone"):
            zone = timing.zone_named(named).key
            if not settings.owner.timezone:
                found["timezone"] = zone
            elif zone != settings.zone.key:
                raise BadInput(
                    f"it was {zone}, but {home.settings.name} has {settings.zone.key}. If that is "
                    "wrong, change it before you import: schedules are converted to it."
                )
    return found


def _soul(theirs: Belongings, folder: Folder, home: Home, done: Collection[str]) -> str:
    soul, dropped = prose.own_words(theirs.soul)
    present = read_leniently(home.soul).strip()
    if not soul or soul == present or key_of(soul) in done:
        return ""
    stock = (DEFAULTS / home.soul.name).read_text()
    if os.path.lexists(home.soul) and gist(present) != gist(stock):
        folder.leave("SOUL.md", f"you have your own, {home.soul}. Merge them by hand.")
        return ""
    for block in dropped:
        folder.leave(f'"{one_line(block, 60)}" in SOUL.md', "it is about that agent's machinery.")
    return soul


def _checks(theirs: Belongings, home: Home, done: Collection[str]) -> tuple[str, ...]:
    present = {gist(item) for item in checklist(read_leniently(home.checklist))}
    items = dict.fromkeys(prose.checks(theirs.heartbeat))
    return tuple(item for item in items if gist(item) not in present and key_of(item) not in done)


def _memory(
    title: str,
    theirs: Belongings,
    folder: Folder,
    home: Home,
    settings: Settings,
    done: Collection[str],
) -> tuple[tuple[str, ...], tuple[Passage, ...]]:
    memory = Memory.parse(read_leniently(home.memory))
    seen, notes, archive = {gist(line.text) for line in memory.lines}, [], []
    pointer = prompts.render("imports.memory.pointer", agent=title)
    room = int(settings.thread.memory_size * _SHARE) - memory.size - len(pointer)
    for passage in _passages(theirs, folder):
        text = passage.text
        if passage.key in done or (not passage.source and gist(text) in seen):
            continue
        if passage.source or len(text) > room or prose.OUTDATED in text or dialect.misleads(text):
            archive.append(passage)
        else:
            notes.append(text)
            seen.add(gist(text))
            room -= len(text)
    fits = room + settings.thread.memory_size * (1 - _SHARE) >= 0
    if archive and fits and gist(pointer) not in seen and key_of(pointer) not in done:
        notes.append(pointer)
    return tuple(notes), tuple(dict.fromkeys(archive))


def _passages(theirs: Belongings, folder: Folder) -> Iterator[Passage]:
    """The passages to remember, starting with what is known of the owner."""
    for text in (prose.without_choices(theirs.profile), theirs.memory):
        yield from (Passage("", each) for each in prose.passages(text))
    papers = dict(theirs.papers)
    for label, text in theirs.manuals.items():
        papers[label], _ = prose.own_words(text)
        why = "recall finds it, less what is about tools. Copy what must be obeyed to your Rules."
        folder.leave(f"{label}, as instructions", why)
    for label, text in papers.items():
        yield from (Passage(label, each) for each in prose.passages(text))
