"""Writes the entries of the thread's log, and renders the visible ones as the model's view.

The view is a fixed charter and then a pure function of the entries. Text from outside is always
quoted.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from wakeful import prompts
from wakeful.config.memory import Memory
from wakeful.config.settings import Settings
from wakeful.core.model import (
    Assistant,
    Message,
    Picture,
    Reasoning,
    Request,
    ToolCall,
    ToolResult,
    User,
    tool_json,
)
from wakeful.core.text import clean, head, one_line, quote, tokens_in
from wakeful.core.times import show_brief_time
from wakeful.preferences import keeping
from wakeful.store.db.tx import Tx
from wakeful.store.tables import log, preferences
from wakeful.store.tables.events import Event
from wakeful.store.tables.log import Entry, Kind

_PREFERENCES_SHOWN = 40
_time_of_entry = lru_cache(1024)(show_brief_time)  # Each step renders the whole view again.


def largest(settings: Settings) -> int:
    """Return the most tokens that one entry may take in the view."""
    return min(settings.model.window // 7, 12_000)


def append(
    tx: Tx,
    kind: Kind,
    text: str,
    wake: int | None,
    most: int,
    data: dict[str, Any] | None = None,
    *,
    searchable: bool = True,
    at: datetime | None = None,
) -> int:
    """Log an entry. Text beyond `most` tokens is clipped in the view, and kept whole for recall."""
    shown = whole = clean(text)
    if tokens_in(whole) > most:
        shown = head(whole, most) + "\n" + prompts.render("entries.clipped")
    return log.append(tx, kind, shown, wake, data, whole=whole, searchable=searchable, at=at)


def append_turn(tx: Tx, turn: Assistant, wake: int, prefix: str) -> int:
    data: dict[str, Any] = {"calls": [vars(call) for call in turn.calls]}
    if turn.reasoning:
        data |= {"reasoning": vars(turn.reasoning), "prefix": prefix}
    # Calls are indexed for recall, except those to recall, since a search would then find itself.
    calls = [f"{call.name} {call.arguments}" for call in turn.calls if call.name != "recall"]
    whole = "\n".join(filter(None, (turn.text, *calls)))
    return log.append(tx, Kind.REPLY, turn.text, wake, data, whole=clean(whole))


def append_result(
    tx: Tx, call: ToolCall, text: str, wake: int, most: int, *, failed: bool = False
) -> int:
    data = {"call": call.id, "name": call.name, "failed": failed}
    # Whatever recall found is in the index already.
    searchable = call.name != "recall" and not failed
    return append(tx, Kind.RESULT, text, wake, most, data, searchable=searchable)


def numbers_of(events: Sequence[Event]) -> str:
    """List the events as the model knows them, as in "#12, #14"."""
    return ", ".join(f"#{event.entry}" for event in events)


def describe(event: Event) -> str:
    """Return the text of an event's entry."""
    if event.kind == "owner" and event.state == "withdrawn":
        return prompts.render("entries.owner_withdrew", text=event.body)
    if event.kind == "owner":
        return prompts.render("entries.owner", text=event.body)
    if event.kind == "heartbeat":
        return f"{event.title}\n{quote(event.body)}" if event.body else event.title
    if event.kind == "job":
        objective = prompts.render("entries.job_objective", objective=event.details.objective)
        report = f"{quote(objective)}\n{quote(event.body)}"
        return prompts.render("entries.job", title=event.title, report=report)
    # Our own notes come first, so that they are kept when a long entry is clipped.
    notes = []
    if event.is_unverified:
        notes.append(prompts.render("entries.event.unverified"))
    if number := event.details.page_watch:
        notes.append(prompts.render("entries.event.page_watch", number=number))
    if event.details.masked:
        notes.append(prompts.render("entries.event.masked"))
    return "\n".join([*notes, as_event(_with_headers(event))])


def as_event(text: str) -> str:
    return prompts.render("entries.event.whole", text=quote(text))


def _with_headers(event: Event) -> str:
    details = event.details
    headers = {
        "source": event.source,
        "stream": details.stream,
        "sender": event.sender,
        "me": details.me,
        "title": event.title,
        "extras": json.dumps(details.extras, ensure_ascii=False) if details.extras else None,
    }
    labels = prompts.lookup("entries.event.headers")
    lines = [f"{labels[key]}: {one_line(value, 500)}" for key, value in headers.items() if value]
    lines.append(event.body.strip())
    for remark in details.context[-6:]:
        sender, text = one_line(remark.sender, 80), one_line(remark.body, 300)
        lines.append(prompts.render("entries.event.earlier", sender=sender, text=text))
    return "\n".join(filter(None, lines))


def show_memory(tx: Tx, wake: int, memory: Memory, settings: Settings) -> None:
    """Log each line of MEMORY.md and each preference that is out of view, so no fold loses one."""
    wanted = _memory_lines(memory, settings.thread.memory_size) + _preference_lines(tx, settings)
    copies = log.visible(tx, Kind.MEMORY)
    shown = {line for entry in copies for line in entry.data["lines"]}
    if not shown.issubset(wanted):
        # A line has been removed from the file, so the entries that show it must go.
        log.hide(tx, copies, Kind.DROP, "", wake)
        shown = set()
    if missing := [line for line in wanted if line not in shown]:
        text = _memory_text(missing)
        log.append(tx, Kind.MEMORY, text, wake, {"lines": missing}, searchable=False)


