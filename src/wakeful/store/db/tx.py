"""One transaction, and the conversion of rows and stored JSON to and from typed values."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import Enum
from functools import cache, lru_cache, partial
from secrets import token_hex
from types import UnionType
from typing import Any, Protocol, TypeVar, get_args, get_origin, get_type_hints

import apsw

from wakeful.core.errors import BadInput
from wakeful.core.job import Contract
from wakeful.core.shape import canonical, plain, read
from wakeful.core.text import digest, storable

T = TypeVar("T")


class Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    def execute(self, sql: str, values: Sequence[Any] = ..., /) -> Rows: ...


class Tx:
    def __init__(self, connection: Connection, now: datetime) -> None:
        self._connection = connection
        self.is_postgres = not isinstance(connection, apsw.Connection)
        self.now = now
        self.quiet = False  # Set this if other processes need not be woken for the change.

    def run(self, sql: str, *values: object) -> list[Any]:
        return self._connection.execute(sql, list(map(_stored, values))).fetchall()

    def stream(self, sql: str) -> Iterator[Any]:
        """Yield the rows a few at a time, for results that are too large for memory."""
        if not self.is_postgres:
            yield from self._connection.execute(sql)
            return
        cursor = f"rows_{token_hex(4)}"
        self.run(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}")
        while rows := self.run(f"FETCH 100 FROM {cursor}"):
            yield from rows
        self.run(f"CLOSE {cursor}")

    def value(self, sql: str, *values: object) -> Any:
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def time(self, sql: str, *values: object) -> datetime | None:
        text = self.value(sql, *values)
        return datetime.fromisoformat(text) if text else None

    def all(self, shape: type[T], source: str, *values: object) -> list[T]:
        """Select the columns that the shape names. The source is all that follows FROM."""
        columns, build = _builder(shape)  # type: ignore[arg-type]  # classes are hashable
        return list(map(build, self.run(f"SELECT {columns} FROM {source}", *values)))

    def one(self, shape: type[T], source: str, *values: object) -> T | None:
        return next(iter(self.all(shape, f"{source} LIMIT 1", *values)), None)

    def insert(self, table: str, **columns: object) -> Any:
        """Return the new row's id, or None if a unique key says that it is there already."""
        return self.value(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots(columns)}) "
            "ON CONFLICT DO NOTHING RETURNING id",
            *columns.values(),
        )

    def update(self, table: str, key: object, **columns: object) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.run(f"UPDATE {table} SET {changes} WHERE id = ?", *columns.values(), key)


def slots(values: Any) -> str:
    return ", ".join("?" * len(values)) or "NULL"


def as_key(name: str) -> str:
    """Shorten a name from outside, since PostgreSQL cannot index more than 2,700 bytes."""
    return name if len(name) <= 300 else f"{name[:200]}…{digest(storable(name))}"


def _stored(value: object) -> "apsw.SQLiteValue":
    if value is None:
        return None
    if isinstance(value, str):
        return storable(str(value))
    if isinstance(value, datetime):
        return _time_text(value.astimezone(UTC))
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise BadInput("that number is too large.")
    if isinstance(value, float) and value != value:  # SQLite has no NaN
        return None
    if isinstance(value, (int, float, bytes)):
        return value
    return canonical(value)


@lru_cache(8)
def _time_text(utc: datetime) -> str:
    """Cached, because a transaction writes the same time into many columns."""
    return utc.isoformat(timespec="microseconds")


@cache
def _builder(shape: Any) -> tuple[str, Callable[[Sequence[Any]], Any]]:
    """The columns to select, and what makes an instance of a row of them."""
    hints, names = get_type_hints(shape), [field.name for field in dataclasses.fields(shape)]
    readers = [(name, load) for name in names if (load := _reader(hints[name]))]
    is_checked = hasattr(shape, "__post_init__")

    def build(row: Sequence[Any]) -> Any:
        cells = dict(zip(names, row, strict=True))
        for name, load in readers:
            if (cell := cells[name]) is not None:
                cells[name] = load(cell)
        if is_checked:
            return shape(**cells)
        # A frozen dataclass's __init__ is slow, so it is bypassed, as pickle does.
        made = object.__new__(shape)
        vars(made).update(cells)
        return made

    return ", ".join(names), build


def _nested(kind: Any, text: str) -> object:
    return (_parsed if len(text) < 2000 else _parsed.__wrapped__)(kind, text)


@lru_cache(128)
def _parsed(kind: Any, text: str) -> object:
    """Cached, because a job's contract is read at each of its moves."""
    data = json.loads(text)
    # A contract is stored as the owner would write it, with durations such as "10m".
    return read(kind, data) if kind is Contract else decoder(kind)(data)


def _reader(kind: Any) -> Callable[[Any], object] | None:
    if get_origin(kind) is UnionType:
        return _reader(get_args(kind)[0])
    if kind is datetime:
        return datetime.fromisoformat
    if get_origin(kind) is dict:
        return lambda text: {} if text == "{}" else json.loads(text)
    if dataclasses.is_dataclass(kind) or get_origin(kind) is tuple:
        return partial(_nested, kind)
    if kind is bool or (isinstance(kind, type) and issubclass(kind, Enum)):
        return kind
    return None


@cache
def decoder(shape: Any) -> Callable[[Any], Any]:
    """Return the function that makes a value of this type from parsed JSON.

    It is for what wakeful itself stored. Unlike `core.shape.read`, it neither checks nor cleans.
    """
    origin, args = get_origin(shape), get_args(shape)
    if origin is UnionType:
        present = decoder(args[0])
        return lambda data: None if data is None else present(data)
    if origin is tuple:
        item = decoder(args[0])
        return lambda data: tuple(map(item, data))
    if origin is Mapping:
        value = decoder(args[1])
        return lambda data: {key: value(each) for key, each in data.items()}
    if shape is datetime:
        return datetime.fromisoformat
    if isinstance(shape, type) and issubclass(shape, Enum):
        return shape
    if isinstance(shape, type) and dataclasses.is_dataclass(shape):
        return _record_decoder(shape)
    return lambda data: data


def _record_decoder(shape: Any) -> Callable[[Any], Any]:
    fields = {name: decoder(kind) for name, kind in get_type_hints(shape).items()}
    defaults = {name: value for name, value in _defaults(shape) if value is not dataclasses.MISSING}

    def decode(data: Any) -> Any:
        made = object.__new__(shape)  # As for a row, the slow __init__ is bypassed.
        vars(made).update(defaults)
        vars(made).update({key: fields[key](value) for key, value in data.items() if key in fields})
        return made

    return decode


def sparse(record: Any) -> dict[str, object]:
    """A dataclass as plain data, without the fields that hold their defaults."""
    data: dict[str, object] = {}
    for name, default in _defaults(record.__class__):
        value = getattr(record, name)
        if value != default:
            data[name] = sparse(value) if dataclasses.is_dataclass(value) else plain(value)
    return data


@cache
def _defaults(shape: Any) -> list[tuple[str, object]]:
    return [
        (each.name, each.default_factory() if callable(each.default_factory) else each.default)
        for each in dataclasses.fields(shape)
    ]
