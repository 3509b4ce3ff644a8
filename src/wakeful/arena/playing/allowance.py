"""Caps the cost of one run of the arena. Its plays share no ledger, so the total is kept here."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from wakeful.core.cost import Charge, Usage
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.model import CHOICE_ROOM, Decision, Model, Progress, Question, Reply, Request
from wakeful.core.text import tokens_in
from wakeful.loop.meter import size_of, size_of_question, worst_case

T = TypeVar("T", Reply, Decision)


class Allowance:
    """Ends the run when a call does not fit, since a shortened reply would change the score."""

    def __init__(self, model: Model, dollars: float) -> None:
        self._model, self._dollars = model, dollars
        self.spent = 0.0

    async def complete(self, request: Request, progress: Progress | None = None) -> Reply:
        size = tokens_in(f"{request.system}{request.tools}")
        size += sum(map(size_of, (*request.examples, *request.messages)))
        worst = worst_case(self._model, size, request.max_tokens, request)
        return await self._pay(worst, lambda: self._model.complete(request, progress))

    async def choose(self, question: Question) -> Decision:
        worst = worst_case(self._model, size_of_question(question), CHOICE_ROOM)
        return await self._pay(worst, lambda: self._model.choose(question))

    def price(self, usage: Usage) -> float | None:
        return self._model.price(usage)

    async def close(self) -> None:
        await self._model.close()

    async def _pay(self, worst: Charge, ask: Callable[[], Awaitable[T]]) -> T:
        reserved = worst.cost or 0
        if self.spent + reserved > self._dollars:
            raise Failure(
                ErrorClass.BILLING,
                f"the run has cost ${self.spent:,.2f}, and its next call could pass "
                f"${self._dollars:,.2f}. --max-cost allows more, and --out keeps finished plays",
            )
        self.spent += reserved
        try:
            answer = await ask()
        except Failure as failure:
            self.spent += _cost_of([failure]) - reserved
            raise
        self.spent += (answer.cost or 0) + _cost_of(answer.passed_over) - reserved
        return answer


def _cost_of(failures: Iterable[Failure]) -> float:
    return sum(charge.cost or 0 for failure in failures for charge in failure.charges)
