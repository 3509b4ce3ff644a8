"""What paid calls use and cost.

Before a paid call, its caller presents a Quote and gets a Reservation for the worst case. After the
call it reports the real Charge. loop/budget.py keeps the accounts, so tools need no ledger.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

UNKNOWN_PRICE = "price unknown"


def dollars(amount: float) -> str:
    """A small amount gets more figures, so that it does not look like nothing."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


@dataclass(frozen=True)
class Usage:
    """The tokens of one model call."""

    input: int = 0  # The whole prompt, including cache_read and cache_write.
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_hour: int = 0  # The part of cache_write that is kept for an hour and costs more.
    cache_write_half_day: int = 0  # Likewise, for twelve hours.

    @property
    def counted(self) -> int:
        """The total for limits. A cached token counts a tenth, which is about what it costs."""
        return self.input - self.cache_read + self.cache_read // 10 + self.output


@dataclass(frozen=True)
class Charge:
    """What one call used, by the provider's count or, failing that, by our estimate."""

    model: str  # Written as provider/name.
    usage: Usage
    cost: float | None  # In US dollars, or None if the price is unknown.
    is_assumed: bool = False  # The price is unknown, so the cost is a guess that errs high.
    cache_cost: float = 0.0  # The part of the cost that paid for the tokens in cache_write.


@dataclass(frozen=True)
class Quote:
    """The most that a call could cost, for each length of reply."""

    worst: Callable[[int], Charge]  # Takes the number of tokens that the reply may have.
    max_tokens: int = 0
    min_tokens: int = 0  # A shorter reply than this is not worth asking for.

    @classmethod
    def flat(cls, worst: Charge) -> "Quote":
        """A quote for a call whose cost does not depend on its reply."""
        return cls(lambda _: worst)


@dataclass
class Reservation:
    """Permission for one call. The caller keeps to max_tokens, and then sets the charge."""

    max_tokens: int
    worst: Charge
    charge: Charge | None = None


# A context manager that reserves on entry and settles on exit. The call is made inside it.
Reserve = Callable[[Quote], AbstractAsyncContextManager[Reservation]]


@asynccontextmanager
async def uncharged(quote: Quote) -> AsyncIterator[Reservation]:
    """A Reserve that records nothing, for a tool that is used outside any wake or run."""
    yield Reservation(quote.max_tokens, quote.worst(quote.max_tokens))
