"""The record type and the field types that every part of the schema shares."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from rlrepro.errors import suggestion
from rlrepro.experiments.metrics import METRICS

MAX_NAME = 64
IMPORT_PATH = r"\w+(\.\w+)*[:.]\w+(\.\w+)*"
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class UnknownKeyError(ValueError):
    """Carries the key, so that the message can point at it rather than at its parent."""

    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(f"unknown key; {suggestion(key, known)}")
        self.key = key


class Record(BaseModel):
    """Frozen, and refuses unknown keys. The docstring under a field is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:  # a heading with nothing under it
            return {}
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    raise UnknownKeyError(key, cls.model_fields)
        return data


def records(parent: type[Record] = Record) -> Iterator[type[Record]]:
    """Every record of the schema that has been imported."""
    for record in parent.__subclasses__():
        if record.__module__.startswith("rlrepro.experiments."):
            yield from (record, *records(record))


def merged(base: Any, changes: Any) -> Any:
    """Mappings merge key by key. Anything else, or a schedule of another kind, replaces.

    >>> merged({"a": {"b": 1, "c": [2]}}, {"a": {"c": [3]}})
    {'a': {'b': 1, 'c': [3]}}
    """
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    kind = base.get("schedule")
    if lower_case(changes.get("schedule", kind)) != lower_case(kind) and kind is not None:
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"write a number, not {str(value).lower()}")
    if isinstance(value, float) and value.is_integer():
        return int(value)  # 1e30 too, which then meets its field's limit
    return value


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def as_switch(value: Any) -> bool | None:
    """None for any other word. YAML 1.2 reads `on`, `off`, `yes` and `no` as text."""
    word = str(value).lower()
    if word in ("true", "on", "yes"):
        return True
    return False if word in ("false", "off", "no") else None


def safe_name(name: str) -> str:
    """Refuse a name that a file system or a shell would treat specially."""
    if (
        not re.fullmatch(r"\w([\w.-]*[\w-])?", name)
        or len(name) > MAX_NAME
        or _RESERVED_ON_WINDOWS.fullmatch(name)
    ):
        raise ValueError(
            f"{name!r} is not safe as a folder or in a command; use up to {MAX_NAME} letters, "
            "digits, '_', '-' and '.', start with a letter or digit, and avoid device names "
            "such as 'nul'"
        )
    return name


def is_import_path(name: str) -> bool:
    """Whether it is meant as an import path, and not as a built-in name."""
    return ":" in name or "." in name


def _import_path(path: str) -> str:
    if not re.fullmatch(IMPORT_PATH, path):
        raise ValueError(f"{path!r} is not an import path; write it as my_module:MyName")
    return path


def _listed(value: Any) -> Any:
    return () if value is None else [value] if isinstance(value, str | dict) else value


def _metric(name: str) -> str:
    tidy = name.strip().lower().replace(" ", "_").replace("-", "_")
    tidy = {"episode_length": "length", "success": "success_rate"}.get(tidy, tidy)
    return tidy if tidy in METRICS else name


OneOrMany = BeforeValidator(_listed)
AnyCase = BeforeValidator(lower_case)
Number = Annotated[float, BeforeValidator(_number)]
Integer = Annotated[int, BeforeValidator(_number)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Count = Annotated[Integer, Field(gt=0, le=10**12)]
Whole = Annotated[Integer, Field(ge=0, le=10**12)]
Name = Annotated[str, AfterValidator(safe_name)]
Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
Metric = Annotated[str, AfterValidator(_metric)]
ImportPath = Annotated[str, AfterValidator(_import_path)]


class Bound(Record):
    """A level that a number must reach, stay under, or both."""

    at_least: Number | None = None
    """The lowest value that passes."""
    at_most: Number | None = None
    """The highest value that passes."""

    @model_validator(mode="after")
    def _can_hold_and_can_fail(self) -> "Bound":
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least or at_most")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most, so nothing could pass; swap them")
        return self

    def holds(self, value: float) -> bool:
        return (self.at_least is None or value >= self.at_least) and (
            self.at_most is None or value <= self.at_most
        )
