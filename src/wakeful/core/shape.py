"""Validates plain data, such as settings, events or a tool call's arguments, into dataclasses.

A "shape" is the type to read into. A field may be Annotated with a description for a model (a str),
and with a parser (a function that takes the raw value and raises BadInput if it is wrong).
"""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from wakeful.core.errors import BadInput
from wakeful.core.text import clean, composed, storable, suggest
from wakeful.core.times import parse_duration

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

_WORDS: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table of keys",
    NoneType: "nothing",
}
_JSON: dict[object, str] = {int: "integer", float: "number", bool: "boolean"}
_ATOMS = frozenset((str, int, float, bool, NoneType))
_sorted_json = json.JSONEncoder(sort_keys=True).encode


class FieldError(BadInput):
    """A value does not fit its field. The path holds the keys that lead to it.

    A parser or __post_init__ gives the path from its own value, and read() prefixes the rest.
    """

    def __init__(self, path: KeyPath, problem: str) -> None:
        name = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in path)
        super().__init__(clean(f"{name[1:]}: {problem}" if path else problem).strip())
        self.path, self.problem = path, problem

    def under(self, path: KeyPath) -> "FieldError":
        return FieldError((*path, *self.path), self.problem)


def read(shape: type[T], data: object, *, loose: bool = False) -> T:
    """Build the shape from the data, or raise FieldError.

    `loose` accepts the slips that models make: "#12" for 12, one item for a list, "" for no value.
    """
    return cast(T, _read(shape, data, (), loose))


def read_by_type(shapes: Mapping[str, type[T]], data: object, noun: str) -> T:
    """Read a table whose "type" key says which of the shapes it has."""
    if not isinstance(data, dict) or "type" not in data:
        raise BadInput(f'a {noun} is a table with a "type": {", ".join(shapes)}.')
    name = text_of(data["type"]).strip().lower()
    if name not in shapes:
        raise BadInput(f'"{name}" is not a type of {noun}. {suggest(name, shapes)}')
    return read(shapes[name], data | {"type": name})


def schema(shape: Any) -> dict[str, Any]:
    """Return the JSON Schema that tells a model what read() accepts."""
    origin, args = get_origin(shape), get_args(shape)
    if origin is Annotated:
        words = next((note for note in args[1:] if isinstance(note, str)), None)
        return schema(args[0]) | ({"description": words} if words else {})
    if origin in (Union, UnionType):
        return schema(args[0])
    if origin is Literal:
        return {"type": "string", "enum": list(args)}
    if origin is tuple:
        return {"type": "array", "items": schema(args[0])}
    if dataclasses.is_dataclass(shape):
        return cast(dict[str, Any], json.loads(_object_schema(cast(Any, shape))))
    return {"type": _JSON.get(shape, "string")}


@lru_cache(256)
def _object_schema(shape: Any) -> str:
    """The schema is cached as JSON text, so that no caller can alter another's copy."""
    fields = _fields(shape)
    properties = {name: schema(kind) for name, (kind, _) in fields.items()}
    required = [name for name, (_, is_required) in fields.items() if is_required]
    return json.dumps({"type": "object", "properties": properties, "required": required})


def plain(value: object) -> Any:
    """Return the plain data that read() would turn into this value."""
    if type(value) in _ATOMS:
        return value
    if (names := _names(cast(Any, type(value)))) is not None:
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    if isinstance(value, (dict, Mapping)):  # A dict is far quicker to recognise.
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.3f}s"
    return value.isoformat() if isinstance(value, datetime) else value


def canonical(value: object) -> str:
    """Return JSON that is identical for equal values, and so can be hashed."""
    return _sorted_json(plain(value))


def text_of(value: object) -> str:
    if not isinstance(value, str):
        raise BadInput(f"expected text in quotes, not {_describe(value)}.")
    return value


# Text that keeps its form feeds and carriage returns, such as the content of a file.
Verbatim = Annotated[str, lambda value: storable(text_of(value))]

# Text in Unicode's composed form, for values such as names that are compared with typed text.
Composed = Annotated[str, lambda value: composed(clean(text_of(value)))]


def or_off(parse: Callable[[str], T]) -> Callable[[object], T | None]:
    """Extend a parser so that "off" and false give None."""

    def parse_or_off(value: object) -> T | None:
        if value is False or text_of(value).strip().lower() == "off":
            return None
        return parse(text_of(value))

    return parse_or_off


