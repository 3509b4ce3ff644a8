"""Fits turns and their pictures to what a provider accepts."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from wakeful import prompts
from wakeful.core.model import Assistant, Message, Picture, ToolCall, ToolResult, User
from wakeful.core.text import count
from wakeful.models.refusals import Refusal

# Providers refuse an empty turn, and some refuse the two user turns that leaving it out would join.
SILENCE = prompts.render("models.fillers.silence")
_NOTHING = prompts.render("models.fillers.empty")
# Stands between a tool's result and the user's next words. Without it Mistral refuses the request
# and Claude learns to end its turn with nothing. Adding those words to the result instead would
# let any text that a tool returns pass for them.
BRIDGE = Assistant(prompts.render("models.fillers.bridge"))
_ABOUT_PICTURES = re.compile(r"image|vision|multi.?modal|mmproj", re.I)
_TAKES_NONE = re.compile(
    r"(not|n't|only) (be )?(support|enabled|a multi)|unknown variant|missing data|no endpoints",
    re.I,
)


def bridged(messages: Iterable[Message]) -> Iterator[Message]:
    """Put BRIDGE between each tool result and a user's turn that follows it.

    It looks only backwards, so a request that extends another still does, and the cache holds.
    """
    last: Message | None = None
    for message in messages:
        if isinstance(last, ToolResult) and isinstance(message, User):
            yield BRIDGE
        yield (last := message)


def acceptable(message: Message, maker: str) -> Message:
    """The message in a form that a strict provider accepts.

    The result depends on no other message, so a cached prefix stays the same.
    """
    text = _encodable(message.text)
    if not isinstance(message, Assistant):
        text = text if text.strip() else _NOTHING
        return message if text == message.text else replace(message, text=text)
    ours = message.reasoning and message.reasoning.maker == maker
    return Assistant(
        text.strip() or ("" if message.calls else SILENCE),
        tuple(replace(call, arguments=_as_object(call)) for call in message.calls),
        message.reasoning if ours else None,
    )


def unless_filler(words: str, *, finished: bool) -> str:
    """Strip our filler turns from a reply, since a model copies what it seems to have said."""
    for filler in (SILENCE, BRIDGE.text):
        if not finished and filler.startswith(words):
            return ""
        words = words.removeprefix(filler).lstrip()
    return words


def _as_object(call: ToolCall) -> str:
    try:
        value = json.loads(call.arguments.strip() or "{}")
        if isinstance(value, dict):
            return _encodable(json.dumps(value, ensure_ascii=False, allow_nan=False))
    except (ValueError, RecursionError):
        pass
    return json.dumps({"invalid_json": _encodable(call.arguments)}, ensure_ascii=False)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def unseen(message: Message) -> Message:
    """Replace a result's pictures with a note, so that the model does not make them up."""
    if not isinstance(message, ToolResult) or not message.pictures:
        return message
    left_out = count(len(message.pictures), "picture")
    note = prompts.render("models.results.pictures_left_out", pictures=left_out)
    return replace(message, text=f"{message.text}\n{note}".lstrip(), pictures=())


def pictures_in(message: Message) -> tuple[Picture, ...]:
    return message.pictures if isinstance(message, ToolResult) else ()


class PictureSupport:
    """Learns whether a model takes pictures. No list says so, so they are sent until it refuses."""

    def __init__(self) -> None:
        self._blind = False
        self._refused: set[int] = set()

    def fit(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        return tuple(
            unseen(each) if self._blind or hash(pictures_in(each)) in self._refused else each
            for each in messages
        )

    def may_explain(self, refusal: Refusal, messages: Sequence[Message]) -> bool:
        """Whether pictures may be the cause.

        A text-only server often just calls the request malformed.
        """
        named = refusal.status in (None, 404, 500, 501) and _ABOUT_PICTURES.search(refusal.message)
        return any(map(pictures_in, messages)) and bool(named or refusal.status in (400, 415, 422))

    def learn(self, refusal: Refusal, messages: Sequence[Message]) -> None:
        """Record that these messages were accepted only without their pictures.

        One bad picture must not stop all later ones, so that takes a refusal of pictures in
        general.
        """
        self._refused |= {hash(shown) for shown in map(pictures_in, messages) if shown}
        if _ABOUT_PICTURES.search(refusal.message) and _TAKES_NONE.search(refusal.message):
            self._blind = True
