"""Options for running a method. Imports no NumPy, so that a usage error is raised before data is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from fsel.errors import UsageError, format_option, format_parameter
from fsel.selectors.registry import DEFAULT_METHOD, find_method
from fsel.selectors.spec import MethodSpec, PresetSpec
from fsel.utils.options import (
    Config,
    build_choice_parser,
    declare_option,
    parse_count,
    parse_fraction,
    parse_integer,
    parse_integer_or_auto,
)

DEFAULT_K = 100  # the subset size where one is needed and none was given
SURVEY_SUBSET_SIZES = (50, 100, 150, 200, 250, 300)


def get_default_subset_sizes(n_features: int) -> list[int]:
    return [k for k in SURVEY_SUBSET_SIZES if k <= n_features] or [n_features]


def parse_subset_sizes(value: Any) -> list[int] | None:
    """Parse an integer, an iterable of integers or a string such as "50,100" into ascending sizes."""
    if value is None:
        return None
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    return sorted({parse_integer("k", item) for item in items}) or None


def get_applicable_preset(preset: Any, method: MethodSpec, methods: Iterable[MethodSpec]) -> Any:
    """In a comparison, `preset` goes to the methods that declare it. If none does, `method` reports the error."""
    return preset if method.paper or not any(other.paper for other in methods) else None


def parse_parameters(name: str, value: Mapping[str, Any] | Iterable[str]) -> dict[str, Any]:
    """Parse a mapping, or strings of the form NAME=VALUE."""
    if isinstance(value, Mapping):
        return dict(value)
    parameters: dict[str, str] = {}
    for text in value:
        key, separator, setting = (part.strip() for part in text.partition("="))
        if not separator:
            raise UsageError(f"{format_option(name)} takes NAME=VALUE, not {text!r}.")
        if parameters.setdefault(key, setting) != setting:
            raise UsageError(
                f"{format_parameter(key)} is given twice. To compare values, use `fsel benchmark`."
            )
    return parameters


@dataclass(frozen=True, kw_only=True)
class SelectionConfig(Config):
    """A method and the options that determine its result for a given subset size."""

    method: MethodSpec = declare_option(
        find_method(DEFAULT_METHOD),
        "NAME",
        f"See `fsel methods`. Default: {DEFAULT_METHOD}, which needs no labels.",
        lambda _, value: find_method(value),
        flags=("-m", "--method"),
    )
    # The parameters that the caller set, parsed and under their declared names.
    params: dict[str, Any] = declare_option(
        {},
        "NAME=VALUE",
        "A parameter of the method; see `fsel methods NAME`. Repeatable.",
        parse_parameters,
        flags=("-p", "--param"),
        repeatable=True,
    )
    clusters: int | Literal["auto"] | None = declare_option(
        None,
        "N|auto",
        "The number of clusters. Default: the number of classes, or else estimated.",
        partial(parse_integer_or_auto, minimum=2),
        flags=("-c", "--clusters"),
    )
    scale: str | None = declare_option(
        None, "none|center|standard|unit", "Column scaling before the method runs. Default: the method's."
    )
    preset: str | None = declare_option(
        None,
        "paper",
        "The authors' scaling, parameters and solver in place of fsel's defaults.",
        build_choice_parser(["paper"]),
    )
    seed: int = declare_option(0, "N", "The same seed gives the same output. Default: 0.", parse_count)
    tune: bool = declare_option(False, None, "Choose the parameters from the method's grid.")

    def __post_init__(self) -> None:
        method, resolved = self.method, self.parameters
        names = [method.get_parameter(key).name for key in self.params]
        object.__setattr__(self, "params", {name: resolved[name] for name in names})
        if self.scale not in (None, method.scale) and "scale" in method.unsupported_options:
            raise UsageError(
                f"{format_option('scale', self.scale)} does not apply to {method.name}. Leave it out."
            )
        if self.tune and not method.get_grid().keys() - self.params.keys():
            raise UsageError(
                f"{format_option('tune')} does not apply: {method.name} has no free parameter to tune. Leave it out."
            )

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of every parameter of the method."""
        return self.method.resolve_parameters({**self._preset_spec.parameters, **self.params})

    @property
    def resolved_scale(self) -> str:
        return self.scale or self._preset_spec.scale or self.method.scale

    @property
    def _preset_spec(self) -> PresetSpec:
        if self.preset is None:
            return PresetSpec()
        if self.method.paper is None:
            raise UsageError(
                f"{format_option('preset', self.preset)} does not apply to {self.method.name}, which has no "
                "published form to reproduce. Leave it out."
            )
        return self.method.paper

    @property
    def uses_labels(self) -> bool:
        return self.method.uses_labels(self.parameters)


@dataclass(frozen=True, kw_only=True)
class RankingConfig(Config):
    """The length of a ranking and its additional columns."""

    k: int | Literal["auto"] | None = declare_option(
        None,
        "N|auto",
        "The number of features to select. Default: rank all.",
        parse_integer_or_auto,
        flags=("-k",),
    )
    stability: int = declare_option(
        0, "N", "Add each feature's selection frequency over N half-samples.", parse_count
    )
    stats: bool = declare_option(False, None, "Add each feature's class, effect, p-value and FDR.")
    fdr: float | None = declare_option(
        None,
        "Q",
        "In place of -k, select the features with at most this false discovery rate.",
        parse_fraction,
    )

    has_explicit_labels: bool = False  # the caller passed labels or named a target

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        has_labels = any(options.get(name) is not None for name in ("labels", "target"))
        return replace(super().from_options(options), has_explicit_labels=has_labels)

    def __post_init__(self) -> None:
        if self.fdr is not None and self.k is not None:
            raise UsageError(f"Give either {format_option('k')} or {format_option('fdr')}, not both.")
        if self.stability == 1:
            raise UsageError(f"{format_option('stability')} needs at least 2 resamples.")
