"""All that models are told, as templates. Each TOML file in this folder holds those of one subject.

A template is named by its file and its key, as in "briefing.owner_waiting", and has fields in
braces. The values that fill them are never read as templates, so outside text stays text.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


def render(name: str, /, **values: object) -> str:
    """Raises KeyError for an unknown template, or for a field that was given no value."""
    template: str = lookup(name)
    return template.format(**values)


def lookup(name: str) -> Any:
    """What a file holds under this key, unfilled: for lists and tables, such as worked examples."""
    subject, *keys = name.split(".")
    found = _read(subject)
    for key in keys:
        found = found[key]
    return found


@cache
def _read(subject: str) -> Any:
    return tomllib.loads((Path(__file__).parent / f"{subject}.toml").read_text(encoding="utf-8"))
