"""read_inbox, which lists the events that did not wake the agent, within a token budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from wakeful import prompts
from wakeful.core.text import count, head, one_line, quote, tokens_in
from wakeful.core.times import show_brief_time
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, log
from wakeful.store.tables.events import Event
from wakeful.store.tables.log import Kind
from wakeful.thread.context import entries
from wakeful.thread.screening.question import READ
from wakeful.thread.tools.kit import WakeContext

_MOST = 500  # events in one reading
_LINE_TOKENS = 30  # at least, for each event
_GLIMPSE_TOKENS = 30
_HEADING_TOKENS = 40  # for each group


@dataclass(frozen=True)
class ReadInbox:
    limit: int = _MOST


def read(tx: Tx, context: WakeContext, args: ReadInbox) -> str:
    room = entries.largest(context.settings) * 9 // 10 - 60
    limit = max(1, min(args.limit, _MOST))
    found = events.unread(tx, limit)
    if context.prompted:  # A brief must cover what silent wakes have looked at, too.
        found += events.untold(tx, limit - len(found))
    groups = _grouped(found)
    if not groups:
        return _nothing_new(tx, context)
    groups = groups[: room // (_HEADING_TOKENS + _LINE_TOKENS)]
    total = count(sum(map(len, groups)), "event")
    lines = [prompts.render("thread_tools.inbox.heading", events=total)]
    # The smallest groups go first, so that the room they do not need is left to the large ones.
    for place, group in enumerate(sorted(groups, key=len)):
        lines.append(_read_group(tx, context, group, room // (len(groups) - place)))
        room -= tokens_in(lines[-1])
    if left := events.count(tx, "new", "unread"):
        lines.append(prompts.render("thread_tools.inbox.more", left=left))
    else:
        lines.append(prompts.render("thread_tools.inbox.no_more"))
    return "\n".join(lines)


def _grouped(unread: Sequence[Event]) -> list[list[Event]]:
    """Group by conversation, list or sender. What came closest to waking the agent is first."""
    groups: dict[tuple[str, str], list[Event]] = {}
    for event in sorted(unread, key=lambda each: -(each.score or 0)):
        groups.setdefault((event.source, _topic(event)), []).append(event)
    return list(groups.values())


def _topic(event: Event) -> str:
    signals = event.details.signals
    stream = "" if signals.kind == "mail" else event.details.stream
    return signals.topic or stream or event.sender


def _mark_read(tx: Tx, context: WakeContext, event: Event) -> int:
    """Log the event out of view, so that recall can open the whole of it. Return its entry."""
    entry = event.entry or log.append_unseen(
        tx, Kind(event.kind), entries.describe(event), context.wake
    )
    events.mark(tx, [event], state="read", entry=entry, answered=context.prompted)
    return entry


def _read_group(tx: Tx, context: WakeContext, group: Sequence[Event], room: int) -> str:
    numbers = [_mark_read(tx, context, event) for event in group]
    shown = min(len(group), max(1, (room - _HEADING_TOKENS) // _LINE_TOKENS))
    # About 14 tokens of each line go to the entry's number and time.
    share = min(max(_LINE_TOKENS, (room - _HEADING_TOKENS) // shown) - 14, 400)
    name = one_line(", ".join(filter(None, (group[0].source, _topic(group[0])))), 70)
    rest = f"; {len(group) - shown} more are not shown" if len(group) > shown else ""
    heading = f"{name} ({len(group)}{rest}):"
    lines = [heading]
    context.listed.append(heading)
    for number, event in zip(numbers[:shown], group, strict=False):
        when = show_brief_time(event.at, context.settings.zone)
        line = f"{when} {head(_summary(event), share)}"
        lines.append(f"#{number} {line}")
        context.listed.append(line)
    return quote("\n".join(lines))


def _summary(event: Event) -> str:
    sender = event.sender if event.sender != _topic(event) else ""
    if event.is_unverified:
        sender = f"(unverified sender) {sender}".strip()
    parts = (sender, event.title, event.body[:4000])
    if event.details.screened not in ("", READ):
        # Screening has read what it held, so a brief needs only to know what that was.
        parts = (sender, head(event.title or one_line(event.body, 400), _GLIMPSE_TOKENS), "")
    return one_line(" | ".join(filter(None, parts)), 4000)


def _nothing_new(tx: Tx, context: WakeContext) -> str:
    lines = []
    for event in events.inbox(tx, 5):
        number = f"#{event.entry} " if event.entry else ""
        when = show_brief_time(event.at, context.settings.zone)
        lines.append(f"{number}{when} {one_line(event.title or event.body, 100)}")
    if not lines:
        return prompts.render("thread_tools.inbox.empty")
    return prompts.render("thread_tools.inbox.empty_with_latest", events=quote("\n".join(lines)))
