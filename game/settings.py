"""The base of every group of settings: typed, range-checked, with one-line errors."""

import contextlib
import difflib
from collections.abc import Container, Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from game.errors import InputError


def _number(value: Any) -> Any:
    """Lets the flag `1e6` be a count, and keeps `true` from being the number 1."""
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    if isinstance(value, str) and not value.isdecimal():
        with contextlib.suppress(ValueError):
            return float(value)
    return value


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number)]
Count = Annotated[Whole, Field(ge=1, le=10**12)]
Frames = Annotated[Whole, Field(ge=0, le=10**12)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Share = Annotated[Real, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A field's docstring is its `--help`. A field that is itself `Settings` is a TOML section.

    A field with `frozen=True` cannot change when a run is resumed.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Any, section: str | None = None) -> Self:
        """Checks values from a user or a file."""
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            error = failure.errors()[0]
        key = ".".join(part for part in (section, *error["loc"]) if isinstance(part, str))
        if error["type"] == "extra_forbidden":
            raise InputError(cls.unknown(key, section))
        if error["type"] == "missing":
            raise InputError(f"{key} is missing")
        if error["type"] == "value_error":
            problem = str(error["ctx"]["error"])
        elif error["type"] == "model_type":
            problem = f"should be a section of settings, not {error['input']!r:.60}"
        else:
            problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}"
        raise InputError(f"{key}: {problem}" if key else problem)

    @classmethod
    def unknown(cls, key: str, section: str | None = None) -> str:
        leaves = cls.leaves(f"{section}." if section else "")
        keys = {name.rpartition(".")[2]: name for name, _ in leaves}
        nearest = difflib.get_close_matches(key.rpartition(".")[2], keys, 1, 0)
        return f"unknown setting {key!r}" + "".join(
            f"; the nearest is {keys[n]!r}" for n in nearest
        )

    @classmethod
    def take(cls, values: dict[str, Any]) -> Self:
        """Parses this class's own settings, and removes them from `values`."""
        return cls.parse({key: values.pop(key) for key in cls.model_fields.keys() & values})

    @classmethod
    def leaves(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        """Every setting, under its dotted key."""
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Settings):
                yield from field.default.leaves(f"{prefix}{name}.")
            else:
                yield prefix + name, field

    def flat(self) -> dict[str, Any]:
        """Every value, under its dotted key."""
        return flattened(self.model_dump())

    def differences(self, other: Self) -> dict[str, tuple[Any, Any]]:
        """This and the other value of each setting that differs, by dotted key."""
        ours, theirs = self.flat(), other.flat()
        pairs = {key: (ours.get(key), theirs.get(key)) for key in ours | theirs}
        return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def require_falling_epsilon(start: float, end: float) -> None:
    if end > start:
        raise ValueError("epsilon_end is above epsilon_start, but epsilon only falls")


def flattened(layer: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in layer.items():
        is_section = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The opposite of `flattened`."""
    layer: dict[str, Any] = {}
    for key, value in flat.items():
        section, dot, rest = key.partition(".")
        layer = merged(layer, {section: nested({rest: value}) if dot else value})
    return layer


def without(layer: Mapping[str, Any], keys: Container[str], prefix: str = "") -> dict[str, Any]:
    """A copy that lacks some dotted keys."""
    return {
        key: without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in layer.items()
        if prefix + key not in keys
    }


def merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    """Lays one layer of values over another, section by section."""
    result = dict(lower)
    for key, value in upper.items():
        both_sections = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both_sections else value
    return result
