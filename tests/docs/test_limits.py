"""docs/reference/limits.md gives each figure with the name of its constant, in a comment."""

import re
from datetime import timedelta

import pytest

from tests.docs import manual

STATED = re.findall(
    r"(\d(?:[\d,]*\d)?)(?: (\w+))?<!-- ([\w.]+) -->", manual.text("docs/reference/limits.md")
)
UNITS = {"KB": 2**10, "MB": 2**20, "GB": 2**30, "minutes": 60, "hours": 3600, "day": 86400}
_A_CAP = re.compile(r"_?(MOST|LARGEST|LONGEST|DEEPEST)(_\w+)?")
# How much is shown, batched or remembered, and guards that no sound input comes near.
UNLISTED = """
arena.reporting.html._LONGEST arena.stories.variations._DEEPEST cli.job._MOST_OFFERED
cli.support.terminal._MOST_MISSED core.masking.MOST_PASSWORDS core.masking.codes.MOST_JUDGED
core.masking.keys.MOST_JUDGED core.masking.keys._LONGEST_KEY core.masking.links.MOST_JUDGED
core.retry._LONGEST core.times._LONGEST importers.timing._MOST_RUNS
importers.timing._MOST_COUNTED inbox.triage.chat.lines.LONGEST
inbox.triage.classifier._MOST_LINKS_IN_A_NOTICE inbox.triage.corrections.MOST_WEIGHTS
inbox.triage.text.requests.LONGEST
inbox.triage.text.requests.MOST_SENTENCES inbox.watches.cycle._MOST_CAUGHT
models.discover._LARGEST_WINDOW models.discover._MOST_LISTED outbox.escalations._MOST_NAMED
owner.health.report._MOST_LISTED owner.pages.cards._MOST
owner.pages.chat._MOST_UNREAD
sources.calendar.recurrence._MOST_ZONE_RULES sources.feeds.github_notifications._MOST_DETAILS
sources.feeds.github_notifications._MOST_PAGES sources.feeds.rss._LONGEST_ENTITY
sources.hooks.payloads._MOST_ERRORS sources.mail.mime._LONGEST_HEADER store.db.commits._MOST
store.queries.browsing.LONGEST
supervision.audit.tree._LARGEST
supervision.audit.tree._MOST_LINKS supervision.drift._MOST_DAYS supervision.logs._LONGEST
system.html.cascade._DEEPEST system.html.visibility._MOST_VARIABLES system.http.LARGEST
system.processes.LARGEST
thread.privacy.blind._MOST_TOKENS thread.privacy.sendable._LONGEST
thread.calendar.plans._MOST
tools.accounts.letters._MOST_REFERENCES tools.browser.hold._MOST_VALUES
tools.browser.resident._LARGEST tools.documents.extract._LARGEST_PNG
tools.documents.extract._MOST_REPEATS tools.documents.finding._MOST_IN_A_FILE
tools.documents.reading._MOST_OUTPUT tools.mcp.link._MOST_PAGES tools.mcp.names._LONGEST
tools.shell.command._MOST_OUTPUT tools.shell.proxy._MOST_OPEN tools.web.gated_http._MOST_ADDRESSES
"""


def caps():
    source = manual.ROOT / "src/wakeful"
    for path in source.rglob("*.py"):
        module = ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
        assigned = re.findall(r"^([\w, ]+)(?::[^=\n]+)? = ", path.read_text("utf-8"), re.MULTILINE)
        names = (name for each in assigned for name in each.split(", "))
        yield from (f"{module}.{name}" for name in names if _A_CAP.fullmatch(name))


@pytest.mark.parametrize(("number", "unit", "name"), STATED, ids=[name for *_, name in STATED])
def test_a_limit_is_as_stated(number, unit, name):
    real = manual.code(name)
    real = real.total_seconds() if isinstance(real, timedelta) else real
    assert int(number.replace(",", "")) * UNITS.get(unit, 1) == real


def test_no_figure_goes_unchecked():
    cells = " ".join(" ".join(row) for row in manual.rows_under("docs/reference/limits.md", "What"))
    assert len(re.findall(r"\b\d[\d,]*", cells)) == len(STATED)


def test_a_new_cap_is_listed_or_left_out_on_purpose():
    assert set(caps()) - {name for *_, name in STATED} == set(UNLISTED.split())
