"""What the parent and the child say to each other, as one line of JSON each."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Order:
    conversation: str
    system: str
    examples: list[tuple[str, str]]  # role and text
    messages: list[tuple[str, str]]
    schema: dict[str, Any] | None
    max_tokens: int
    least_room: int  # with less of the window left for the reply, the request is too long
    begun: str = ""  # the reply up to where it was stopped
    options: list[str] = field(default_factory=list)  # if any, the reply is the likeliest of them
    is_extended: bool = True  # False if later orders repeat only the system prompt and examples
    is_default_model: bool = False  # Some questions have weights that were fitted to it.


@dataclass(frozen=True)
class Stop:
    """Refers to the latest order."""


@dataclass(frozen=True)
class SoFar:
    text: str


@dataclass(frozen=True)
class Written:
    end: Literal["finished", "cut_off", "stopped"]
    text: str
    output: int  # this and the next two count tokens
    prompt: int = 0
    cached: int = 0
    probabilities: dict[str, float] | None = None  # for each of the order's options
    is_calibrated: bool = False  # They come from fitted weights.


@dataclass(frozen=True)
class Failed:
    kind: str  # an ErrorClass, or "too_long"
    text: str


# Orders are answered in turn, each by any number of SoFar and then one Written or Failed.
Line = Order | Stop | SoFar | Written | Failed
_TYPES: dict[str, type[Line]] = {
    each.__name__: each for each in (Order, Stop, SoFar, Written, Failed)
}


def encode(line: Line) -> bytes:
    return json.dumps([type(line).__name__, asdict(line)]).encode() + b"\n"


def decode(data: bytes) -> Line:
    name, fields = json.loads(data)
    return _TYPES[name](**fields)
