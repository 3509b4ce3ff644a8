"""Polls one source: its schedule, its retries and its health."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from wakeful.config.settings import Settings
from wakeful.config.tables.sources import Polled, SourceSettings
from wakeful.core.clock import race
from wakeful.core.errors import ErrorClass, Failure, SignInLapsed, WakefulError
from wakeful.core.retry import backoff
from wakeful.core.source import Batch, Cursor, Source, Waiting
from wakeful.core.text import digest
from wakeful.inbox import conditions, fetching, history, logins
from wakeful.inbox.conditions import RETRY
from wakeful.sources import open_source
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import sources

logger = logging.getLogger(__name__)

# This is called after each completed poll, with the source's name and the open source.
AfterPoll = Callable[[str, Source], Awaitable[None]]

_TOLERATED = 3  # The owner is told after this many temporary failures in a row.
_SLOWEST = timedelta(minutes=15)
# Retrying a bad password quickly would lock the account.
_DENIED = (timedelta(minutes=5), timedelta(hours=1))
_CATCH_UP = 20  # A single pass polls a source with a backlog at most this many times.
_MOMENT = timedelta(seconds=3)  # a single pass waits this long for a file to settle


async def serve(
    ledger: Ledger,
    settings: Callable[[], Settings],
    name: str,
    source: SourceSettings,
    after_poll: AfterPoll,
    *,
    one_pass: bool,
    parses_apart: bool,
) -> None:
    if not isinstance(source, Polled):
        while not one_pass and not await ledger.read(fetching.is_captured, name, source):
            await check_hook(ledger, settings(), name, source)
            await ledger.clock.sleep_until(ledger.clock.now() + RETRY)
        return
    poller = Poller(ledger, settings, name, source, after_poll, parses_apart)
    try:
        await (poller.one_pass() if one_pass else poller.keep_polling())
    finally:
        await poller.source.close()


async def check_hook(ledger: Ledger, settings: Settings, name: str, hook: SourceSettings) -> None:
    """Check a webhook's secret, so that a missing one is reported before a request is refused."""
    problem = None
    try:
        await fetching.trial(hook, fetching.surroundings(ledger, settings), {})
    except Failure as failure:
        problem = str(failure)
    await conditions.report(ledger, sources.source_id(name), problem)


