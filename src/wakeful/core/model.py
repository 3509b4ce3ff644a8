"""The Model protocol, and the message format that each provider's adapter translates."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import IntEnum
from functools import lru_cache
from typing import Any, Protocol, TypeVar

from wakeful.core.cost import Usage
from wakeful.core.errors import BadInput, Failure
from wakeful.core.shape import read

T = TypeVar("T")

# The most tokens that a choice may take. The answer is one word, but a model may think first.
CHOICE_ROOM = 4096
# When thinking uses up all of max_tokens, the request is repeated with this many times as much.
MORE_ROOM = 4


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any] = field(hash=False)  # A JSON Schema of type "object".


@lru_cache(128)
def tool_json(tool: ToolSpec) -> str:
    """Cached, because each request is measured and hashed with all its tools."""
    return json.dumps(vars(tool))


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # Exactly what the model wrote, which may not be valid JSON.


def arguments(shape: type[T], call: ToolCall) -> T:
    """Parse a call's arguments, or raise BadInput with advice for the model."""
    try:
        data = json.loads(call.arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"the arguments are not JSON ({error}). Call it again.") from None
    if shape is dict and isinstance(data, shape):
        return data
    if shape is dict:
        raise BadInput("the arguments must be a JSON object.")
    return read(shape, data, loose=True)


@dataclass(frozen=True)
class Reasoning:
    """A model's thinking. Only the adapter named in `maker` can read the data."""

    maker: str
    data: str
    # A provider accepts signed thinking back only if everything before it is unchanged.
    is_signed: bool = field(default=True, repr=False)


@dataclass(frozen=True)
class User:
    text: str
    # Later requests repeat everything up to here, even if they leave out what follows.
    ends_history: bool = field(default=False, repr=False, compare=False)
    # Later requests may repeat the text up to one of these places, and go on differently.
    steady: tuple[int, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Assistant:
    """One turn of the model. With neither text nor calls, the model has chosen to be silent."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None

    def after_an_edit(self) -> "Assistant":
        """Return this turn without signed thinking, which an edit to earlier turns invalidates."""
        is_signed = self.reasoning and self.reasoning.is_signed
        return replace(self, reasoning=None) if is_signed else self


@dataclass(frozen=True)
class Picture:
    media_type: str  # image/png, image/jpeg, image/gif or image/webp
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    text: str
    is_error: bool = False
    pictures: tuple[Picture, ...] = ()  # A model without vision gets only the text.
    ends_history: bool = field(default=False, repr=False, compare=False)  # as in User


Message = User | Assistant | ToolResult


@dataclass(frozen=True)
class Choices:
    """The tools and endings that make sense at this step.

    For a model that calls tools by writing JSON, this becomes the reply's schema, which narrows its
    choice without changing the prompt. Native tool calling ignores it, so it enforces nothing.
    """

    tools: tuple[ToolSpec, ...]
    answer: bool = True  # The model may end its turn with text.
    silence: bool = True  # The model may end its turn without saying anything.


class Priority(IntEnum):
    """The order of service when a model takes one request at a time. The lowest goes first."""

    OWNER = 0
    THREAD = 1
    JOB = 2


@dataclass(frozen=True)
class Request:
    """One request to a model.

    The messages start with a User and do not end with an Assistant. Each ToolResult follows the
    turn that made its call.
    """

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_tokens: int = 1024
    has_more_room: bool = False  # True if max_tokens was raised because thinking had used it up.
    choices: Choices | None = None
    # Worked examples that precede the messages. Native tool calling leaves them out.
    examples: tuple[Message, ...] = ()
    # For a model that calls tools by writing JSON, this schema for the reply replaces the tools.
    schema: Mapping[str, Any] | None = None
    # Requests that extend each other share a name: "thread", or "job:" and the job's id.
    conversation: str = "thread"
    # False if later requests repeat only the system prompt and the examples of this one.
    is_extended: bool = True
    # These models have not mixed reasoning into their text, so it may be shown as it arrives.
    plain_models: frozenset[str] = frozenset()
    # True if a prompt cache that lasts an hour is likely to repay its higher price.
    cache_for_an_hour: bool = False
    # Likewise, for keeping the tools and the system prompt alone for twelve hours.
    frame_for_half_a_day: bool = False
    # True if the provider should only read the prompt, to keep it cached. See Reply.cached_for.
    only_renews: bool = False
    # True if the caller has a guide for a small model, which then declines this request.
    has_guide: bool = False
    priority: Priority = Priority.THREAD
    # What is left of the caller's time. The model's own timeout applies if it is shorter.
    timeout: timedelta | None = None


@dataclass(frozen=True)
class Reply:
    message: Assistant
    usage: Usage
    model: str  # The model that answered, as provider/name.
    cost: float | None = None  # In US dollars, or None if the price is unknown.
    cut_off: bool = False  # The reply reached max_tokens, or ended in the middle of its thinking.
    is_plain: bool = False  # This model is known not to start its text with unmarked reasoning.
    queued: timedelta = timedelta(0)  # Time spent waiting for the model. No limit counts it.
    passed_over: tuple[Failure, ...] = ()  # The failures of models earlier in the fallback list.
    needs_guide: bool = False  # The request fell back to a small model, which has not read it.
    # How long the prompt stays in the provider's cache, if a request can renew it with no reply.
    cached_for: timedelta | None = None


@dataclass(frozen=True)
class Question:
    """A multiple-choice question for a model."""

    instructions: str  # The same for every question of one kind, so that it can be cached.
    text: str  # The text that the question is about.
    options: tuple[str, ...]  # Each is one word, which the instructions explain.
    examples: tuple[tuple[str, str], ...] = ()  # Pairs of a text and its correct option.
    priority: Priority = Priority.THREAD
    timeout: timedelta | None = None
    steady: tuple[int, ...] = ()  # as in User; there are at most two


@dataclass(frozen=True)
class Decision:
    """The answer to a Question."""

    option: str
    # Each option's probability, or None if the model can only name its choice.
    probabilities: Mapping[str, float] | None
    usage: Usage
    model: str  # The model that answered, as provider/name.
    cost: float | None = None  # In US dollars, or None if the price is unknown.
    passed_over: tuple[Failure, ...] = ()  # The failures of models earlier in the fallback list.
    is_calibrated: bool = False  # The probabilities were fitted to examples, so 0.9 means it.


# Called with the reply so far, in which a tool call's arguments may be incomplete.
Progress = Callable[[Assistant], None]


class Model(Protocol):
    async def complete(self, request: Request, progress: Progress | None = None) -> Reply:
        """Make one attempt, within a deadline. It raises only Failure, and may be cancelled."""

    async def choose(self, question: Question) -> Decision:
        """Make one attempt, as complete() does. An answer outside the options is a Failure."""

    def price(self, usage: Usage) -> float | None:
        """Return the cost of this usage in US dollars, or None if the price is unknown."""

    async def close(self) -> None: ...
