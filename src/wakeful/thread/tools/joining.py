"""Leaves a tool out of the requests until the home first has a use for it.

It then stays, so that a provider's cache is lost only once for each.
"""

from wakeful.core.job import FINAL, JobState
from wakeful.store.db.tx import Tx
from wakeful.store.tables import jobs, pages, preferences, state

_LOOKED_AT = 50  # of the latest jobs


def left_out(tx: Tx) -> set[str]:
    states = jobs.states_of_late(tx, _LOOKED_AT)
    has_a_use = {
        "edit_proposal": JobState.WAITING_FOR_APPROVAL in states,
        "answer_job": JobState.WAITING_FOR_ANSWER in states,
        "retry_job": any(each in FINAL and each is not JobState.COMPLETED for each in states),
        "remove_preference": bool(preferences.active(tx)),
        "unwatch_page": bool(pages.active(tx)),
    }
    joined = set(state.JOINED_TOOLS.get(tx))
    if new := {name for name, is_of_use in has_a_use.items() if is_of_use} - joined:
        state.JOINED_TOOLS.put(tx, tuple(sorted(joined | new)))
    return has_a_use.keys() - joined - new
