"""The worker's duty of keeping the view in the provider's cache until the next wake.

A renewal has the provider read the view and write nothing, for a tenth of the price of caching it
again or less. caching.py decides whether each is worth it.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from wakeful.config.settings import Settings
from wakeful.core.errors import ErrorClass, Failure
from wakeful.core.model import Reply, Request
from wakeful.loop.budget import Account, OverBudget
from wakeful.loop.meter import Meter, Models
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import state, wakes
from wakeful.thread import intake
from wakeful.thread.context import caching
from wakeful.thread.context.composer import Composer
from wakeful.thread.speaking.answers import Answering

logger = logging.getLogger(__name__)

_ACCOUNT = Account("renewal", "renewal", optional=True)


class Renewals:
    def __init__(self, ledger: Ledger, settings: Callable[[], Settings], models: Models) -> None:
        self._ledger, self._settings, self._models = ledger, settings, models

    async def step(self, now: datetime) -> datetime | None:
        ledger, settings = self._ledger, self._settings()
        planned = await ledger.read(state.RENEWAL.get)
        if not planned or planned.due > now:
            return planned.due if planned else None
        if not await ledger.write(_take, planned, settings):
            return now
        request, size = await self._request(settings)
        if not request.messages:
            return now
        meter = Meter(ledger, settings, self._models(replace(settings.model, fallback=())))
        try:
            reply = await meter.complete(request, _ACCOUNT, size)
        except (Failure, OverBudget) as error:
            logger.warning("the provider's cache is left to lapse: %s", error)
            if isinstance(error, Failure) and error.kind is ErrorClass.INVALID:
                await ledger.write(_rest)
        else:
            await ledger.write(_go_on, planned, now, reply, meter)
        return now

    async def _request(self, settings: Settings) -> tuple[Request, int]:
        ledger = self._ledger
        soul = await intake.read_file(ledger, ledger.home.soul)
        has_files = ledger.home.received.is_dir()
        composer = Composer(0, settings, soul, Answering(), has_files=has_files)
        return await ledger.write(composer.renewal)


def _take(tx: Tx, planned: state.Renewal, settings: Settings) -> bool:
    """Clear the plan first, so that a crash cannot repeat it. Return whether it still holds."""
    if state.RENEWAL.get(tx) != planned:
        return False
    state.RENEWAL.clear(tx)
    is_wanted = settings.thread.renew_cache and planned.settings == settings.spending
    is_asleep = not (wakes.current(tx) or state.is_paused(tx) or intake.current_hold(tx, settings))
    return is_wanted and is_asleep and tx.now < planned.lapses


def _go_on(tx: Tx, done: state.Renewal, asked: datetime, reply: Reply, meter: Meter) -> None:
    if not reply.usage.cache_read or reply.usage.output:
        _rest(tx)
    elif not state.RENEWAL.get(tx):  # A wake may have ended meanwhile, with a plan of its own.
        caching.plan_renewal(tx, meter, asked, reply, done.left - 1)


def _rest(tx: Tx) -> None:
    """A provider that refuses a renewal, or bills it as more than a read, gets none for a day."""
    state.RENEWAL_FAILED.put(tx, tx.now)
