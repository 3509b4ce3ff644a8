"""Runs parsers in a short-lived process, because Python never unloads a library.

The libraries for HTML and iCalendar would otherwise stay in the watch for good. Other processes
exit soon anyway, so they parse in place.
"""

import logging
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, Self, TypeVar, cast

from wakeful.core.errors import BadInput

P = ParamSpec("P")
T = TypeVar("T")
_Answer = tuple[object, Exception | None]  # a result, or else an error

logger = logging.getLogger(__name__)


class Parser:
    """A child that starts at the first call, and ends with the `with` block."""

    def __init__(self, *, apart: bool) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._is_apart = apart

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    def call(self, function: Callable[P, T], *args: P.args, **keys: P.kwargs) -> T:
        """This blocks. The function must be a module's own, and must change nothing.

        Its errors are raised here, and a library's own class of error becomes a ValueError. If the
        child itself fails, the call is made in this process, so that nothing is lost with it.
        """
        if self._is_apart:
            try:
                result, error = self._ask(pickle.dumps((function, args, keys)))
            except Exception as trouble:
                logger.debug("the parser's process failed: %r", trouble)
                self._is_apart = False
                self._end()
            else:
                if error:
                    raise error
                return cast(T, result)
        return function(*args, **keys)

    def _ask(self, request: bytes) -> _Answer:
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C reaches only the watch.
        )
        assert child.stdin and child.stdout
        child.stdin.write(request)
        child.stdin.flush()
        return cast(_Answer, pickle.load(child.stdout))

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(BrokenPipeError), child:
                child.kill()


def _serve() -> None:
    """Answer until the watch kills this process, or dies and so closes the pipe."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # A library's print is no answer.
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        function, args, keys = pickle.load(sys.stdin.buffer)
        answer: _Answer
        try:
            answer = function(*args, **keys), None
        except ImportError:
            raise  # The input is not at fault, so it must not be passed over as unreadable.
        except Exception as error:
            answer = None, _portable(error)
        answers.write(pickle.dumps(answer))
        answers.flush()


def _portable(error: Exception) -> Exception:
    """Unpickling a library's error would load that library in the watch."""
    is_plain = type(error) is BadInput or type(error).__module__ == "builtins"
    return error if is_plain else ValueError(str(error) or repr(error))


if __name__ == "__main__":
    _serve()
