"""Builds the request for each step of a wake, from what the ledger holds at that moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wakeful.config import thrift
from wakeful.config.memory import Memory
from wakeful.config.settings import Settings
from wakeful.core.cause import Cause
from wakeful.core.model import Priority, Reply, Request
from wakeful.loop.budget import Account
from wakeful.loop.meter import SHORTEST_REPLY, fixed_size
from wakeful.store.db.tx import Tx
from wakeful.store.tables import events, log, state, wakes
from wakeful.store.tables.events import Event
from wakeful.store.tables.log import Entry, Kind
from wakeful.thread import intake
from wakeful.thread.context import briefing, caching, compaction, entries
from wakeful.thread.context.compaction import FORCE_AT, SHED_TO, Gauge
from wakeful.thread.context.pictures import Pictures
from wakeful.thread.speaking import answers
from wakeful.thread.speaking.answers import Answering
from wakeful.thread.tools import joining, toolbox

# A wake asks for this many folds after the provider has found a request too long. Each costs a
# step, so after that code drops entries instead.
_FOLDS_AFTER_OVERFLOW = 2


@dataclass(frozen=True)
class Step:
    """A request, and what the wake needs to know in order to send it and to read its reply."""

    request: Request
    account: Account
    prefix: str  # the request's hash: see entries.Prefix
    size: int  # the whole request, in the provider's tokens as best we know them
    entry_tokens: int  # our own estimate of its entries alone
    owner_is_waiting: bool  # The model's closing text would go to the owner.
    must_fold: bool
    ends_on_message: bool  # The model has been told that a lone message needs no closing turn.


@dataclass(frozen=True)
class _Expected:
    """What a briefing asks of the model."""

    answers: set[int]  # the events whose answer the owner is waiting for
    must_fold: bool
    may_fold: bool


class Composer:
    def __init__(
        self,
        wake: int,
        settings: Settings,
        soul: str,
        answering: Answering,
        *,
        has_files: bool = False,
    ) -> None:
        self._wake = wake
        self._settings = settings
        self._answering = answering
        self.tools = toolbox(settings)
        self.pictures = Pictures()
        # Until the owner has sent a file, the tool that reads one would only lengthen each request.
        offered = (t for t in self.tools.values() if has_files or t.name != "read_attachment")
        # The frame is the part of the request that is the same at every step.
        self.frame = Request(
            entries.charter(settings, soul),
            messages=(),
            tools=tuple(tool.spec() for tool in offered),
            max_tokens=settings.model.reply_tokens,
        )
        self._fixed_size = 0  # It is known once the first catch_up has settled the frame's tools.
        self._steps = 0
        self._has_begun = False
        self._last_briefing: _Expected | None = None
        self._had_to_fold = False
        self._ends_on_message = False
        self._overflows = 0
        self._has_lifetimes = False  # They are chosen once, so that a wake's requests agree.
        self._part_to_fold: list[Entry] = []

    def compose(self, tx: Tx, memory: Memory) -> Step:
        """Bring the log up to date, make room in the view, add a briefing, and render it all."""
        owed = self.catch_up(tx, memory)
        gauge = self._gauge(tx)
        part, self._part_to_fold = self._part_to_fold, []
        must_fold = self._had_to_fold = bool(part) or self._make_room(tx, gauge)
        shown = part or log.visible(tx)
        span = compaction.foldable(tx, shown)
        if self._settings.fold_after and is_only_tidying(owed) and not must_fold:
            span = compaction.without_the_latest(span)
        may_fold = self._should_advise_fold(owed, span, gauge.is_worth_folding(shown, span))

        lines = [briefing.summary(tx, self._settings, gauge.used(shown))]
        if not self._steps:
            lines += briefing.opening_facts(tx, self._settings, owed)
        if not must_fold:
            lines += briefing.situation(tx, self._settings, owed, nudged=self._answering.nudged)
        # The model is told of this at the first step, or it does not hold.
        is_told = self._ends_on_message or not self._steps
        is_plain = not (must_fold or may_fold) and _is_plain_news(tx, self._settings, owed)
        self._ends_on_message = is_told and is_plain
        if self._ends_on_message:
            lines.append(briefing.last_word())
        if must_fold or may_fold:
            lines.append(briefing.fold_request(span, forced=must_fold, too_long=bool(part)))

        awaited = {event.id for event in answers.next_in_line(owed)}
        expected = _Expected(awaited, must_fold, may_fold)
        if self._needs_briefing(shown, expected):
            added = log.append(tx, Kind.BRIEFING, "\n".join(lines), self._wake, searchable=False)
            shown += filter(None, [log.get(tx, added)])
            self._last_briefing = expected
        return self._render(tx, shown, owed)

    def keep_up(self, tx: Tx, memory: Memory) -> list[Event]:
        """Bring the log up to date for a guided wake, and return the events that are owed.

        A guided model never reads the view, so code drops what would otherwise be folded.
        """
        owed = self.catch_up(tx, memory)
        self._had_to_fold = False
        while self._make_room(tx, self._gauge(tx)):
            self._had_to_fold = True
        self._steps += 1
        wakes.note(tx, self._wake, cause=_cause(owed), steps=self._steps, activity=wakes.THINKING)
        return owed

    def catch_up(self, tx: Tx, memory: Memory) -> list[Event]:
        """Log whatever is new, and return the events that the wake now has to deal with."""
        wakes.check(tx, self._wake)
        compaction.drop_unanswered_briefing(tx, self._wake)
        entries.show_memory(tx, self._wake, memory, self._settings)
        intake.catch_up(tx, self._wake, self._settings)
        if not self._has_begun:
            self._has_begun = True
            self._answering.resume(tx)
            self._leave_out_useless_tools(tx)
        owed = events.having(tx, "owed")
        from_owner = {event.id for event in owed if event.kind == "owner"}
        if from_owner - self._answering.heard:
            self._answering.turn_to_next()
            self._answering.heard = from_owner
        return owed

    def _leave_out_useless_tools(self, tx: Tx) -> None:
        if useless := joining.left_out(tx):
            listed = tuple(spec for spec in self.frame.tools if spec.name not in useless)
            self.frame = replace(self.frame, tools=listed)
        self._fixed_size = fixed_size(self.frame)

    def _gauge(self, tx: Tx) -> Gauge:
        model = self._settings.model
        return Gauge(self._fixed_size, state.GAUGE.get(tx).ratio, model.window - model.reply_tokens)

    def _make_room(self, tx: Tx, gauge: Gauge) -> bool:
        """Return True if the model must fold now. It gets one turn, and then code drops entries."""
        if log.visible_tokens(tx) < gauge.allowance(FORCE_AT):
            return False
        shown = log.visible(tx)
        if gauge.share(shown) <= 1:
            if not gauge.is_worth_folding(shown, compaction.foldable(tx, shown)):
                return False
            if not self._had_to_fold:
                return True
        compaction.shed(tx, self._wake, gauge.allowance(SHED_TO), ceiling=gauge.allowance(0.95))
        return False

    def fold_next(self, tx: Tx, tokens: int) -> bool:
        """Make the next step a fold of the oldest entries, or return False if that is no use.

        This is for a view that the provider has found too long. The step shows only so many tokens
        of entries, so that it fits, and the model reads all that it is asked to summarise.
        """
        self._overflows += 1
        part = compaction.oldest(log.visible(tx), tokens)
        span = compaction.foldable(tx, part)
        if self._overflows > _FOLDS_AFTER_OVERFLOW or compaction.frees_nothing(span):
            return False
        self._part_to_fold = part
        return True

    def _should_advise_fold(
        self, owed: Sequence[Event], span: Sequence[Entry], is_worth_it: bool
    ) -> bool:
        is_busy = any(e.is_waiting or (e.kind == "outside" and not e.answered) for e in owed)
        if is_busy or not span or "fold_context" in self._answering.done:
            return False
        return is_worth_it or any(event.cause is Cause.TIDY for event in owed)

    def _needs_briefing(self, shown: Sequence[Entry], expected: _Expected) -> bool:
        """Return False if the request can end with tool results, as models expect."""
        last = self._last_briefing
        if not last or last.must_fold or expected.must_fold:
            return True
        is_in_view = any(e.kind is Kind.BRIEFING and e.wake == self._wake for e in shown)
        asks_more = expected.answers - last.answers or (expected.may_fold and not last.may_fold)
        return bool(asks_more) or not is_in_view or shown[-1].kind is not Kind.RESULT

    def _render(self, tx: Tx, shown: Sequence[Entry], owed: Sequence[Event]) -> Step:
        self._steps += 1
        cause = _cause(owed)
        activity = wakes.FOLDING if self._had_to_fold else wakes.THINKING
        wakes.note(tx, self._wake, cause=cause, steps=self._steps, activity=activity, preview="")
        prefix = entries.Prefix(self.frame, state.THINKING.get(tx))
        messages = entries.render(shown, self._settings.zone, prefix, self.pictures.by_call)
        if not any(event.tell for event in owed):  # The wake may end in silence.
            messages = caching.with_history_marked(messages, shown, self._wake)
        if not self._has_lifetimes and thrift.is_paid(self._settings.model):
            self.frame, self._has_lifetimes = caching.with_lifetimes(tx, self.frame), True
        request = replace(
            self.frame,
            messages=messages,
            plain_models=frozenset(state.PLAIN_MODELS.get(tx)),
            priority=Priority.OWNER if cause == "owner" else Priority.THREAD,
        )
        seen = self.pictures.tokens if self._settings.model.takes_pictures else 0
        return Step(
            request,
            account_for(self._wake, owed),
            str(prefix),
            size=round((self._fixed_size + entries.tokens(shown) + seen) * self._gauge(tx).ratio),
            entry_tokens=entries.tokens(shown) + seen,
            owner_is_waiting=any(event.is_waiting for event in owed),
            must_fold=self._had_to_fold,
            ends_on_message=self._ends_on_message,
        )

    def renewal(self, tx: Tx) -> tuple[Request, int]:
        """The request that keeps the view in the provider's cache between wakes, and its size."""
        self._leave_out_useless_tools(tx)
        shown = log.visible(tx)
        prefix = entries.Prefix(self.frame, state.THINKING.get(tx))
        messages = caching.to_be_repeated(entries.render(shown, self._settings.zone, prefix))
        request = replace(
            caching.with_lifetimes(tx, self.frame),
            messages=messages,
            max_tokens=SHORTEST_REPLY,
            cache_for_an_hour=True,
            only_renews=True,
        )
        return request, self._gauge(tx).used(shown)

    def learn_from(self, tx: Tx, step: Step, reply: Reply) -> None:
        """Store what a reply shows about the model, so that later wakes and workers know it too."""
        ratio = reply.usage.input / (self._fixed_size + step.entry_tokens)
        # The ratio is clamped, since some servers count only the part that they had not cached.
        ratio = min(max(ratio, 0.8), 4)
        state.GAUGE.put(tx, state.TokenGauge(round(ratio, 3), self._fixed_size))
        # A plain model never starts its text with unmarked reasoning, so its text can be streamed.
        plain = step.request.plain_models
        if reply.is_plain != (reply.model in plain):
            state.PLAIN_MODELS.put(tx, tuple(sorted(plain ^ {reply.model})))


def _is_plain_news(tx: Tx, settings: Settings, owed: Sequence[Event]) -> bool:
    """Whether the wake has one event, on which no record bears, so that telling of it is all."""
    if not settings.screens or len(owed) != 1:
        return False
    event, quiet = owed[0], settings.owner.quiet_hours
    details = event.details
    has_records = details.touches or details.preferences or details.asked or details.note
    is_night = quiet and quiet.until(tx.now, settings.zone)  # The result may call for another try.
    return event.kind == "outside" and not (has_records or event.is_pressing or is_night)


def account_for(wake: int, owed: Sequence[Event]) -> Account:
    purpose = "tidy" if is_only_tidying(owed) else _cause(owed)
    return Account(purpose, f"wake:{wake}", for_owner=any(event.tell for event in owed))


def is_only_tidying(owed: Sequence[Event]) -> bool:
    return bool(owed) and all(event.cause is Cause.TIDY for event in owed)


def _cause(owed: Sequence[Event]) -> str:
    if any(event.kind == "owner" for event in owed):
        return "owner"
    return owed[0].kind if owed else "heartbeat"
