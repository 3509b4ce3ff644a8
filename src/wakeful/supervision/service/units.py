"""The systemd units, launchd agents and crontab lines that supervise one home."""

import re
import shlex
from dataclasses import dataclass
from datetime import time, timedelta
from pathlib import Path
from string import Template
from typing import Literal

from wakeful.core.errors import BadInput
from wakeful.core.text import digest

Manager = Literal["systemd", "launchd", "cron"]
CATCHES = "the owner's messages, and the events that `wakeful status` lists"
_WATCHERS = {  # for `wakeful audit`
    "start": "`wakeful check`",
    "once": "`wakeful check`",
    "check": "supervision.ping_url, if that is set",
    "report": "its reader, who expects it every day",
}
_CHECK_EVERY = 15 * 60  # seconds


@dataclass(frozen=True)
class ServiceSpec:
    """All that is needed to write the units for one home."""

    home: Path
    command: tuple[str, ...]  # wakeful on this home, before its subcommand
    report_at: time | None  # This is in the owner's time zone.
    host_report_at: time | None  # This is in the machine's zone, for launchd and cron.
    zone: str
    drain: timedelta

    def __post_init__(self) -> None:
        if not all(word.isprintable() for word in self.command):
            raise BadInput(f"a unit cannot name {str(self.home)!r}. Move it to a plainer path.")

    @property
    def name(self) -> str:
        return name_for(self.home)

    @property
    def stop_seconds(self) -> int:
        return int(self.drain.total_seconds()) + 30


def name_for(home: Path) -> str:
    """Return the base name of this home's units, which differs from that of any other home."""
    from platformdirs import user_data_dir

    if home == Path(user_data_dir("wakeful")).resolve():
        return "wakeful"
    slug = re.sub("[^a-z0-9]+", "-", home.name.lower())[:30].strip("-")
    return "-".join(filter(None, ("wakeful", slug, digest(str(home))[:6])))


def systemd(spec: ServiceSpec) -> dict[str, str]:
    program, *arguments = spec.command
    words = [program, *(word.replace("$", "$$") for word in arguments)]
    values = {
        "name": spec.name,
        "wakeful": " ".join(map(_quoted, words)),
        "catches": CATCHES,
        **{f"{what}_watcher": watcher for what, watcher in _WATCHERS.items()},
        "stop_seconds": spec.stop_seconds,
        "report_at": spec.report_at and f"{spec.report_at:%H:%M} {spec.zone}",
    }
    return {
        template.name.replace("wakeful", spec.name): Template(template.read_text()).substitute(
            values
        )
        for template in sorted((Path(__file__).parent / "systemd").iterdir(), key=str)
        if spec.report_at or "report" not in template.name
    }


def launchd(spec: ServiceSpec) -> dict[str, str]:
    import plistlib

    def agent(suffix: str, *words: str, **keys: object) -> tuple[str, str]:
        label = spec.name + suffix
        fixed = {"Label": label, "ProgramArguments": [*spec.command, *words, "--under", "launchd"]}
        notes = f"<!-- catches: {CATCHES} -->\n" if words[0] == "start" else ""
        notes += f"<!-- watched by: {_WATCHERS[words[0]]} -->\n"
        text = plistlib.dumps(fixed | keys).decode()
        return f"{label}.plist", text.replace("<dict>", f"{notes}<dict>", 1)

    watch = agent(
        "",
        "start",
        RunAtLoad=True,
        KeepAlive={"SuccessfulExit": False},
        ThrottleInterval=30,
        ExitTimeOut=spec.stop_seconds,
        StandardErrorPath=str(spec.home / "state" / "watch.err"),
    )
    agents = [watch, agent("-check", "check", StartInterval=_CHECK_EVERY)]
    if at := spec.host_report_at:
        daily = {"Hour": at.hour, "Minute": at.minute}
        agents.append(agent("-report", "report", "--send", StartCalendarInterval=daily))
    return dict(agents)


def crontab(spec: ServiceSpec) -> str:
    """Return the crontab lines for an agent that has no resident process."""
    wakeful = shlex.join(spec.command).replace("%", r"\%")
    # The check falls between two passes.
    lines = [("*/5 * * * *", "once"), ("2-59/15 * * * *", "check")]
    if at := spec.host_report_at:
        lines.append((f"{at.minute} {at.hour} * * *", "report --send"))
    return "".join(
        f"{when} {wakeful} {what} --under cron >/dev/null "
        f"# watched by: {_WATCHERS[what.split()[0]]} # {spec.name}\n"
        for when, what in lines
    )


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w%$/.=+-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
