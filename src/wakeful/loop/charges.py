"""What a call is charged once it has ended, whether with a reply or with an error."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from wakeful.config import prices, thrift
from wakeful.config.settings import Settings
from wakeful.config.tables.model import ModelChoice
from wakeful.core.cost import Charge, Reservation
from wakeful.core.errors import BadInput, CutOff, Failure, TimedOut


def owed_after(error: BaseException, reservation: Reservation) -> Sequence[Charge]:
    """Work out what a call that ended with this error may have cost."""
    if reservation.charge:
        return [reservation.charge]
    if isinstance(error, TimedOut) or not isinstance(error, Failure | BadInput):
        # We hung up, so we cannot know how long the provider went on thinking.
        return [reservation.worst]
    if isinstance(error, Failure) and error.charges:
        return [_at_most(charge, reservation.worst) for charge in error.charges]
    return [reservation.worst] if isinstance(error, CutOff) else []


def _at_most(charge: Charge, worst: Charge) -> Charge:
    """A failed request's charge is estimated from its bytes, and can exceed what it could cost."""
    if charge.usage.counted > worst.usage.counted > 0:
        charge = replace(charge, usage=worst.usage)
    if charge.cost and worst.cost:
        charge = replace(charge, cost=min(charge.cost, worst.cost))
    return charge


def itemised(charge: Charge, settings: Settings, at: datetime) -> Charge:
    return prices.itemised(charge, _choices(settings), at)


def _choices(settings: Settings) -> list[ModelChoice]:
    named = (
        settings.triage.model,
        thrift.cheap(settings.model),
        *(role.model for role in settings.roles.values()),
        settings.model,
    )
    return [choice for model in named if model for choice in (*model.fallback, model)]
