"""The brief. Code gathers it from the ledger, so it costs nothing and needs no model."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.config.tables.sources import Calendar, Imap
from wakeful.core.source import AgendaEntry
from wakeful.core.spelling import spell_day
from wakeful.core.text import at_most, count, one_line, quote
from wakeful.core.times import day_start
from wakeful.followups import keeping
from wakeful.store.db.tx import Tx
from wakeful.store.queries import lately
from wakeful.store.tables import (
    agenda,
    events,
    follow_ups,
    mails,
    messages,
    people,
    schedules,
    sources,
    state,
)
from wakeful.store.tables.follow_ups import FollowUp, Kind

_DAY, _NEWS = timedelta(days=1), timedelta(days=7)
_ENTRIES, _PEOPLE, _FOLLOW_UPS, _FOR_A_MODEL = 15, 4, 8, 30
_CLOSEST = 5
# The owner knows what they sent yesterday, so a wait that was only inferred is shown after this.
_PATIENCE = timedelta(days=2)
_AHEAD = timedelta(days=14)  # What is due later than this does not yet wait for anybody.


def send(tx: Tx, settings: Settings) -> None:
    state.BRIEF_IS_DUE.clear(tx)
    buttons = keeping.drop_buttons(_shown(tx))
    messages.send(tx, "reminder", write(tx, settings), prompted=True, choices=buttons)


def write(tx: Tx, settings: Settings, *, whole: bool = False) -> str:
    """With `whole`, it has every open follow-up that a model might be asked about."""
    found = follow_ups.still_open(tx) if whole else _shown(tx)
    today = tx.now.astimezone(settings.zone).date()
    parts = [
        f"Your brief for {spell_day(today, today)}.",
        *_agenda(tx, settings),
        *_reminders(tx, settings),
        *owed_and_awaited(tx, settings, found, _FOR_A_MODEL if whole else _FOLLOW_UPS),
        *_answered(tx, settings),
        _held_back(tx),
        *_screened_out(tx),
        *_unreadable(tx, settings),
    ]
    return "\n\n".join(parts)


def _agenda(tx: Tx, settings: Settings) -> Iterator[str]:
    if not any(isinstance(each, Calendar) for each in settings.sources.values()):
        return
    end = day_start(tx.now, settings.zone, 1)
    entries = [each for each in agenda.coming(tx, settings.sources) if each.starts < end]
    entries = list({(each.title, each.starts): each for each in entries}.values())
    listed = ["\n".join(_entry(tx, settings, each)) for each in entries]
    if listed:
        yield "**Today**\n" + quote("\n".join(at_most(listed, _ENTRIES)))
    else:
        yield "I know of nothing more on your calendar today."


def _entry(tx: Tx, settings: Settings, entry: AgendaEntry) -> Iterator[str]:
    zone = settings.zone
    yield f"{hours(entry, settings)}: {named(entry)}"
    for headline in _news_of(tx, entry):
        yield f"- I wrote to you about news that may affect it: {headline}"
    for address in entry.people[:_PEOPLE]:
        if last := mails.last_exchange(tx, address):
            who = one_line(people.get(tx, address).name or address, 80)
            day = spell_day(
                last.at.astimezone(zone).date(), tx.now.astimezone(zone).date(), on=True
            )
            wrote = f"You last wrote to {who}" if last.sent else f"{who} last wrote to you"
            subject = f': "{one_line(last.subject, 80)}"' if last.subject else ""
            yield f"- {wrote} {day}{subject}"


def _news_of(tx: Tx, entry: AgendaEntry) -> list[str]:
    """A train that was cancelled by mail still stands in the calendar, and must not look fine."""
    told = {
        n
        for each in messages.since(tx, tx.now - _NEWS)
        if each.by_agent and each.state != "withheld"
        for n in each.about
    }
    headlines = [
        one_line(event.headline, 160)
        for event in filter(None, (events.get(tx, number) for number in sorted(told)))
        if any((each.kind, each.line) == ("entry", entry.line) for each in event.details.touches)
    ]
    return headlines[-2:]


def _reminders(tx: Tx, settings: Settings) -> Iterator[str]:
    end, lines = day_start(tx.now, settings.zone, 1), []
    for each in schedules.active(tx):
        if each.kind == "reminder" and each.prompted and each.due and each.due < end:
            due = each.due.astimezone(settings.zone)
            lines.append(f"{due.hour}:{due:%M}: {one_line(each.text, 120)}")
    if lines:
        yield "**Reminders to come today**\n" + quote("\n".join(at_most(lines, _FOLLOW_UPS)))


def hours(entry: AgendaEntry, settings: Settings) -> str:
    start, end = (each.astimezone(settings.zone) for each in (entry.starts, entry.ends))
    if entry.all_day:
        return "All day"
    if end - start >= _DAY:
        return f"{start:%A} {start.hour}:{start:%M} to {end:%A} {end.hour}:{end:%M}"
    return f"{start.hour}:{start:%M}" + (f" to {end.hour}:{end:%M}" if end > start else "")


def named(entry: AgendaEntry) -> str:
    return ", ".join(filter(None, (one_line(entry.title, 100), one_line(entry.place, 80))))


def _shown(tx: Tx) -> list[FollowUp]:
    def is_too_early(each: FollowUp) -> bool:
        if each.due and each.due > tx.now + _AHEAD:
            return each.at < tx.now - _DAY  # It is shown once when new, so that it can be dropped.
        is_open_ended = each.kind is Kind.WAITING and not each.is_asked_for and not each.due
        return is_open_ended and each.since > tx.now - _PATIENCE

    return [each for each in follow_ups.still_open(tx) if not is_too_early(each)]


def owed_and_awaited(
    tx: Tx, settings: Settings, found: Sequence[FollowUp], most: int
) -> Iterator[str]:
    for heading, is_awaited in (("Waiting for you", False), ("Waiting for others", True)):
        if group := [each for each in found if (each.kind is Kind.WAITING) == is_awaited]:
            shown = [keeping.with_name(tx, each) for each in group]
            yield f"**{heading}**\n{keeping.listing(shown, settings.zone, tx.now, most)}"


def _answered(tx: Tx, settings: Settings) -> Iterator[str]:
    closed = follow_ups.closed_since(tx, tx.now - _DAY)
    lines = [
        f"{keeping.with_name(tx, each).who}: {each.what}"
        for each in closed
        if each.answer and each.kind is Kind.WAITING
    ]
    if lines:
        yield "**Answered since yesterday**\n" + quote("\n".join(at_most(lines, _FOLLOW_UPS)))


def _held_back(tx: Tx) -> str:
    senders = events.held_back(tx, tx.now - _DAY)
    withheld = sum(bool(each.held_by) for each in messages.since(tx, tx.now - _DAY))
    mine = f" I also kept back {count(withheld, 'message')} of my own." if withheld else ""
    if not (total := sum(number for _, number in senders)):
        return f"Nothing that came in was held back since yesterday.{mine}"
    most = ", ".join(f"{one_line(name.partition(' <')[0], 40)} ({n})" for name, n in senders[:3])
    lead = f"Since yesterday I held back {count(total, 'item')}, which `wakeful inbox` lists.{mine}"
    return f"{lead} Most came from:\n{quote(most)}"


def _screened_out(tx: Tx) -> Iterator[str]:
    """Triage and screening disagreed about these, so the owner should be able to check them."""
    reasons = prompts.lookup("screening.reasons")
    held = lately.screened_out(tx, tx.now - _DAY)
    lines = [f"{e.headline} ({reasons[e.details.screened]})" for e in held]
    if lines:
        yield "These came closest to waking me:\n" + quote("\n".join(at_most(lines, _CLOSEST)))


def _unreadable(tx: Tx, settings: Settings) -> Iterator[str]:
    for name, source in settings.sources.items():
        if (
            isinstance(source, Calendar | Imap)
            and sources.get(tx, sources.source_id(name)).failures
        ):
            yield f'I cannot read "{name}" at present, so this may be out of date.'
