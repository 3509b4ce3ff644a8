"""The gate holds a job to its grant. It logs what each call would touch, then allows or denies it.

The gate also keeps the job's credentials, and hands them to tools one target at a time. The model
never sees them.
"""

import os
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from wakeful.config import toml
from wakeful.config.home import Home, read_leniently
from wakeful.config.secrets import Secret
from wakeful.config.settings import Settings
from wakeful.core.cost import Reserve, uncharged
from wakeful.core.errors import BadInput
from wakeful.core.job import Contract, draft_name, is_any_host
from wakeful.core.text import suggest
from wakeful.core.tool import Change, Denied, Target, ToolContext
from wakeful.store.db.tx import Tx
from wakeful.store.tables import records, state
from wakeful.system.addresses import covers_host, is_local, is_on
from wakeful.tools import BY_PATH
from wakeful.tools.files.paths import is_git_config, may_be, may_lie_in, real, takes_in

# The reading of an input is logged like a tool call, under this prefix and the input's reference.
INPUT = "input "
_READERS = {"url": "fetch_url", "github": "fetch_url", "sql": "query_sql"}
# For a target of this kind, a tool is held to another tool's grant. So a job may attach only the
# files that it may read, and save an attachment only where it may write a draft.
_BORROWED = {("propose_mail", "path"): "read_file", ("read_mail", "draft"): "write_draft"}
_ABOUT_WRITES = ("proposal", "intent", "applied", "unapplied")  # kinds of record


def reader_of(ref: str) -> str:
    """Return the tool whose grant must cover this input, if it was the thread that chose it."""
    return _READERS.get(ref.partition(":")[0], "read_file")


@dataclass(frozen=True)
class Denial:
    text: str
    ungranted: Target | None = None  # Set if a wider grant would allow the target.


# Records an attempt before anything is touched: the tool, its targets, and the denial if any.
Log = Callable[[str, Sequence[Target], Denial | None], Awaitable[None]]


async def unrecorded(who: str, targets: Sequence[Target], denial: Denial | None) -> None:
    """A Log that keeps nothing, for use outside a run, as when the owner reviews a proposal."""


