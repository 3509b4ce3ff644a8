"""Where an agent's files are."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wakeful.core.errors import BadInput
from wakeful.system.atomic import write_atomically
from wakeful.system.charsets import decode_file, decode_unicode

# Shipped files are found by their paths, since importlib.resources would keep zipfile in the watch.
DEFAULTS = Path(__file__).parent / "defaults"
_BY_HAND = ("wakeful.toml", "SOUL.md", "HEARTBEAT.md", "MEMORY.md")


class _Place:
    """An attribute of Home, which gives a path inside that home."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, home: "Home", _: type) -> Path:
        # The path is kept on the home, since every step of every duty asks for one.
        path = vars(home)[self._name] = home.root / self._path
        return path


@dataclass(frozen=True)
class Home:
    root: Path

    settings = _Place("wakeful.toml")
    soul = _Place("SOUL.md")
    checklist = _Place("HEARTBEAT.md")
    memory = _Place("MEMORY.md")
    workspace = _Place("workspace")
    received = _Place("workspace/received")  # the files that came with the owner's messages
    drafts = _Place("drafts")
    state = _Place("state")
    ledger = _Place("state/wakeful.db")
    uploads = _Place("state/uploads")  # the files whose message has not come yet
    pulse = _Place("state/heartbeat.json")
    log = _Place("state/wakeful.log")
    action_log = _Place("state/action-log.jsonl")
    metrics = _Place("state/metrics.prom")
    # This file holds the identity of the home's PostgreSQL ledger, and proves that it existed.
    shared_witness = _Place("state/ledger-is-shared")
    # This file means that the ledger was once seen empty and must be checked in full, because a
    # process that still had it open may since have written a part of it back.
    suspicion = _Place("state/ledger-is-suspect")

    @classmethod
    def find(cls, given: str | os.PathLike[str] | None = None) -> "Home":
        if not (path := given or os.environ.get("WAKEFUL_HOME")):
            from platformdirs import user_data_dir

            path = user_data_dir("wakeful")
        return cls(Path(path).expanduser().resolve())

    @property
    def witnesses(self) -> tuple[Path, Path]:
        """Files that prove that a ledger existed, so its loss is not taken for a first start.

        One lies outside state/, in case that whole folder is lost.
        """
        return self.state / "ledger-was-made", self.root / ".ledger-was-made"

    @property
    def has_had_ledger(self) -> bool:
        return self._has_lost_state() or any(path.exists() for path in self.witnesses)

    def _has_lost_state(self) -> bool:
        """Whether state/ is gone from a furnished home.

        furnish() makes state/ before drafts/ and workspace/. Older homes have no witness file
        outside state/, so this is the only sign there.
        """
        return self.drafts.is_dir() and self.workspace.is_dir() and not self.state.exists()

    def furnish(self) -> None:
        """Make whatever is missing. A folder is closed to other users when it becomes a home."""
        named = (self.root / "skills", self.root / "watches")
        try:
            if self._has_lost_state():
                make_private(self.witnesses[1])
            if self.root.is_dir() and not self.state.exists():
                self.close_to_others()
            for folder in (self.root, self.state, self.workspace, self.drafts, *named):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in (self.soul, self.checklist, self.memory):
                if not os.path.lexists(path):
                    write_atomically(path, (DEFAULTS / path.name).read_bytes())
        except OSError as error:
            raise BadInput(f"{self.root} cannot be a home: {error.strerror}.") from None

    def close_to_others(self) -> None:
        status = self.root.stat()
        # A sticky folder, such as /tmp, is shared on purpose.
        if status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
            with suppress(OSError):  # Some file systems have no modes.
                self.root.chmod(stat.S_IMODE(status.st_mode) & ~0o077)


def make_private(path: Path) -> None:
    """Create an empty file that only its user can read. An error is left for whoever opens it."""
    with suppress(OSError):
        path.touch(0o600, exist_ok=False)


def check_spelling(path: Path) -> None:
    """Raise BadInput for a misnamed file, such as soul.md or wakeful.toml.txt.

    The owner would otherwise believe that it is being obeyed.
    """
    with suppress(OSError):
        is_there, wanted = path.exists(), path.name.lower()
        alike = (wanted, wanted if is_there else f"{wanted}.txt")
        names = os.listdir(path.parent)  # noqa: PTH208 - a Path for each name takes far longer
        for other in (path.with_name(name) for name in names if name.lower() in alike):
            # Where the disk ignores case, the two names are one file.
            if other.exists() and not (is_there and other.samefile(path)):
                raise BadInput(f"{other} is not read: its name must be {path.name}, exactly.")


def read_text(path: Path, missing: str | None = None) -> str:
    if path.name in _BY_HAND:
        check_spelling(path)
    try:
        text = decode_unicode(path.read_bytes(), path.name)
    except OSError as error:
        if missing is not None and isinstance(error, FileNotFoundError):
            return missing
        raise BadInput(f"cannot read {path}: {error.strerror}.") from None
    if "\0" in text:  # PowerShell's >> appends UTF-16, which leaves NULs.
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(
            f"{path.name}, line {line}: there is a NUL, as when UTF-16 is added to a UTF-8 file. "
            "Save all of it as UTF-8."
        )
    return text


def read_leniently(path: Path) -> str:
    """Read the owner's Markdown without failing, since garbled rules are better than none."""
    try:
        return decode_file(path.read_bytes())
    except OSError:
        return ""
