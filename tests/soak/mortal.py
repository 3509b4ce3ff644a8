"""An agent that can be killed without ending the process that measures it."""

from contextlib import contextmanager, suppress

from tests.support.world import World
from wakeful.store.db.ledger import Ledger, LedgerError


class MortalLedger(Ledger):
    """Dies at a chosen write. From then on nothing reaches the file, not even a clean-up."""

    def __init__(self, home, clock, on_work):
        self.fuse, self.commits, self.dead = None, False, False
        super().__init__(home, clock)
        self._connection.pragma("synchronous", "off")  # no kill here loses the kernel's cache
        for connection in (self._connection, self._reader):
            connection.set_progress_handler(on_work, 100)

    @contextmanager
    def transaction(self, *, write=True, patient=True):
        if self.dead:
            raise LedgerError("killed")
        with super().transaction(write=write, patient=patient) as tx:
            yield tx
            if write and self.fuse is not None:
                self.fuse -= 1
                self.dead = self.fuse < 0
            if self.dead and not self.commits:
                raise LedgerError("killed before its commit")
        if self.dead:
            raise LedgerError("killed after its commit")


class MortalWorld(World):
    def __init__(self, folder):
        super().__init__(folder)
        self.kills = self.sql_steps = 0
        self._reopen()

    def doom(self, writes, commits):
        self.ledger.fuse, self.ledger.commits = writes, commits

    def do(self, call, *args, **keys):
        """The owner's commands are processes of their own, which outlive the agent."""
        fuse, self.ledger.fuse = self.ledger.fuse, None
        try:
            return super().do(call, *args, **keys)
        finally:
            self.ledger.fuse = fuse

    async def settle(self):
        while True:
            await self.start()
            await self.runner.settled()
            if not self.ledger.dead:
                assert not self.runner.faults, self.runner.faults
                return
            with suppress(LedgerError):
                await self.stop()
            self.kills += 1
            self._reopen()

    def _reopen(self):
        self.ledger.close()
        self.ledger = MortalLedger(self.home, self.clock, self._count)

    def _count(self):
        self.sql_steps += 100
        return False
