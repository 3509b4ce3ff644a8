"""start, stop, once and worker.

The watch and the worker both start through this module, so each imports its own duties late.
"""

import asyncio
import gc
import sys

import click

from wakeful.cli.support.kit import Command, complain, find_home, opened, tell
from wakeful.cli.support.supervised import under
from wakeful.config.settings import LiveSettings
from wakeful.core.clock import SystemClock
from wakeful.core.errors import BadInput
from wakeful.store.db.ledger import Ledger
from wakeful.store.tables import state
from wakeful.supervision import background, logs, signals
from wakeful.supervision.leases import is_watched
from wakeful.supervision.service.notify import Supervisor
from wakeful.thread import intake


@click.command(cls=Command, epilog="Example: wakeful start --detach")
@click.option("--detach", is_flag=True, help="Leave it running in the background.")
@click.option("--standby", is_flag=True, help="Wait, and take over when the running watch is gone.")
@under
def start(detach: bool, standby: bool, under: str | None) -> None:
    """Run the watch, until it is stopped."""
    try:
        _start(detach, standby, Supervisor.claim(under))
    except BadInput as error:
        if under != "launchd":
            raise
        from wakeful.owner.health.check import check

        # launchd has no OnFailure, and only an exit code of 0 keeps it from trying for ever.
        complain(str(error))
        asyncio.run(check(find_home(), SystemClock(), failed=True))


def _start(detach: bool, standby: bool, supervisor: Supervisor) -> None:
    with opened() as (ledger, settings):
        if standby and not ledger.shared:
            raise BadInput("--standby needs a ledger in PostgreSQL. See `wakeful store move`.")
        if detach:
            pid = asyncio.run(background.start(ledger, settings(), standby=standby))
            what = "standby watch" if standby else "watch"
            tell(f"The {what} is running (pid {pid}).")
        else:
            logs.keep_log(ledger.home, "watch", echo=sys.stderr.isatty())
            # A service that finds another machine at work must wait, not fail until it is given up.
            standby = ledger.shared and (standby or bool(supervisor.name))
            asyncio.run(_watch(ledger, settings, supervisor, standby=standby))


async def _watch(
    ledger: Ledger, settings: LiveSettings, supervisor: Supervisor, *, standby: bool
) -> None:
    from wakeful.runtime import watch
    from wakeful.system import heap

    heap.share_one()  # This process stays for good, so it takes care to stay small.
    run = watch.stand_by if standby else watch.serve
    await run(ledger, settings, supervisor, signals.stop_signal())


@click.command(cls=Command, epilog="Example: wakeful stop")
def stop() -> None:
    """Stop the watch and its workers, after letting their work finish."""
    stopped = asyncio.run(background.stop(find_home(), SystemClock()))
    tell("Stopped." if stopped else "It was not running.")


@click.command(cls=Command, epilog="Example: wakeful once")
@under
def once(under: str | None) -> None:
    """Do all that is due, and all that this queues. Then exit."""
    with opened(anyway=True) as (ledger, settings):
        logs.keep_log(ledger.home, "once", echo=False)
        if under and is_watched(ledger):
            return  # A chat or a long pass is doing the work, which is not worth a mail from cron.
        if under == "cron":
            with ledger.transaction() as tx:
                state.RUN_BY_CRON.put(tx, True)
        asyncio.run(_once(ledger, settings))
        with ledger.transaction(write=False) as tx:
            if hold := intake.current_hold(tx, settings()):
                complain(f"the thread's work is kept for later: {hold.why}.")


async def _once(ledger: Ledger, settings: LiveSettings) -> None:
    from wakeful.runtime.once import once

    await once(ledger, settings, stop=signals.stop_signal())


@click.command(cls=Command, epilog="Example: wakeful worker")
@click.option("--on-demand", is_flag=True, help="Exit when idle, as the watch's own worker does.")
def worker(on_demand: bool) -> None:
    """Run wakes and jobs. Several workers can share a home."""
    from wakeful.runtime.worker import serve

    async def work() -> None:
        await serve(ledger, settings, signals.stop_signal(), retire=on_demand)

    gc.freeze()  # Modules last as long as the process, so no wake should pause to look them over.
    with opened(forgiving=on_demand) as (ledger, settings):
        logs.keep_log(ledger.home, "worker", echo=not on_demand and sys.stderr.isatty())
        asyncio.run(work())
