"""The tools with which the agent answers for itself: its manual, its timeline and its settings."""

from dataclasses import dataclass

from wakeful import prompts
from wakeful.config import adjustable
from wakeful.config.settings import Settings
from wakeful.core.errors import BadInput
from wakeful.core.spelling import spell_time
from wakeful.core.text import tokens_in
from wakeful.core.when import When
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import state
from wakeful.store.tables.cards import ChangeSetting
from wakeful.system.threads import aside
from wakeful.thread.context import entries
from wakeful.thread.itself import manual, timeline
from wakeful.thread.tools.kit import WakeContext

_ROOM = 1500  # tokens of the manual for one call


@dataclass(frozen=True)
class Query:
    query: str = ""


@dataclass(frozen=True)
class Proposal:
    key: str
    value: str
    until: str = ""


async def read_manual(_: Ledger, context: WakeContext, args: Query) -> str:
    pages = prompts.render("itself.manual.pages", pages=", ".join(await aside(manual.guides)))
    here = f"{pages}\n\n{_this_home(context.settings)}"
    if not args.query.strip():
        return f"{manual.overview()}\n\n{here}"
    found = manual.page(args.query) or manual.search(args.query)[:5]
    room = min(_ROOM, entries.largest(context.settings) * 9 // 10) - tokens_in(here)
    shown = [str(each) for each in found]
    while len(shown) > 1 and tokens_in("\n\n".join(shown)) > room:
        shown.pop()
    return "\n\n".join([*(shown or [prompts.render("itself.manual.nothing")]), here])


def _this_home(settings: Settings) -> str:
    """The manual says what is possible. This says what has been set up, and names no address."""
    values = (f"{key}: {adjustable.in_words(settings, key)}" for key in adjustable.ADJUSTABLE)
    return prompts.render(
        "itself.manual.this_home",
        model=settings.model.name or settings.model.provider,
        sources=", ".join(f"{n} ({each.type})" for n, each in settings.sources.items()) or "none",
        channels=", ".join(f"{n} ({each.type})" for n, each in settings.channels.items()) or "none",
        roles=", ".join(settings.all_roles),
        search="on" if settings.search.enabled else "off",
        weather="on" if settings.weather.enabled else "off",
        settings="; ".join(values),
    )


def read_timeline(tx: Tx, context: WakeContext, args: Query) -> str:
    found = timeline.accounts(tx, context.settings, args.query)
    while len(found) > 1 and tokens_in("".join(found)) > entries.largest(context.settings) * 0.8:
        found.pop()
    if not found:
        return prompts.render("itself.timeline.nothing")
    return prompts.render("itself.timeline.found", accounts="\n\n".join(found))


def propose_setting(tx: Tx, context: WakeContext, args: Proposal) -> str:
    if not context.prompted:
        raise BadInput(prompts.render("itself.setting.not_asked_for"))
    change = adjustable.check(context.settings, args.key.strip(), args.value)
    if change.old == change.new and not state.setting_end(tx, change.key):
        return context.receipt(tx, f"Nothing to change. {change.title}: {change.old}.")
    shown = f"{change.title}\nNow: {change.old}\nAfterwards: {change.new}"
    zone = context.settings.zone
    until = When.of(args.until).end(tx.now, zone) if args.until.strip() else None
    if until:
        shown += f"\nUntil: {spell_time(until, tx.now, zone)}"
    elif change.key == "owner.timezone" or change.old == change.new:
        shown += "\nIt has no end, so it holds until you change it again."
    action = ChangeSetting(change.key, str(change.value), until.isoformat() if until else "")
    return context.offer(tx, action, "May I change this setting?", shown)
