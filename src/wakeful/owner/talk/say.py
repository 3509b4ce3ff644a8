"""Takes in what the owner says: a message for the agent, or a slash command."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from wakeful.config.settings import Settings
from wakeful.core import pasted
from wakeful.core.cause import Cause, Details
from wakeful.core.errors import BadInput, Refused
from wakeful.core.event import Incoming
from wakeful.core.masking import mask_pasted, secrets_pasted
from wakeful.core.provenance import Provenance, Voice
from wakeful.core.text import clean, digest
from wakeful.owner.talk import commands, files, keys
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, originals
from wakeful.store.tables.events import NewEvent

LONGEST = 1_000_000  # characters
_OWNER = "owner"  # the source of their events
_COMMAND = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Said:
    event: int | None = None  # This is the event that the agent now has to answer.
    reply: str = ""  # This is the reply to a command.


async def say(
    ledger: Ledger,
    settings: Settings,
    text: str,
    *,
    attached: Sequence[files.File] = (),
    received: Sequence[str] = (),
    key: str = "",
    remote: bool = False,
) -> Said:
    """Store a message and its files, or run a command.

    `received` names uploads. A second call with the same `key` changes nothing.
    `remote` means from a paired channel.
    """
    key = key and digest(key)
    if key and (repeat := await ledger.read(_repeat, key)):
        return repeat
    words = clean(text).strip()
    if not (words or attached or received):
        raise BadInput("there is nothing to say.")
    if len(words) > LONGEST:
        raise BadInput(f"a message has at most {LONGEST:,} characters. Put a file in workspace/.")
    if command := _COMMAND.fullmatch(words):
        if attached or received:
            raise BadInput("a command takes no file. To send this as a message, start it with //.")
        name, rest = command[1].lower(), command[2] or ""
        run = partial(commands.run, ledger, settings, name, rest, remote=remote)
        return Said(reply=await (keys.run_once(ledger, key, run) if key else run()))
    if len(attached) + len(received) > files.MOST:
        raise BadInput(f"a message has at most {files.MOST} files.")
    with _saving(ledger.home.received):
        # This does not yield, so two requests with the same files cannot move them at once.
        paths = files.take_in(ledger.home, received)
    paths += await keep(ledger, settings, attached) if attached else []
    words = "\n".join([unescaped(words), *map(files.note, paths)]).strip()
    return await ledger.write(
        lambda tx: _repeat(tx, key) or Said(hear(tx, settings, words, paths=paths, key=key))
    )


def _repeat(tx: Tx, key: str) -> Said | None:
    """The answer for a key that has been used."""
    if key and (event := events.by_key(tx, _OWNER, key)):
        return Said(event.id)
    if key and keys.is_spent(tx, key):
        return Said(reply=keys.REPEATED)
    return None


async def keep(
    ledger: Ledger, settings: Settings, attached: Sequence[files.File], *, waits: bool = False
) -> list[str]:
    """Save the files, and return their paths from the home. Uploads wait for their message."""
    for file in attached:
        file.check()
    today = ledger.clock.now().astimezone(settings.zone).date()
    save = partial(files.keep, ledger.home, today, waits=waits)
    with _saving(ledger.home.uploads if waits else ledger.home.received):
        return [await asyncio.to_thread(save, file) for file in attached]


@contextmanager
def _saving(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"cannot save a file in {folder}: {error.strerror}.") from None


def resend(tx: Tx, number: int) -> str:
    """Send a message again, with its files, after /stop has left it without an answer."""
    event = events.get(tx, number)
    if not (event and event.kind == "owner"):
        raise BadInput(f"there is no message of yours with the number {number}.")
    if event.details.resent:
        return "That has been sent again already."
    if not event.details.stopped:
        raise Refused("that message was not stopped, so it is not sent again.")
    events.set_details(tx, number, replace(event.details, resent=True))
    details = Details(files=event.details.files)
    events.add(tx, replace(as_news(event.body), details=details, provenance=event.provenance))
    return ""


def unescaped(words: str) -> str:
    """A message that starts with // stands for one that starts with a slash but is no command."""
    return words[1:] if words.startswith("//") else words


def is_command(text: str) -> bool:
    return bool(_COMMAND.fullmatch(clean(text).strip()))


def hear(
    tx: Tx,
    settings: Settings,
    words: str,
    channel: str = "",
    *,
    quotes: bool = False,
    paths: Sequence[str] = (),
    key: str = "",
) -> int | None:
    """Store the owner's message. `quotes` means that it forwards or replies to another."""
    masked = mask_pasted(words)  # A forwarded mail may hold a code, which no model may see.
    news = as_news(masked, quotes=quotes)
    details = Details(channel=channel, files=tuple(paths), masked=masked != words)
    event = events.add(tx, replace(news, details=details, key=key or news.key))
    if event and details.masked:
        # Only the codes and links are kept for the owner's screen, so a pasted key is not stored.
        originals.keep(tx, event, Incoming(body=masked), secrets_pasted(words))
    return event


def as_news(words: str, *, quotes: bool = False) -> NewEvent:
    provenance = Provenance(Voice.OWNER, pasted=quotes or pasted.is_in(words))
    news = NewEvent(Cause.OWNER, _OWNER, words, reason="the owner spoke", prompted=True, tell=True)
    return replace(news, provenance=provenance)
