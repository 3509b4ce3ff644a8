"""The screening question: what the thread knows of its owner, in short, and then what has come."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from wakeful import prompts
from wakeful.config import thrift
from wakeful.config.memory import Memory, checklist
from wakeful.config.settings import Settings
from wakeful.core.model import Question
from wakeful.core.text import head, one_line, quote, tokens_in
from wakeful.core.times import show_brief_time, show_time
from wakeful.followups import keeping as follow_up_keeping
from wakeful.loop.budget import Account
from wakeful.loop.meter import Meter, Models
from wakeful.preferences import keeping
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import agenda, follow_ups, jobs, log, messages, preferences, schedules
from wakeful.store.tables.events import Event
from wakeful.thread import intake
from wakeful.thread.context import entries

READ = "read"  # The answer that wakes the thread.
WAITS = "waits"  # It is stored for an item of a group, which one word may not describe.
_ITEM_TOKENS = 1000  # of an item that triage let wait
_GROUP, _GROUP_TOKENS = 15, 6000  # So many such items share one question.
_SURE = 0.9  # If the model gives probabilities, it holds an event only with this much.
_ACCOUNT = Account("screening", "screening", optional=True)
# What is known in these sections changes seldom, so they go first, where a provider can cache them.
_STEADY = ("soul", "rules", "notes", "preferences", "summaries")
_KNOWN_TOKENS = 12_000  # If what is known takes more, the thread itself is no dearer to ask.
_PATIENCE = timedelta(seconds=30)
_APPOINTMENTS, _TOLD = 20, 8


@dataclass(frozen=True)
class Files:
    memory: Memory
    soul: str
    checklist: Sequence[str]


async def ask(
    ledger: Ledger, settings: Settings, models: Models, arrived: Sequence[Event]
) -> str | None:
    """Return READ or what the events mostly are. It is None if the question cannot be put."""
    files = Files(
        await intake.read_memory(ledger, settings),
        await intake.read_file(ledger, ledger.home.soul),
        checklist(await intake.read_file(ledger, ledger.home.checklist)),
    )
    asked: Question | None = await ledger.read(_about, settings, files, arrived)
    if not asked:
        return None
    meter = Meter(ledger, settings, models(thrift.for_screening(settings.model)))
    decision = await meter.choose(asked, _ACCOUNT)
    odds = decision.probabilities
    return READ if odds and 1 - odds[READ] < _SURE else decision.option


def first_group(unread: Sequence[Event]) -> list[Event]:
    """As many of the items that triage let wait as fit in one question."""
    group, room = [], _GROUP_TOKENS
    for event in unread[:_GROUP]:
        room -= min(tokens_in(event.body), _ITEM_TOKENS)
        if room >= 0:
            group.append(event)
    return group


def is_muted(event: Event) -> bool:
    """Whether a rule or a preference of the owner's has let it wait."""
    details = event.details
    is_covered = details.by_rule or any(each.holds for each in details.preferences)
    return event.verdict == "later" and is_covered


def _about(tx: Tx, settings: Settings, files: Files, arrived: Sequence[Event]) -> Question | None:
    """Return None if what the owner has said cannot all be shown."""
    known = {
        name: f"{prompts.lookup('screening.sections')[name]}\n{text}\n\n"
        for name, lines in _known(tx, settings, files).items()
        if (text := "\n".join(filter(None, lines)))
    }
    if sum(map(tokens_in, known.values())) > _KNOWN_TOKENS:
        return None
    options = prompts.lookup("screening.options")
    listed = "\n".join(f"{word}: {meaning}" for word, meaning in options.items())
    owner = entries.owner_names(settings) or prompts.render("screening.unnamed")
    steady = "".join(known.pop(name, "") for name in _STEADY)
    steady = prompts.render("screening.owner", owner=owner) + steady
    background = steady + "".join(known.values())
    news = prompts.render(
        "screening.arrived",
        time=show_time(tx.now, settings.zone),
        arrived="\n\n".join(map(_shown, arrived)),
    )
    return Question(
        prompts.render("screening.instructions", options=listed),
        background + news,
        tuple(options),
        steady=(len(steady), len(background)),
        timeout=_PATIENCE,
    )


def _known(tx: Tx, settings: Settings, files: Files) -> dict[str, Iterable[str]]:
    zone, now, memory = settings.zone, tx.now, files.memory
    told = messages.since(tx, now - timedelta(days=2))[-_TOLD:]
    said = log.visible(tx, log.Kind.OWNER)
    checks = (each for each in schedules.active(tx) if each.kind != "subscription")
    quoted = {
        "notes": (line.with_origin for line in memory.lines if not line.is_rule),
        "preferences": (keeping.describe(each, zone) for each in preferences.active(tx)),
        "agenda": (each.line for each in agenda.coming(tx, settings.sources)[:_APPOINTMENTS]),
        "open": (
            *(follow_up_keeping.summary(each, zone, now) for each in follow_ups.still_open(tx)),
            *(each.describe(zone, now) for each in checks),
            *(one_line(job.contract.objective) for job in jobs.unfinished(tx, _TOLD)),
        ),
        "told": (f"[{show_brief_time(m.at, zone)}] {one_line(m.own_words, 300)}" for m in told),
    }
    return {
        "soul": [files.soul.strip()],
        "rules": (f"- {rule}" for rule in (*memory.whole_rules, *files.checklist)),
        "summaries": (entry.text for entry in log.visible(tx, log.Kind.FOLD)),
        "said": (f"[{show_brief_time(e.at, zone)}] {e.text}" for e in said),
        **{name: map(quote, lines) for name, lines in quoted.items()},
    }


def _shown(event: Event) -> str:
    details = event.details
    if event.verdict == "later":
        event = replace(event, body=head(event.body, _ITEM_TOKENS))
    facts = {
        "correspondent": details.known and details.known.is_correspondent,
        "bulk": details.signals.bulk,
        "copied": details.me.lower() in details.signals.cc,
        "muted": is_muted(event),
    }
    said = (prompts.lookup("screening.facts")[name] for name, holds in facts.items() if holds)
    return "\n".join([entries.describe(event), *said])
