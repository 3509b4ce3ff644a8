"""Roles: templates for the jobs that the thread dispatches, and the ones that are built in."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from wakeful import prompts
from wakeful.config.tables.model import ModelSettings
from wakeful.config.tables.tools import PROGRAMS
from wakeful.core.job import Contract, DoneWhen, Grant, Limits, queue_name, reaches_any_host

READING = ("read_file", "list_files", "search_files")
_ALWAYS_OF_USE = {"write_draft": ("*",), "use_skill": ("*",)}
_MAIL = ("read_mail", "propose_mail", "propose_mail_action")
_CALENDAR = ("read_calendar", "propose_event")
_ERRAND = Limits(steps=40)
_LONG = Limits(runtime=timedelta(minutes=30), steps=60, tool_calls=120, tokens=1_000_000)


@dataclass(frozen=True)
class Role:
    """A template for jobs. Its paths start from the home of the worker that runs the job."""

    description: str = ""
    tools: Grant = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    done_when: DoneWhen = field(default_factory=DoneWhen)
    checks: tuple[str, ...] = ()
    expires_in: timedelta = timedelta(days=1)
    model: ModelSettings | None = None
    queue: Annotated[str | None, queue_name] = None

    def contract(
        self,
        name: str,
        job: str,
        objective: str,
        inputs: Iterable[str],
        home: Path,
        *,
        draft: str | None,
        expires_in: timedelta | None,
        must_propose: bool = False,
    ) -> Contract:
        """The contract for one job of this role.

        The arguments can narrow the role, but not widen it.
        """
        done = self.done_when
        return Contract(
            job,
            objective.strip(),
            tuple(inputs),
            self.tools,
            self.limits,
            replace(done, draft=done.draft or draft, proposal=done.proposal or must_propose),
            self.checks,
            min(expires_in or self.expires_in, self.expires_in),
            role=name,
            folder=str(home),
            queue=self.queue,
        )

    @property
    def edits(self) -> tuple[str, ...]:
        """The files and folders for which it may propose a patch."""
        return (*self.tools.get("edit_file", ()), *self.tools.get("propose_file", ()))

    @property
    def reaches_any_host(self) -> bool:
        return reaches_any_host(self.tools)


def built_in(
    *,
    accounts: Sequence[str],
    calendars: Sequence[str],
    chats: Sequence[str],
    folders: Sequence[str],
    search: bool,
    browser: str,
) -> dict[str, Role]:
    """The built-in roles that can work in this home.

    None of them may both read private text and reach any host, since it could then leak the text.
    """
    reading = dict.fromkeys(READING, ("workspace", *folders))
    places = ", ".join(("workspace/", *folders))
    roles = {
        "files": _role(prompts.render("roles.files", places=places), reading),
        "research": _role(
            prompts.render("roles.research" if search else "roles.research_without_search"),
            {"fetch_url": ("*",)} | ({"search_web": ("*",)} if search else {}),
        ),
    }
    if _has("git"):
        coding = dict.fromkeys((*READING, "run_command", "propose_commit"), ())
        roles["code"] = _role(prompts.render("roles.code"), coding, _LONG)
    # An errand rarely stays within mail or the calendar, so both roles have the tools of both.
    errands = dict(reading)
    if accounts:
        errands |= dict.fromkeys(_MAIL, tuple(accounts))
    if calendars:
        errands |= dict.fromkeys(_CALENDAR, tuple(calendars))
    both = prompts.render("roles.both") if accounts and calendars else ""
    if accounts:
        roles["mail"] = _role(prompts.render("roles.mail"), errands, _ERRAND)
    if calendars:
        roles["calendar"] = _role(prompts.render("roles.calendar") + both, errands, _ERRAND)
    if chats:
        replying = {"propose_reply": tuple(f"{name}/*" for name in chats)}
        roles["chat"] = _role(prompts.render("roles.chat"), replying)
    if find_spec("playwright") and (browser or _has(*PROGRAMS)):
        roles["browse"] = _role(prompts.render("roles.browse"), {"browser": ()}, _LONG)
    return roles


def _role(
    description: str, tools: Mapping[str, tuple[str, ...]], limits: Limits | None = None
) -> Role:
    return Role(description, {**tools, **_ALWAYS_OF_USE}, limits or Limits())


@cache
def _has(*programs: str) -> bool:
    return any(map(shutil.which, programs))