class Gate:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        contract: Contract,
        log: Log,
        charge: Reserve = uncharged,
    ) -> None:
        self._home, self._settings, self._contract = home, settings, contract
        self._log, self._charge = log, charge
        self._ports = tuple(filter(None, (settings.web.port, settings.web.hooks_port)))
        self._done: tuple[Change, ...] = ()
        self._begun: frozenset[str] = frozenset()
        # Each address is kept with the folder of the file that names it, for its relative paths.
        self._databases = {name: (url, home.root) for name, url in settings.databases.items()}
        for name, url in contract.databases.items():
            self._databases[name] = (url, Path(contract.folder))

    @classmethod
    def of_no_job(cls, home: Home, settings: Settings) -> "Gate":
        """Return a gate with no grant, which is of use only for off_limits()."""
        return cls(home, settings, Contract("none", "Nothing."), unrecorded)

    def load(self, tx: Tx) -> None:
        """Read wakeful's own ports, and the changes that earlier runs applied or began to apply."""
        # With port 0 in the settings, only the ledger knows which port the system chose.
        self._ports += tuple(filter(None, vars(state.PORTS.get(tx)).values()))
        for record in records.of_kind(tx, self._contract.id, *_ABOUT_WRITES):
            if record.kind == "intent":
                self._begun |= {record.data["ref"]}
            elif record.kind == "unapplied":
                self._begun -= {record.data["ref"]}
            elif record.kind == "proposal":
                self._begun = frozenset()
            elif record.kind == "applied" and "change" in record.data:
                self._done += (Change(**record.data["change"]),)

    def context(
        self, who: str, granted: Sequence[str], changes: Sequence[Change] = ()
    ) -> ToolContext:
        """Build the context for a tool that is granted these targets. `who` names it in the log."""

        async def admit(target: Target) -> None:
            await self.admit(who, [target], context)

        contract = self._contract
        context = ToolContext(
            job=contract.id,
            folder=Path(contract.folder),
            granted=tuple(granted),
            room=self._settings.model_of(contract.role).window // 5,
            admit=admit,
            credential=self._credential,
            private=self._private,
            changes=tuple(changes),
            done=self._done,
            begun=self._begun,
            role=contract.role,
            grant=contract.tools,
            own_ports=self._ports,
            charge=self._charge,
        )
        return context

    def proposal_context(self, who: str, changes: Sequence[Change]) -> ToolContext:
        """Build the context for reviewing or applying a proposal, with every tool's targets."""
        granted = [target for targets in self._contract.tools.values() for target in targets]
        return self.context(who, granted, changes)

    def checks_context(self, changes: Sequence[Change]) -> ToolContext:
        """Build the context for the job's checks, whose sandbox shows each path that it grants."""
        contract, folder = self._contract, Path(self._contract.folder)
        names = [grant for tool in BY_PATH for grant in contract.tools.get(tool, ())]
        names += [ref.removeprefix("file:") for ref in contract.inputs if ref.startswith("file:")]
        paths = [real(name, folder) for name in names]
        # The owner wrote the commands, so any file in the job's folder that they name is granted.
        words = re.findall(r"[\w./@+-]+", " ".join(contract.commands))
        named = (real(word, folder) for word in words)
        paths += [path for path in named if folder in path.parents and os.path.lexists(path)]
        shown = [str(path) for path in paths if not self.off_limits(Target("path", str(path)))]
        return self.context("checks", shown, changes)

    async def admit(self, who: str, targets: Sequence[Target], context: ToolContext) -> None:
        """Log the attempt, and raise Denied unless every target is allowed."""
        for target in targets:
            if denial := self._denial(target, who, context):
                await self.deny(who, targets, denial)
        await self._log(who, targets, None)

    async def deny(self, who: str, targets: Sequence[Target], denial: Denial) -> NoReturn:
        await self._log(who, targets, denial)
        raise Denied(denial.text)

    def off_limits(self, target: Target) -> str | None:
        """Say why no grant can reach this target, or return None if one can."""
        if target.kind == "path":
            path, home = Path(target.name), self._home
            secret = may_be(path, self._secret_files) or is_git_config(path)
            if secret or may_lie_in(path, Path("/proc")):
                return f"{path} may hold secrets, which no grant reaches."
            private = any(may_lie_in(path, place) for place in self._private)
            # A denial covers every spelling that a disk might accept, but an exception is exact.
            shared = (home.workspace, home.drafts / self._contract.id)
            if private and not any(map(path.is_relative_to, shared)):
                return f"{path} is in wakeful's own home, which no grant reaches."
        elif target.kind == "draft":
            try:
                draft_name(target.name)
            except BadInput as error:
                return str(error)
        elif target.kind in ("host", "address") and is_on(self._ports, target.name):
            return f"{target.name} is on wakeful's own port, which no grant reaches."
        return None

    def _denial(self, target: Target, who: str, context: ToolContext) -> Denial | None:
        if reason := self.off_limits(target):
            return Denial(reason)
        if target.kind == "address":
            return None  # This is the address of a host that has already been admitted by name.
        if lender := _BORROWED.get((who, target.kind)):
            who, context = lender, replace(context, granted=context.grant.get(lender, ()))
        if any(covers(grant, target, context.folder) for grant in context.granted):
            return None
        advice = _why_not_covered(target, who, context)
        return Denial(f"{target.name} is outside this job's grant. {advice}", ungranted=target)

    def _credential(self, target: Target) -> str:
        if target.kind == "database":
            return self._database_url(target.name.partition("/")[0])
        token = self._settings.github.token
        return token.reveal(self._home.root) if token else os.environ.get("GITHUB_TOKEN", "")

    def _database_url(self, name: str) -> str:
        if name not in self._databases:
            hint = suggest(name, self._databases)
            raise BadInput(f'there is no database "{name}". {hint}'.strip())
        address, folder = self._databases[name]
        if not address.startswith(("sqlite:", "postgres")):
            address = Secret.parse(address).reveal(folder)
        if not address.startswith("sqlite:"):
            return address
        path = real(address.removeprefix("sqlite:").removeprefix("//"), folder)
        if reason := self.off_limits(Target("path", str(path))):
            raise Denied(reason)
        return f"sqlite:{path}"

    @cached_property
    def _private(self) -> tuple[Path, ...]:
        home = self._home
        # The state folder and the settings may be links to another disk, so they are resolved.
        return (home.root, home.state.resolve(), home.settings.resolve(), *self._secret_files)

    @cached_property
    def _secret_files(self) -> list[Path]:
        """List the files that the settings, the job or any watch name as holding a secret."""
        root = self._home.root
        named: list[tuple[object, Path]] = [(str(each), root) for each in self._settings.secrets()]
        named += self._databases.values()
        for watch in root.glob("watches/*/watch.toml"):
            for text in _possible_secrets(watch):
                named += [(text, root), (text, watch.parent)]
        found = []
        for text, folder in named:
            # BadInput means that the text names no secret, and RuntimeError that links form a loop.
            with suppress(BadInput, RuntimeError):
                if path := Secret.parse(text).file(folder):
                    found.append(path.resolve())
        return found


def covers(grant: str, target: Target, folder: Path) -> bool:
    """Whether one entry of a tool's grant covers the target."""
    name = target.name
    if target.kind == "path":
        return takes_in(real(grant, folder), Path(name))
    if target.kind == "host":
        return covers_host(grant, name)
    if target.kind == "database":  # A grant of one table also lets the job open its database.
        grant, name = grant.lower(), name.lower()
        return name in (grant, grant.partition("/")[0]) or name.startswith(f"{grant}/")
    if target.kind == "draft":
        grant = grant.removeprefix("./").rstrip("/")
        if grant == "." or name.startswith(f"{grant}/"):
            return True
    return name == grant or fnmatchcase(name, grant)


def _why_not_covered(target: Target, who: str, context: ToolContext) -> str:
    """Explain a denial, especially where the grant seems to include the target."""
    if target.kind == "path":
        folders = (real(grant, context.folder) for grant in context.granted)
        if any(map(Path(target.name).is_relative_to, folders)):
            return "It may hold secrets, so it must be granted by name."
    is_private_address = target.kind == "host" and is_local(target.name.rpartition(":")[0])
    if is_private_address and any(map(is_any_host, context.granted)):
        return "A grant of any host (*) covers no private address, so it must be granted by name."
    return f"{who} may touch: {', '.join(context.granted) or 'nothing'}."


def _possible_secrets(watch: Path) -> list[object]:
    """List the values in a watch.toml that may name a secret, even if it is not valid TOML."""
    text = read_leniently(watch)
    values: list[object] = [*re.findall(r"""["']([^"'\n]+)""", text)]
    with suppress(BadInput):
        env = toml.parse(text, watch.name).get("env")
        if isinstance(env, dict):
            values += env.values()
    return values
