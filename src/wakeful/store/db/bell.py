"""Wakes the other processes of a home after a commit, so that none of them has to poll.

Each listener reads a named pipe. A lost ring only delays work. A pipe that nobody reads proves that
its process is dead, so we need not wait for its lease to run out. On a shared ledger, each
listener's name ends with its place (its home and machine), and pipes only tell us about our own.
"""

import asyncio
import errno
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex


class Bell:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pipes: dict[str, int] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = 0  # in which that loop runs
        self._waiters: set[asyncio.Future[None]] = set()
        self.on_ring: list[Callable[[], None]] = []  # These are called on the listening loop.
        self._place = ""
        self._tune_in: Callable[[], None] = lambda: None
        self.rings = 0

    def share(self, place: str, tune_in: Callable[[], None]) -> None:
        """Join a shared ledger. `tune_in` starts passing the rings of other places to `hear`."""
        self._place, self._tune_in = f"@{place}", tune_in

    def listen(self, role: str) -> str:
        """Start listening on the running loop, and return a name that is ours alone."""
        name = f"{role}-{os.getpid()}-{token_hex(3)}{self._place}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        # The pipe is named only once it has a reader, or others would take us for dead.
        unnamed = self._folder / f".{name}"
        os.mkfifo(unnamed, 0o600)
        self._pipes[name] = os.open(unnamed, os.O_RDWR | os.O_NONBLOCK)
        unnamed.rename(self._folder / name)
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._loop.add_reader(self._pipes[name], self.poll)
        self._tune_in()
        return name

    def hang_up(self, name: str) -> None:
        pipe = self._pipes.pop(name)
        asyncio.get_running_loop().remove_reader(pipe)
        (self._folder / name).unlink(missing_ok=True)
        os.close(pipe)

    def ring(self) -> None:
        """Wake every listener of this home. This may be called from any thread."""
        for name in self._names():
            if name not in self._pipes:
                self._write_to(name, b"!")
        self.hear()

    def hear(self) -> None:
        """Wake only the listeners in this process. This may be called from any thread."""
        self.rings += 1
        if (loop := self._loop) and self._pipes:
            is_on_loop = threading.get_ident() == self._thread
            with suppress(RuntimeError):  # the loop has closed
                (loop.call_soon if is_on_loop else loop.call_soon_threadsafe)(self._wake_waiters)

    def poll(self) -> None:
        """Take in the rings of other processes."""
        for pipe in self._pipes.values():
            with suppress(BlockingIOError):
                os.read(pipe, 65536)
                self.rings += 1
                self._wake_waiters()

    async def wait(self, heard: int) -> None:
        """Return once there have been more rings than this."""
        while self.rings == heard:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.add(waiter)
            try:
                await waiter
            finally:
                self._waiters.discard(waiter)

    def is_here(self, name: str) -> bool:
        return not self._place or "@" not in name or name.endswith(self._place)

    def is_alive(self, name: str) -> bool:
        """Return False only if it is surely dead. One in another place is judged by its lease."""
        return not self.is_here(name) or self._write_to(name, b"")

    def listeners(self, role: str) -> list[str]:
        return [n for n in self._names() if n.startswith(f"{role}-") and self._write_to(n, b"")]

    def _wake_waiters(self) -> None:
        for hear in self.on_ring:
            hear()
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    def _names(self) -> list[str]:
        try:
            return [name for name in os.listdir(self._folder) if name[0] != "."]  # noqa: PTH208
        except OSError:
            return []

    def _write_to(self, name: str, data: bytes) -> bool:
        try:
            pipe = os.open(f"{self._folder}/{name}", os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:
                (self._folder / name).unlink(missing_ok=True)
            return error.errno not in (errno.ENXIO, errno.ENOENT)
        with suppress(OSError):  # If the pipe is full, its reader will wake anyway.
            if data:
                os.write(pipe, data)
        os.close(pipe)
        return True
