"""Keeps the ledger's copy of each calendar's coming entries, and notices new clashes among them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from wakeful.config.settings import Settings
from wakeful.core import masking
from wakeful.core.event import Incoming, Signals
from wakeful.core.source import AgendaEntry, Planner, Source
from wakeful.core.text import at_most, digest, one_line
from wakeful.inbox import accept, mail
from wakeful.inbox.agenda import touching
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.queries import lately
from wakeful.store.tables import agenda, events, state

Clash = tuple[AgendaEntry, AgendaEntry]

_LISTED = 5  # clashes in one event
_LOOKED_BACK, _LOOKED_AT = timedelta(hours=6), 50  # of the waiting events, when the agenda changes
_PATIENCE = timedelta(minutes=2)
# A longer entry, such as a stay or a conference, is the setting of others and no rival to them.
_BACKDROP = timedelta(hours=12)


async def refresh(ledger: Ledger, settings: Settings, name: str, source: Source) -> None:
    """Store what the last poll saw. It asks nothing more of the calendar's server."""
    if not isinstance(source, Planner):
        return
    entries = source.coming(mail.owner_addresses(settings))
    if entries is None:
        return
    entries = list(map(_masked, entries))

    def is_known(tx: Tx) -> bool:
        return state.AGENDA_READ.of(name).get(tx) and agenda.of_calendar(tx, name) == entries

    if not await ledger.read(is_known):
        await ledger.write(_store, name, entries, settings)


def _masked(entry: AgendaEntry) -> AgendaEntry:
    secrets = masking.secrets_of(Incoming(title=entry.title, body=f"{entry.line}\n{entry.notes}"))
    if not secrets:
        return entry
    texts = {key: getattr(entry, key) for key in ("title", "place", "line", "notes")}
    hidden = {key: secrets.hide(text) for key, text in texts.items()}
    return replace(entry, **hidden)  # type: ignore[arg-type]


def _store(tx: Tx, name: str, entries: Sequence[AgendaEntry], settings: Settings) -> None:
    before = agenda.coming(tx, settings.sources)
    agenda.replace(tx, name, entries, settings.sources)
    after = agenda.coming(tx, settings.sources)
    # The clashes that a calendar has when it is first read are no news.
    if state.AGENDA_READ.of(name).get(tx):
        _notice_clashes(tx, name, before, after, settings)
    state.AGENDA_READ.of(name).put(tx, True)
    if fresh := {each.line for each in after} - {each.line for each in before}:
        _look_again(tx, fresh, settings)


def clashes(entries: Sequence[AgendaEntry]) -> Iterator[Clash]:
    """The pairs that overlap, of entries that are in order of their start."""
    busy = [e for e in entries if e.is_busy and timedelta() < e.ends - e.starts <= _BACKDROP]
    for place, first in enumerate(busy):
        for second in busy[place + 1 :]:
            if second.starts >= first.ends:
                break
            # One meeting may stand in two calendars.
            is_twin = (first.title, first.starts) == (second.title, second.starts)
            if first.uid != second.uid and not is_twin:
                yield first, second


def _notice_clashes(
    tx: Tx,
    name: str,
    before: Sequence[AgendaEntry],
    after: Sequence[AgendaEntry],
    settings: Settings,
) -> None:
    # Pairs are known by their series, so two weekly meetings that overlap are noticed only once.
    def pair(clash: Clash) -> str:
        return digest(" ".join(sorted(each.uid for each in clash)))[:24]

    known, new = set(map(pair, clashes(before))), dict[str, Clash]()
    for clash in clashes(after):
        if pair(clash) not in known:
            new.setdefault(pair(clash), clash)
    if not new:
        return
    first, second = next(iter(new.values()))
    listed = [f"{one.line}\noverlaps {other.line}" for one, other in new.values()]
    event = Incoming(
        id=f"clash/{next(iter(new))}",
        title=f"Clash: {one_line(first.title, 80)} and {one_line(second.title, 80)}",
        body="\n\n".join(at_most(listed, _LISTED)),
        signals=Signals(kind="calendar", status="clash", starts=second.starts.isoformat()),
    )
    accept.accept(tx, [event], name, settings)


def _look_again(tx: Tx, lines: set[str], settings: Settings) -> None:
    """A notice may have come just before the entry that it bears on was read."""
    known = [plan for plan in touching.plans(tx, settings) if plan.touch.line in lines]
    for event in lately.left_waiting(tx, tx.now - _LOOKED_BACK, _LOOKED_AT):
        if event.details.plain:
            continue
        event = touching.with_touches(tx, known, accept.as_it_came(event), event, doubted=False)
        if touching.needs_asking(event):
            touching.count(tx, event)
            events.set_details(tx, event.id, replace(event.details, screened=""))
            tx.update("events", event.id, state="doubted", not_before=tx.now + _PATIENCE)