def at_least(least: float, shape: object, *names: str) -> None:
    """Raise FieldError if one of the named fields is set to less than `least`."""
    for name in names:
        if (value := getattr(shape, name)) is not None and value < least:
            raise FieldError((name,), f"must be at least {least:g}.")


@cache
def _names(shape: Any) -> tuple[str, ...] | None:
    if not dataclasses.is_dataclass(shape):
        return None
    return tuple(field.name for field in dataclasses.fields(shape))


@cache
def _fields(shape: Any) -> dict[str, tuple[Any, bool]]:
    """Map each field's name to its type and whether it is required."""
    kinds = get_type_hints(shape, include_extras=True)
    absent = dataclasses.MISSING
    return {
        field.name: (kinds[field.name], field.default is absent and field.default_factory is absent)
        for field in dataclasses.fields(shape)
    }


def _read(shape: Any, value: object, path: KeyPath, loose: bool) -> object:
    try:
        return _convert(shape, value, path, loose)
    except FieldError:
        raise
    except BadInput as error:
        raise FieldError(path, str(error)) from None


def _convert(shape: Any, value: object, path: KeyPath, loose: bool) -> object:
    if shape in (str, int, float, bool):
        return _scalar(shape, _loosen(shape, value) if loose else value)
    origin, args = get_origin(shape), get_args(shape)
    if origin is Annotated:
        parse = next((note for note in args[1:] if callable(note)), None)
        if not parse:
            return _convert(args[0], value, path, loose)
        try:
            return parse(value)
        except FieldError as error:
            raise error.under(path) from None
    if origin in (Union, UnionType):
        return _convert(args[0], value, path, loose)
    if origin is Literal:
        return _one_of(args, value)
    if origin is tuple:
        items = [value] if loose and isinstance(value, str) else _expect(list, value)
        return tuple(_read(args[0], item, (*path, n), loose) for n, item in enumerate(items))
    if origin is Mapping:
        table = _expect(dict, value)
        return {key: _read(args[1], item, (*path, key), loose) for key, item in table.items()}
    if dataclasses.is_dataclass(shape):
        return _read_fields(shape, _expect(dict, value), path, loose)
    if shape is timedelta:
        return parse_duration(str(value))
    if isinstance(shape, type) and issubclass(shape, StrEnum):
        return shape(_one_of([member.value for member in shape], value))
    return _scalar(shape, _loosen(shape, value) if loose else value)


def _one_of(words: Sequence[str], value: object) -> str:
    word = text_of(value).strip().lower()
    if word not in words:
        raise BadInput(f'"{value}" is not known. {suggest(word, words)}')
    return word


def _read_fields(shape: Any, table: dict[str, object], path: KeyPath, loose: bool) -> object:
    fields = _fields(shape)
    values = {}
    for key, value in table.items():
        if key not in fields:
            raise FieldError((*path, key), f"unknown key. {suggest(key, fields)}")
        kind, required = fields[key]
        is_left_blank = loose and value == "" and not required
        if value is not None and not is_left_blank:
            values[key] = _read(kind, value, (*path, key), loose)
    for name, (_, required) in fields.items():
        if required and name not in values:
            raise FieldError(path, f'"{name}" is missing.')
    try:
        return shape(**values)
    except FieldError as error:
        raise error.under(path) from None


def _loosen(shape: type, value: object) -> object:
    if shape is int and (digits := re.fullmatch(r"#?(\d{1,18})(\.0)?", str(value).strip())):
        return int(digits[1])
    if shape is bool and isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower(), value)
    return str(value) if shape is str and type(value) in (int, float) else value


def _scalar(shape: type, value: Any) -> object:
    if type(value) in (int, float) and not (abs(value) < 2**62 and math.isfinite(value)):
        raise BadInput("the number is out of range.")
    if shape is float and type(value) is int:
        return float(value)
    return clean(text_of(value)) if shape is str else _expect(shape, value)


def _expect(kind: type, value: object) -> Any:
    if type(value) is not kind:
        raise BadInput(f"expected {_WORDS[kind]}, not {_describe(value)}.")
    return value


def _describe(value: object) -> str:
    # Only the type is named, because the value may be a secret that was put in the wrong place.
    return _WORDS.get(type(value), f"a {type(value).__name__}")
