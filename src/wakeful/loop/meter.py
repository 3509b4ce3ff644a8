"""Every model call goes through the meter, which reserves its cost and then records it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from wakeful.config.hosts import default_name
from wakeful.config.settings import Settings
from wakeful.config.tables.model import ModelSettings
from wakeful.core.cost import Charge, Quote, Usage
from wakeful.core.model import (
    CHOICE_ROOM,
    Assistant,
    Decision,
    Message,
    Model,
    Progress,
    Question,
    Reply,
    Request,
    ToolResult,
    tool_json,
)
from wakeful.core.retry import RETRY_POLICY
from wakeful.core.text import tokens_in
from wakeful.loop.budget import Account, Booked, book_ahead, reserved
from wakeful.loop.loop import span
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import messages, spend

Models = Callable[[ModelSettings], Model]
SHORTEST_REPLY = 128  # Near a cap, max_tokens may be lowered as far as this.
_MARGIN = 1.1  # A prompt's size is an estimate until the provider has counted it.
PICTURE_TOKENS = 1600  # Providers count about this many for a picture that fills a screen.


@dataclass(frozen=True)
class Meter:
    """A model whose calls are budgeted. They raise OverBudget, LimitReached or a Failure."""

    ledger: Ledger
    settings: Settings
    model: Model

    def load_prices(self) -> None:
        """Call this before `book`, since the price list loads too slowly for a write."""
        self.model.price(Usage(1, 1))

    def book(self, tx: Tx, request: Request, account: Account, size: int) -> Booked | None:
        """Reserve in the write that makes the request. Pass the result on to `complete`."""
        return book_ahead(tx, self.settings, account, self._quote(request, size))

    async def complete(
        self,
        request: Request,
        account: Account,
        size: int,
        progress: Progress | None = None,
        *,
        write_follows: bool = False,
        booked: Booked | None = None,
    ) -> Reply:
        """Ask the model. `size` is the caller's estimate of the request, in tokens.

        With `write_follows`, the cost is settled in the commit that stores the reply.
        """
        quote = self._quote(request, size)
        paid = reserved(
            self.ledger, self.settings, account, quote, write_follows=write_follows, booked=booked
        )
        async with paid as reservation:
            request = replace(request, max_tokens=reservation.max_tokens)
            with span("chat", account.purpose, {"wakeful.subject": account.subject}) as note:
                reply = await self.model.complete(request, progress)
                note(_traced(reply))
            if not (reply.usage.input or reply.needs_guide):
                # The server reported no usage, so it is estimated.
                usage = Usage(size, min(size_of(reply.message), request.max_tokens))
                reply = replace(reply, usage=usage, cost=self.model.price(usage))
            reservation.charge = Charge(reply.model, reply.usage, reply.cost)
        if reply.passed_over:
            await self.ledger.write(self._note_fallback, account, reply)
        return reply

    async def choose(self, question: Question, account: Account) -> Decision:
        quote = Quote.flat(worst_case(self.model, size_of_question(question), CHOICE_ROOM))
        async with reserved(self.ledger, self.settings, account, quote) as reservation:
            with span("chat", account.purpose, {"wakeful.subject": account.subject}) as note:
                decision = await self.model.choose(question)
                note(_traced(decision))
            reservation.charge = Charge(decision.model, decision.usage, decision.cost)
        if decision.passed_over:
            await self.ledger.write(self._note_fallback, account, decision)
        return decision

    def _quote(self, request: Request, size: int) -> Quote:
        worst = partial(worst_case, self.model, size, request=request)
        return Quote(worst, request.max_tokens, min(request.max_tokens, SHORTEST_REPLY))

    def _note_fallback(self, tx: Tx, account: Account, answer: Reply | Decision) -> None:
        """Book what the models that failed may have cost, and report any that needs the owner."""
        main = self.settings.model
        # The owner did not choose the provider's cheap model, and need not hear that it failed.
        is_main = answer.model == f"{main.provider}/{main.name or default_name(main.provider)}"
        is_expected = is_main and not (main.cheap or self.settings.triage.model)
        for failure in answer.passed_over:
            for charge in failure.charges:
                spend.add(tx, account.purpose, account.subject, charge)
            if RETRY_POLICY[failure.kind].needs_person and not is_expected:
                text = f"A model is failing, so {answer.model} answers in its place: {failure}"
                date = tx.now.astimezone(self.settings.zone).date()
                messages.send(tx, "notice", text, matter=f"fallback:{date}")


def worst_case(model: Model, size: int, max_tokens: int, request: Request | None = None) -> Charge:
    """The most that a call can cost: a full reply, no cache hit, and any fee for caching."""
    size = int(size * _MARGIN)
    plain = Usage(size, max_tokens)
    written = replace(plain, cache_write=size)
    if request and request.cache_for_an_hour:
        written = replace(written, cache_write_hour=size)
    if request and request.frame_for_half_a_day:
        written = replace(written, cache_write_half_day=int(fixed_size(request) * _MARGIN))
    known = [cost for cost in map(model.price, (plain, written)) if cost is not None]
    return Charge("", plain, max(known, default=None))


def _traced(answer: Reply | Decision) -> dict[str, str | int]:
    return {
        "gen_ai.response.model": answer.model,
        "gen_ai.usage.input_tokens": answer.usage.input,
        "gen_ai.usage.output_tokens": answer.usage.output,
    }


def size_of_question(question: Question) -> int:
    examples = (part for example in question.examples for part in example)
    parts = (question.instructions, *question.options, *examples, question.text)
    return sum(tokens_in(part) + 4 for part in parts)


def size_of(message: Message, *, sees: bool = True) -> int:
    """Estimate a message's tokens. Pictures count only for a model that sees them."""
    calls = message.calls if isinstance(message, Assistant) else ()
    text = message.text + "".join(call.name + call.arguments for call in calls)
    pictures = message.pictures if sees and isinstance(message, ToolResult) else ()
    return tokens_in(text) + 4 + PICTURE_TOKENS * len(pictures)


def fixed_size(request: Request) -> int:
    """Estimate the tokens of all that comes before the messages."""
    tools = "".join(map(tool_json, request.tools))
    return tokens_in(request.system) + tokens_in(tools)
