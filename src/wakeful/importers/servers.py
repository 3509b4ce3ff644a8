"""Another agent's MCP server as a table of ours, with a reference where each secret was."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wakeful.config.secret_finder import Hider, Missing, Scrubber
from wakeful.config.tables.mcp import McpServer
from wakeful.core.errors import BadInput
from wakeful.core.shape import read
from wakeful.importers.folder import Table, at, is_off, string, table


@dataclass(frozen=True)
class Server:
    name: str
    table: Table
    secrets: tuple[Missing, ...]
    cautions: tuple[str, ...]

    @property
    def place(self) -> str:
        return " ".join(
            [self.table.get("url") or self.table["command"], *self.table.get("args", ())]
        )


def name_for(theirs: str) -> str:
    if not (name := re.sub(r"[^A-Za-z0-9_-]+", "-", theirs).strip("-_")[:32]):
        raise BadInput("its name needs a letter from a to z, or a digit.")
    return name


def convert(name: str, theirs: Table, scrubber: Scrubber, near: Sequence[Path]) -> Server:
    if is_off(at(theirs, "enabled")) or at(theirs, "disabled") is True:
        raise BadInput("it is disabled.")
    if at(theirs, "auth") == "oauth":
        raise BadInput("its sign-in cannot be carried over. `wakeful mcp add NAME URL` signs in.")
    hider, ours, cautions = Hider(name, scrubber), dict[str, Any](), []
    if command := string(at(theirs, "command")):
        ours["command"] = hider.word(command, "command")
        ours["args"] = hider.arguments(command, at(theirs, "args") or [])
        ours["env"] = hider.values(_with_variables(at(theirs, "env")), "variable")
        ours["cwd"] = _start(theirs, [ours["command"], *ours["args"]], near)
        if any(str(near[0]) in each for each in (ours["command"], ours["cwd"], *ours["args"])):
            cautions.append(f"It uses files in {near[0]}, so keep those.")
    elif url := string(at(theirs, "url")):
        is_sse = url.partition("?")[0].rstrip("/").endswith("/sse")
        ours["url"] = hider.word(url, "url", f"whole URL, at {urlsplit(url).hostname}")
        implied = "sse" if is_sse else ""
        ours["type"] = string(at(theirs, "transport") or at(theirs, "type")) or implied
        ours["headers"] = hider.values(_with_variables(at(theirs, "headers")), "header")
    seconds = at(theirs, "toolTimeout") or at(theirs, "timeout")
    if isinstance(thousandths := at(theirs, "requestTimeoutMs"), int):
        seconds = thousandths / 1000
    if isinstance(seconds, int | float) and seconds > 60:
        ours["timeout"] = f"{round(seconds)}s"
    if (
        at(theirs, "toolFilter")
        or at(theirs, "tools")
        or at(theirs, "enabledTools") not in (None, ["*"])
    ):
        cautions.append("Its filter of tools stays behind: trim its role once it has one.")
    if at(theirs, "clientCert") or is_off(at(theirs, "sslVerify")):
        cautions.append("Its TLS settings stay behind.")
    ours = {key: value for key, value in ours.items() if value}
    read(McpServer, ours)
    return Server(name, ours, tuple(hider.missing.values()), tuple(cautions))


def _start(theirs: Table, words: Sequence[str], near: Sequence[Path]) -> str:
    """The folder in which the server must run for its relative paths to mean what they did."""
    if given := string(at(theirs, "cwd") or at(theirs, "workingDirectory")):
        return given if given.startswith("~") else str(near[-1] / given)
    relative = [word for word in words if re.match(r"(?![/~]).*[./]", word)]
    fitting = (f for f in reversed(near) if any(os.path.lexists(f / word) for word in relative))
    return str(next(fitting, ""))


def _with_variables(theirs: Any) -> Table:
    """OpenClaw writes a reference to a variable as a table. This writes it as ${NAME}."""
    return {
        key: f"${{{string(at(value, 'id'))}}}" if at(value, "source") == "env" else value
        for key, value in table(theirs).items()
    }
