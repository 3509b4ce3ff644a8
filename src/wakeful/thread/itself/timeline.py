"""Says in plain words why the agent spoke or stayed silent, from the causes that the ledger holds.

Every sentence is chosen by a typed field. What others wrote, and what the model wrote, is quoted.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from wakeful import prompts
from wakeful.config.settings import Settings
from wakeful.core.cause import Cause
from wakeful.core.preference import Fit
from wakeful.core.text import one_line, quote, terms
from wakeful.core.times import show_brief_time
from wakeful.store.db.tx import Tx
from wakeful.store.queries import timeline
from wakeful.store.tables import events, messages, state
from wakeful.store.tables.events import Event
from wakeful.store.tables.messages import Message
from wakeful.thread.screening.question import READ

_EVENTS, _MESSAGES = 6, 4  # in one answer
_PROMPT = timedelta(minutes=1)  # A message that took longer than this to arrive was delayed.


def accounts(tx: Tx, settings: Settings, query: str) -> list[str]:
    """One paragraph for each event or message that fits the words, or for the latest."""
    words = [word for word in dict.fromkeys(terms(query)) if len(word) > 2 or not word.isascii()]
    found = timeline.events_with(tx, words[:20], _EVENTS)
    covered = {event.details.told for event in found} if words else set()
    said = [m for m in timeline.messages_with(tx, words[:20], _MESSAGES) if m.id not in covered]
    # The two kinds alternate, so that a shortened list keeps the best of each. With no words, the
    # question is most likely about the last message.
    first = 0.0 if words else 1.0
    ranked = [(n + first, _of_event(tx, settings, each)) for n, each in enumerate(found)]
    ranked += [(n + 0.5, _of_message(tx, settings, each)) for n, each in enumerate(said)]
    return ["\n".join(lines) for _, lines in sorted(ranked, key=lambda pair: pair[0])]


def _say(key: str, **values: object) -> str:
    group, _, name = key.rpartition(".")
    sentences = prompts.lookup("itself.timeline")
    return str((sentences[group] if group else sentences)[name]).format(**values)


def _quoted(text: str) -> str:
    return quote(one_line(text, 300))


def _of_event(tx: Tx, settings: Settings, event: Event) -> Iterator[str]:
    when = show_brief_time(event.at, settings.zone)
    yield _say("arrived", when=when, headline=quote(event.headline))
    # A reason may repeat a sender's words, so it is quoted too.
    yield _say(f"verdict.{event.verdict}", reason=_quoted(event.reason))
    yield from fate(tx, settings, event)


def fate(tx: Tx, settings: Settings, event: Event) -> Iterator[str]:
    """The preferences that bore on an event, and what became of it after triage."""

    def when(time: datetime) -> str:
        return show_brief_time(time, settings.zone)

    yield from _preferences(event)
    if told := messages.get(tx, event.details.told or 0):
        yield _say("wrote", when=when(told.at), text=_quoted(told.own_words))
        yield delivery(settings, told)
    elif event.state == "done" and event.details.screened not in ("", READ):
        yield _say("event.screened")
    elif event.answered:
        yield _say("event.listed" if event.state == "read" else "event.covered")
    elif event.state == "pending" and state.is_paused(tx):
        yield _say("event.paused")
    elif event.state == "pending" and event.not_before > tx.now + _PROMPT:
        yield _say("event.put_off", when=when(event.not_before))
    elif event.state in ("pending", "owed") and (hold := state.HOLD.get(tx)):
        yield _say("event.no_model", why=_quoted(hold.why))
    elif event.state == "read" and event.details.screened not in ("", READ):
        yield _say("event.screened")
    elif event.state == "done":
        yield from _silence(tx, event)
    else:
        yield _say(f"event.{event.state}")


def _preferences(event: Event) -> Iterator[str]:
    for each in event.details.preferences:
        if each.state is not Fit.GUESS:
            # The topic of a dislike is a stranger's subject line, so every topic is quoted.
            key = f"preference.{each.kind if each.state is Fit.ABOUT else each.state}"
            yield _say(key, id=each.id, kind=each.kind, topic=_quoted(each.topic))


def _silence(tx: Tx, event: Event) -> Iterator[str]:
    if timeline.was_cut_short(tx, event):
        yield _say("event.cut_short")
        return
    yield _say("event.silent")
    if (note := timeline.closing_note(tx, event)) and note.text.strip():
        yield _say("event.note", note=_quoted(note.text))


def _of_message(tx: Tx, settings: Settings, message: Message) -> Iterator[str]:
    when = show_brief_time(message.at, settings.zone)
    yield _say("message", when=when, text=_quoted(message.own_words))
    if not message.by_agent:
        yield _say(f"kind.{message.kind}")
    else:
        about = [event for number in message.about if (event := events.get(tx, number))]
        yield from map(_cause, (about or timeline.causes_of(tx, message))[:3])
    yield delivery(settings, message)


def _cause(event: Event) -> str:
    if event.cause is Cause.OUTSIDE:
        verdict = _say(f"verdict.{event.verdict}", reason=_quoted(event.reason))
        return _say("cause.outside", about=_quoted(event.headline), verdict=verdict)
    if event.provenance.plan:
        return _say("cause.calendar_rule", about=_quoted(" ".join(event.provenance.entries)))
    return _say(f"cause.{event.cause}", about=_quoted(event.details.objective or event.body))


def delivery(settings: Settings, message: Message) -> str:
    if message.state == "withheld":
        key = message.held_for or message.held_by or "marker"
        most = settings.thread.unprompted_messages
        return _say(f"held.{key}", lane=_quoted(message.lane), most=most)
    if not message.delivered:
        return _say(f"delivery.{message.state}")
    quiet = settings.owner.quiet_hours
    was_quiet = quiet and quiet.until(message.at, settings.zone)
    when = show_brief_time(message.delivered, settings.zone)
    if message.delivered - message.at > _PROMPT:
        return _say("delivery.after_quiet_hours" if was_quiet else "delivery.late", when=when)
    if message.night_alert == messages.EARLY_PLAN:
        return _say("delivery.early_plan")
    if message.night_alert:
        return _say("delivery.night_alert", id=message.night_alert)
    if was_quiet and (message.urgent or message.prompted):
        return _say("delivery.urgent" if message.urgent else "delivery.asked_for")
    return _say("delivery.at_once")
