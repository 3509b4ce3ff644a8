"""The briefing that ends a request. It states the facts that change, and gives no orders.

The wording is in prompts/briefing.toml. This file chooses which of it applies.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.core.preference import Kind
from wakeful.core.provenance import Voice
from wakeful.core.text import one_line, quote
from wakeful.core.times import show_duration, show_time
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, jobs, messages, preferences, state, wakes
from wakeful.store.tables import lanes as stored
from wakeful.store.tables.events import Event
from wakeful.store.tables.log import Entry
from wakeful.thread.calendar import facts as calendar_facts
from wakeful.thread.context import event_facts
from wakeful.thread.context.entries import numbers_of
from wakeful.thread.speaking import lanes, origins, topics
from wakeful.thread.speaking.answers import next_in_line

_JOBS_NAMED = 6
_EVENTS_DESCRIBED = 12
_TOPICS_NAMED = 12
_REACTIONS_SHOWN = 4
_REACTIONS_SINCE = timedelta(days=14)


def time_asleep(tx: Tx) -> timedelta | None:
    """Return the time between the last wake and this one, or None if this is the first."""
    this, last = wakes.current(tx), wakes.last_ended(tx)
    return this.started - last.ended if this and last and last.ended else None


def summary(tx: Tx, settings: Settings, used: int) -> str:
    """Return the line that begins every briefing."""
    slept = time_asleep(tx)
    never_slept = prompts.render("briefing.facts.never_slept")
    return prompts.render(
        "briefing.facts.summary",
        time=show_time(tx.now, settings.zone),
        slept=never_slept if slept is None else show_duration(slept),
        used=used,
        window=settings.model.window,
        jobs=_open_jobs(tx),
        unread=events.count(tx, "new", "unread"),
        urgent=events.count(tx, "pending", kind="outside"),
    )


def _open_jobs(tx: Tx) -> str:
    named = [f"{job.id} ({job.state})" for job in jobs.unfinished(tx, _JOBS_NAMED)]
    text = ", ".join(named) or "none"
    more = jobs.count_unfinished(tx) - len(named)
    return f"{text} and {more} more" if more else text


def opening_facts(tx: Tx, settings: Settings, owed: Sequence[Event]) -> list[str]:
    """Return the lines that only the first briefing of a wake has."""
    lines = []
    if any(event.is_waiting for event in owed) and (untold := events.count_untold(tx)):
        lines.append(prompts.render("briefing.facts.untold", count=untold))
    lines += _quiet_times(tx, settings)
    if state.is_paused(tx):
        lines.append(prompts.render("briefing.facts.paused"))
    last = wakes.last_ended(tx)
    if last and last.handoff:
        lines.append(prompts.render("briefing.facts.handoff", handoff=one_line(last.handoff, 600)))
    if not any(event.prompted for event in owed):
        lines += _reactions(tx)
    if events.provenance_of(owed).voice is not Voice.OUTSIDE:
        lines += _topics(tx, settings)
    return lines


def _topics(tx: Tx, settings: Settings) -> Iterator[str]:
    """The names that the model may give as a lane. Those with a level of their own come first."""
    levels = {lane: lanes.level(tx, settings, lane) for lane in topics.known(tx, settings)}
    if named := sorted(levels, key=lambda lane: levels[lane] == "ask")[:_TOPICS_NAMED]:
        listed = ", ".join(f"{lane} ({levels[lane]})" for lane in named)
        yield prompts.render("briefing.facts.topics", listed=listed)


def _quiet_times(tx: Tx, settings: Settings) -> Iterator[str]:
    hours, zone = settings.owner.quiet_hours, settings.zone
    if hours and (until := hours.until(tx.now, zone)):
        yield prompts.render("briefing.facts.quiet_hours", until=show_time(until, zone))
    for each in preferences.active(tx):
        if each.kind is Kind.QUIET and each.until:
            ends = show_time(each.until, zone)
            yield prompts.render("briefing.facts.quiet_period", id=each.id, until=ends)


def _reactions(tx: Tx) -> Iterator[str]:
    """Quote what the owner has lately reacted to, and what they said of it."""
    for each in stored.latest_reactions(tx, tx.now - _REACTIONS_SINCE, _REACTIONS_SHOWN):
        if each.message and (told := messages.get(tx, each.message)):
            shown = quote(f"{one_line(told.own_words, 100)}\n{each.words}")
            yield prompts.render(f"briefing.reactions.{each.kind}", shown=shown)
        elif each.job and (job := jobs.find(tx, each.job)):
            shown = quote(f"{one_line(job.contract.objective, 100)}\n{each.words}")
            yield prompts.render("briefing.reactions.rejected", job=job.id, shown=shown)


def situation(tx: Tx, settings: Settings, owed: Sequence[Event], *, nudged: bool) -> list[str]:
    """Return what is known of the events not yet passed on, and then who is waiting for what."""
    causes = origins.causes(tx, owed)
    untold = [event for event in causes if not event.answered]
    lines = [
        line for event in untold[:_EVENTS_DESCRIBED] for line in event_facts.of(tx, settings, event)
    ]
    if rest := untold[_EVENTS_DESCRIBED:]:
        lines.append(prompts.render("briefing.facts.more_events", entries=numbers_of(rest)))
    lines += calendar_facts.lines(tx, settings, owed)
    ended = [event for event in owed if event.kind == "job" and not event.answered]
    if ended and all(map(_was_rejected, ended)):
        lines.append(prompts.render("briefing.facts.job_rejected"))
    if waiting := next_in_line(owed):
        key = "no_answer_yet" if nudged else waiting[0].kind
        return [*lines, prompts.render(f"briefing.waiting.{key}")]
    if not untold and not any(event.prompted or event.details.asked for event in owed):
        level = lanes.level(tx, settings, lanes.of_work(tx, settings, owed, causes))
        if level != "ask":
            lines.append(prompts.render("briefing.facts.lane", level=level))
    for message in lanes.sent_in_this_wake(tx)[-1:]:
        lines.append(prompts.render(f"briefing.unprompted.{'held' if message.held_by else 'sent'}"))
    return [*lines, prompts.render("briefing.unprompted.nobody")]


def _was_rejected(event: Event) -> bool:
    return event.details.ending is not None and event.details.ending.reason == "rejected"


def last_word() -> str:
    return prompts.render("briefing.unprompted.last_word")


def fold_request(span: Sequence[Entry], *, forced: bool, too_long: bool = False) -> str:
    """`too_long` means that the provider refused the view, so this step shows only part of it."""
    key = "too_long" if too_long else "forced" if forced else "advised"
    return prompts.render(f"briefing.fold.{key}", first=span[0].id, last=span[-1].id)
