"""The short-lived process in which the watch parses."""

import os
import signal
import sys

import psutil
import pytest

from wakeful.system.apart import Parser


def test_one_child_serves_a_block_and_ends_with_it():
    with Parser(apart=True) as parser:
        (child,) = {parser.call(os.getpid), parser.call(os.getpid)}

    assert child != os.getpid() and not psutil.pid_exists(child)


def test_nothing_is_lost_when_the_child_dies():
    with Parser(apart=True) as parser:
        os.kill(parser.call(os.getpid), signal.SIGKILL)

        assert parser.call(int, "7") == 7


def test_the_functions_own_error_is_raised():
    with Parser(apart=True) as parser, pytest.raises(ValueError, match="seven"):
        parser.call(int, "seven")


def test_a_failed_parse_loads_its_library_only_in_the_child_which_goes_on():
    with Parser(apart=True) as parser:
        child = parser.call(os.getpid)
        with pytest.raises(ValueError, match="mixed tabs"):
            parser.call(exec, "import tabnanny; raise tabnanny.NannyNag(1, 'mixed tabs', '')", {})

        assert parser.call(os.getpid) == child
    assert "tabnanny" not in sys.modules