def _memory_lines(memory: Memory, cap: int) -> list[str]:
    """Return every Rule and the newest Notes that fit the cap, each after a tag for its kind."""
    room = cap - sum(map(len, memory.rules))
    notes: list[str] = []
    for note in reversed([line for line in memory.lines if not line.is_rule]):
        room -= len(note.text)
        if room < 0:
            break
        tag = "told" if note.origin else "note"
        notes.insert(0, f"{tag} {note.with_origin}")
    return [*(f"rule {rule}" for rule in memory.rules), *notes]


def _preference_lines(tx: Tx, settings: Settings) -> list[str]:
    newest = preferences.active(tx)[-_PREFERENCES_SHOWN:]
    return [f"pref {keeping.describe(each, settings.zone)}" for each in newest]


def _memory_text(lines: Sequence[str]) -> str:
    # Notes are quoted, because only Rules speak for the owner.
    sections = (
        ("rule ", "- ", prompts.render("entries.memory.rules")),
        ("note ", "> ", prompts.render("entries.memory.notes")),
        ("told ", "> ", prompts.render("entries.memory.hearsay")),
        ("pref ", "> ", prompts.render("entries.memory.preferences")),
    )
    parts = [prompts.render("entries.memory.title")]
    for tag, bullet, heading in sections:
        if tagged := [bullet + line.removeprefix(tag) for line in lines if line.startswith(tag)]:
            parts += [heading, *tagged]
    return "\n".join(parts)


def charter(settings: Settings, soul: str) -> str:
    """Return the system prompt. It must not vary between wakes, or providers could not cache it."""
    names = owner_names(settings)
    soul = head(clean(soul).strip(), settings.model.window // 8)
    return prompts.render("charter.system", owner=f" ({names})" if names else "", soul=soul).strip()


def owner_names(settings: Settings) -> str:
    return one_line(", ".join(filter(None, (settings.owner.name, *settings.owner.handles))), 300)


class Prefix:
    """A running hash of a request.

    A provider accepts its signed thinking back only if everything before it is unchanged. Each turn
    is logged with the hash of its request, so that render can tell whether that is so.
    """

    def __init__(self, frame: Request, seed: str) -> None:
        tools = ", ".join(map(tool_json, frame.tools))
        start = f"[{json.dumps(seed)}, {json.dumps(frame.system)}, [{tools}]]"
        self._hash = hashlib.sha256(start.encode())

    def add(self, message: Message) -> None:
        self._hash.update(repr(message).encode())

    def __str__(self) -> str:
        return self._hash.hexdigest()[:24]


def render(
    entries: Sequence[Entry],
    zone: ZoneInfo,
    prefix: Prefix,
    pictures: Mapping[str, tuple[Picture, ...]] | None = None,
) -> tuple[Message, ...]:
    """Turn entries into messages, and add each message to the prefix.

    All the entries between two turns of the model's become one user message.
    """
    messages: list[Message] = []
    lines: list[str] = []

    def add(message: Message) -> None:
        messages.append(message)
        prefix.add(message)

    def flush() -> None:
        if lines:
            add(User("\n\n".join(lines)))
            lines.clear()

    for entry in entries:
        if entry.kind is Kind.REPLY:
            flush()
            if not messages or isinstance(messages[-1], Assistant):
                add(User(prompts.render("entries.gap")))
            turn = _turn(entry)
            add(turn if entry.data.get("prefix") == str(prefix) else turn.after_an_edit())
        elif entry.kind is Kind.RESULT:
            data = entry.data
            text, shown = _numbered(entry, zone), (pictures or {}).get(data["call"], ())
            add(ToolResult(data["call"], data["name"], text, data["failed"], shown))
        else:
            lines.append(_numbered(entry, zone))
    flush()
    return tuple(messages)


def _numbered(entry: Entry, zone: ZoneInfo) -> str:
    if entry.kind is Kind.BRIEFING:  # A briefing states the time itself.
        return f"#{entry.id} {entry.text}"
    return f"#{entry.id} [{_time_of_entry(entry.at, zone)}] {entry.text}"


def _turn(entry: Entry) -> Assistant:
    thinking = entry.data.get("reasoning")
    return Assistant(entry.text, calls_of(entry), Reasoning(**thinking) if thinking else None)


def calls_of(entry: Entry) -> tuple[ToolCall, ...]:
    return tuple(ToolCall(**call) for call in entry.data.get("calls", ()))


def groups(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Group each turn with the results of its calls. Providers refuse one without the other."""
    grouped: list[list[Entry]] = []
    for entry in entries:
        if entry.kind is Kind.RESULT:
            grouped[-1].append(entry)
        else:
            grouped.append([entry])
    return grouped


def tokens(entries: Sequence[Entry]) -> int:
    return sum(entry.tokens for entry in entries)