class Poller:
    def __init__(
        self,
        ledger: Ledger,
        settings: Callable[[], Settings],
        name: str,
        config: Polled,
        after_poll: AfterPoll,
        parses_apart: bool,
    ) -> None:
        self._ledger, self._clock, self._settings = ledger, ledger.clock, settings
        self._name, self._key, self._config = name, sources.source_id(name), config
        self._after_poll, self._digest = after_poll, digest(repr(config))
        self._around = replace(fetching.surroundings(ledger, settings()), parses_apart=parses_apart)
        self._unread = 0  # how many of a mailbox's older mails are not yet in the index
        self.source = open_source(config, self._around)

    async def keep_polling(self) -> None:
        due, listen_from = await self._ledger.read(self._first_due), None
        while due:
            was_notified = await self._wait(due, listen_from)
            batch, due = await self._poll()
            if due and not batch:
                due = await self._back_off(due)
            if batch and due and self._unread:
                listen_from, due = None, self._clock.now()
            elif batch and was_notified and batch.cursor == listen_from and due:
                # The server announced news but had none. Listening again at once could loop for
                # ever.
                listen_from, due = None, min(due, self._clock.now() + RETRY)
            else:
                listen_from = batch.cursor if batch and not batch.not_before else None

    async def one_pass(self) -> None:
        due = await self._ledger.read(self._first_due)
        for _ in range(_CATCH_UP):
            if due is None or due > self._clock.now() + _MOMENT:
                break
            await self._clock.sleep_until(due)
            batch, due = await self._poll()
            due = max(due, batch.due) if due and batch and batch.due else None
        while self._unread:
            await self._follow(Batch({}))

    async def _follow(self, news: Batch) -> None:
        settings = self._settings()
        self._unread = await history.follow(self._ledger, settings, self._name, self.source, news)

    def _first_due(self, tx: Tx) -> datetime | None:
        """Return when to poll first: now, unless the server or a slow `every` asks for a wait."""
        config, last = self._config, sources.get(tx, self._key)
        if fetching.is_captured(tx, self._name, config):
            return None
        due = tx.now
        if last.settings != self._digest:
            return due
        if last.due and not last.problem and config.every > type(config).every:
            # It is due a little early, or cron at the same interval would miss every other turn.
            due = min(last.due, tx.now + config.every) - min(config.every / 10, RETRY)
        return max(due, last.not_before or due)

    async def _wait(self, due: datetime, listen_from: Cursor | None) -> bool:
        """Wait until the poll is due.

        Return True if the server ended the wait by announcing news.
        """
        clock, source = self._clock, self.source
        if listen_from is not None and isinstance(source, Waiting) and due > clock.now():
            try:
                return bool(await race(source.wait(listen_from), clock.sleep_until(due)))
            except Exception as error:  # The next poll shows whether it is the server's fault.
                logger.debug("%s stopped listening: %r", self._key, error)
                due = min(due, clock.now() + RETRY)
        await clock.sleep_until(due)
        return False

    async def _back_off(self, due: datetime) -> datetime:
        """Wait out most of the pause after a failure, and return when to poll.

        Connecting the account again ends the pause. That changes no setting, only the record.
        """
        while (soon := self._clock.now() + RETRY) < due:
            last = await self._ledger.read(sources.get, self._key)
            if last.settings != self._digest:
                return self._clock.now()
            await self._clock.sleep_until(soon)
        return due

    async def _poll(self) -> tuple[Batch | None, datetime | None]:
        """Poll once.

        Return the batch (None on failure) and the next due time (None if finished).
        """
        ledger, key, started = self._ledger, self._key, self._clock.now()
        cursor = await ledger.read(sources.cursor, key)
        try:
            batch = await fetching.poll(self.source, self._config, self._around, cursor)
            # What the owner has sent meanwhile bears on how the news is judged.
            await self._follow(batch)
            settings = self._settings()
            rest = await fetching.take_most(
                ledger, self._name, self._config, batch.events, settings
            )
            last = replace(batch, events=tuple(rest))
            due = await conditions.commit(
                ledger, key, lambda tx: self._complete(tx, last, started, settings)
            )
        except Exception as error:
            fail = partial(
                self._fail, failure=await self._explain(error), settings=self._settings()
            )
            return None, await conditions.commit(ledger, key, fail)
        await self._after_poll(self._name, self.source)
        return batch, due

    def _complete(
        self, tx: Tx, batch: Batch, started: datetime, settings: Settings
    ) -> datetime | None:
        config = self._config
        sources.put(tx, self._key, captured=None)  # The source may have had once = true earlier.
        fetching.take_in(tx, self._name, config, batch.events, batch.problems, settings)
        sources.keep_cursor(tx, self._key, batch.cursor)
        due = min(started + config.every, batch.due or started + config.every)
        due = self._schedule(tx, due, batch.not_before)
        return None if fetching.is_captured(tx, self._name, config) else due

    def _fail(self, tx: Tx, failure: Failure, settings: Settings) -> datetime:
        is_temporary = failure.kind in (ErrorClass.TRANSIENT, ErrorClass.RATE_LIMITED)
        if isinstance(failure, SignInLapsed):
            failures = conditions.lapsed(tx, self._key, str(failure))
        elif logins.is_broken(self._config, failure):
            failures = conditions.note_failure(tx, self._key, str(failure))
            logins.escalate(tx, self._ledger.home.root, settings, self._name, failure)
        else:
            tell_at = _TOLERATED if is_temporary else 1
            failures = conditions.failed(tx, self._key, str(failure), tell_at=tell_at)
        denied = failure.kind is ErrorClass.DENIED
        first, most = _DENIED if denied else (min(self._config.every, RETRY), _SLOWEST)
        due = tx.now + backoff(failures, first, most)
        return self._schedule(
            tx, due, tx.now + failure.retry_after if failure.retry_after else None
        )

    def _schedule(self, tx: Tx, due: datetime, not_before: datetime | None) -> datetime:
        due = max(due, not_before or due)
        sources.put(tx, self._key, settings=self._digest, due=due, not_before=not_before)
        return due

    async def _explain(self, error: Exception) -> Failure:
        if isinstance(error, Failure):
            return error
        if isinstance(error, WakefulError | OSError):
            return Failure(ErrorClass.NEEDS_PERSON, str(error))
        failure = Failure(ErrorClass.BUG, f"an unexpected {type(error).__name__}; see the log")
        if (await self._ledger.read(sources.get, self._key)).problem != str(failure):
            logger.error("%s met a bug", self._key, exc_info=error)
        return failure
