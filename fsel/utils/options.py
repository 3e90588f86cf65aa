"""Declaration and parsing of options. One declaration serves the command line and the Python API."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Literal, Self

from fsel.errors import UsageError, format_option, format_unknown_choice

# Called with (option name, value from either interface). Returns the normalized value or raises UsageError.
Parser = Callable[[str, Any], Any]


@dataclass(frozen=True)
class OptionSpec:
    metavar: str | None  # None for a boolean flag
    help: str
    parse: Parser | None
    flags: tuple[str, ...]  # empty: derived from the field name
    repeatable: bool


def declare_option(
    default: Any,
    metavar: str | None,
    help: str,
    parse: Parser | None = None,
    *,
    flags: tuple[str, ...] = (),
    repeatable: bool = False,
) -> Any:
    """Declare a field of a `Config`. Without `parse`, a `metavar` such as "a|b" lists the valid choices."""
    if parse is None and metavar is not None and "|" in metavar and metavar.islower():
        parse = build_choice_parser(metavar.split("|"))
    metadata = {"option": OptionSpec(metavar, help, parse, flags, repeatable)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Base class of the options of one pipeline stage. Field names are the Python keywords."""

    @classmethod
    def get_option_specs(cls) -> dict[str, OptionSpec]:
        return {item.name: item.metadata["option"] for item in fields(cls) if "option" in item.metadata}

    @classmethod
    def get_default(cls, name: str) -> Any:
        item = next(item for item in fields(cls) if item.name == name)
        return item.default if item.default_factory is MISSING else item.default_factory()

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Parse the entries of `options` that this class declares. None selects the default."""
        values = {
            name: options[name] if spec.parse is None else spec.parse(name, options[name])
            for name, spec in cls.get_option_specs().items()
            if options.get(name) is not None
        }
        return cls(**values)

    def list_changed_options(self) -> list[str]:
        """Return the names of the options whose values differ from their defaults."""
        values = {name: (getattr(self, name), self.get_default(name)) for name in self.get_option_specs()}
        return [
            name
            for name, (value, default) in values.items()
            if (value is not None if default is None else value != default)
        ]


def build_choice_parser(choices: Sequence[str]) -> Parser:
    def parse_choice(name: str, value: Any) -> str:
        if (choice := str(value).strip().casefold()) not in choices:
            raise UsageError(format_unknown_choice(f"{format_option(name)} value", str(value), choices))
        return choice

    return parse_choice


def convert_to_integer(value: Any) -> int | None:
    """Convert an integer, an integral float or the text of either without rounding. Otherwise return None."""
    try:
        return int(value) if isinstance(value, str) else operator.index(value)
    except (TypeError, ValueError):
        number = convert_to_float(value)
        return int(number) if number.is_integer() else None


def convert_to_float(value: Any) -> float:
    """Return NaN if `value` is not a number."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def parse_integer(name: str, value: Any, minimum: int = 1) -> int:
    number = None if isinstance(value, bool) else convert_to_integer(value)
    if number is None or number < minimum:
        raise UsageError(f"{format_option(name)} must be an integer of at least {minimum}, not {value!r}.")
    return number


def parse_count(name: str, value: Any) -> int:
    return parse_integer(name, value, minimum=0)


def parse_integer_or_auto(name: str, value: Any, minimum: int = 1) -> int | Literal["auto"]:
    return "auto" if str(value).strip().casefold() == "auto" else parse_integer(name, value, minimum)


def parse_number(name: str, value: Any, maximum: float = math.inf) -> float:
    """Parse a finite number from 0 to `maximum`."""
    if not (math.isfinite(number := convert_to_float(value)) and 0 <= number <= maximum):
        bounds = "of at least 0" if maximum == math.inf else f"from 0 to {maximum:g}"
        raise UsageError(f"{format_option(name)} must be a number {bounds}, not {value!r}.")
    return number


def parse_fraction(name: str, value: Any) -> float:
    return parse_number(name, value, maximum=1)


def parse_strings(name: str, value: Any) -> tuple[str, ...]:
    """Parse one value or several into distinct strings, without splitting at commas."""
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(dict.fromkeys(map(str, items)))


def parse_comma_list(name: str, value: Any) -> tuple[str, ...]:
    """Parse a comma-separated string into distinct items. The items of a sequence are not split."""
    items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    return parse_strings(name, items)
