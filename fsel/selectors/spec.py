"""The declaration of a method and its parameters. Imports no NumPy."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from fsel.errors import UsageError, format_parameter, format_unknown_choice
from fsel.utils.options import convert_to_float

if TYPE_CHECKING:
    from fsel.selectors.context import SelectorResult

SURVEY_WEIGHTS = tuple(float(f"1e{power}") for power in range(-8, 9, 2))
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class ParameterSpec:
    """A parameter of a method. If `default` is None, the method derives the value from the data."""

    name: str
    kind: type
    default: Any
    help: str
    choices: tuple[Any, ...] = ()
    exclusive_minimum: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    grid: tuple[Any, ...] = ()  # searched by `tune` and by the benchmark

    def parse_value(self, value: Any) -> Any:
        """Convert a string or a Python value to `kind`. Raise UsageError if it is outside the domain."""
        text = str(value).strip().casefold()
        if self.default is None and text in ("none", "auto"):
            return None
        if self.choices or self.kind is bool:
            choices = (
                _BOOLEANS if self.kind is bool else {str(item).casefold(): item for item in self.choices}
            )
            if text not in choices:
                raise UsageError(format_unknown_choice(self.name, str(value), list(choices)))
            return choices[text]
        number = convert_to_float(text)
        if not (
            math.isfinite(number)
            and (self.kind is float or number.is_integer())
            and (self.exclusive_minimum is None or number > self.exclusive_minimum)
            and (self.minimum is None or number >= self.minimum)
            and (self.maximum is None or number <= self.maximum)
        ):
            raise UsageError(f"{self.name} must be {self.describe_domain()}, not {value!r}.")
        return self.kind(number)

    def describe_domain(self) -> str:
        if self.choices or self.kind is bool:
            return ", ".join(map(str, self.choices or ("true", "false")))
        limits = {"above": self.exclusive_minimum, "at least": self.minimum, "at most": self.maximum}
        bounds = " and ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
        return f"{'an integer' if self.kind is int else 'a number'} {bounds}".strip()


@dataclass(frozen=True)
class SizeLimit:
    """The largest input that a method accepts."""

    max_samples: float = math.inf
    max_features: float = math.inf
    max_min_dimension: float = math.inf  # bound on min(n_samples, n_features)
    max_values: float = math.inf  # bound on n_samples × n_features, zeros included

    def allows_shape(self, n_samples: int, n_features: int) -> bool:
        return (
            n_samples <= self.max_samples
            and n_features <= self.max_features
            and min(n_samples, n_features) <= self.max_min_dimension
            and n_samples * n_features <= self.max_values
        )

    def __str__(self) -> str:
        bounds = {
            "samples": self.max_samples,
            "features": self.max_features,
            "in the smaller dimension": self.max_min_dimension,
            "values": self.max_values,
        }
        return (
            ", ".join(f"{size:,.0f} {unit}" for unit, size in bounds.items() if size < math.inf) or "memory"
        )


@dataclass(frozen=True)
class PresetSpec:
    """Defaults that replace those of a method. An empty preset states that the method's own defaults apply."""

    scale: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        values = ({"scale": self.scale} if self.scale else {}) | dict(self.parameters)
        settings = (
            f"{name}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in values.items()
        )
        return ", ".join(settings) or "the defaults"


@dataclass(frozen=True)
class MethodSpec:
    """The declaration that drives a method's help, validation, tuning, documentation and contract tests.

    `solver` is "module:function" under `fsel.selectors`, called as function(context, **parameters). Parameters
    from GRAPH_PARAMETERS reach it through `context.get_graph()` and not as arguments.
    """

    name: str
    summary: str
    citation: str
    solver: str
    details: str  # Markdown: the criterion, the score, and any departure from the paper
    cost: str  # in n samples, d features, c clusters, k selected features and z stored values
    supervision: Literal["unsupervised", "supervised", "semi-supervised"] = "unsupervised"
    scale: str = "none"
    parameters: tuple[ParameterSpec, ...] = ()
    depends_on_k: bool = False  # a smaller selection is not a prefix of a larger one
    uses_clusters: bool = False
    reads_counts: bool = False  # the method receives the values before normalization, and scores each batch
    streams: bool = False  # the method needs a few passes over row blocks, so a large input is not loaded
    continuous_target: bool = False
    survival_target: bool = False  # the method takes survival times with events, and no other target
    # The parameters that fix a sparse model's penalty. If all are None, a given k sets the penalty.
    penalty_parameters: tuple[str, ...] = ()
    # For a method that reads the values before scaling and batch correction.
    unsupported_options: tuple[Literal["scale", "batch"], ...] = ()
    # Returns True for the parameter values with which a supervised method runs without labels.
    unsupervised_when: Callable[[Mapping[str, Any]], bool] | None = None
    # Maps a parameter of some variants to (the parameter that selects the variant, those variants).
    applies_when: Mapping[str, tuple[str, tuple[Any, ...]]] = field(default_factory=dict, compare=False)
    limit: SizeLimit = SizeLimit()
    paper: PresetSpec | None = None  # the method as its authors defined it, for `preset="paper"`
    keywords: tuple[str, ...] = ()  # common names, used to suggest this method for an unknown name

    def has_parameter(self, name: str) -> bool:
        return any(parameter.name == _normalize_parameter_name(name) for parameter in self.parameters)

    def get_parameter(self, name: str) -> ParameterSpec:
        parameters = {parameter.name: parameter for parameter in self.parameters}
        if (key := _normalize_parameter_name(name)) not in parameters:
            raise UsageError(format_unknown_choice(f"{self.name} parameter", name, list(parameters)))
        return parameters[key]

    def resolve_parameters(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Return the value of every parameter: the parsed `overrides`, and defaults for the others."""
        values = {parameter.name: parameter.default for parameter in self.parameters}
        for name, value in overrides.items():
            parameter = self.get_parameter(name)
            values[parameter.name] = parameter.parse_value(value)
        for name, (switch, variants) in self.applies_when.items():
            if values[name] != self.get_parameter(name).default and values[switch] not in variants:
                required = " or ".join(format_parameter(switch, variant) for variant in variants)
                raise UsageError(f"{name} applies to {self.name} only with {required}. Leave it out.")
        return values

    def uses_labels(self, parameters: Mapping[str, Any]) -> bool:
        if self.unsupervised_when is not None and self.unsupervised_when(parameters):
            return False
        return self.supervision != "unsupervised"

    def is_nested(self, parameters: Mapping[str, Any]) -> bool:
        """Whether, with these parameter values, a smaller selection is a prefix of a larger one."""
        is_penalty_fixed = any(parameters[name] for name in self.penalty_parameters)
        return not self.depends_on_k and (is_penalty_fixed or not self.penalty_parameters)

    def get_grid(self) -> dict[str, tuple[Any, ...]]:
        return {parameter.name: parameter.grid for parameter in self.parameters if parameter.grid}

    def import_solver(self) -> Callable[..., "SelectorResult"]:
        module_name, function_name = self.solver.split(":")
        solver: Callable[..., SelectorResult] = getattr(
            import_module(f"fsel.selectors.{module_name}"), function_name
        )
        return solver


def _normalize_parameter_name(name: str) -> str:
    return name.replace("-", "_").replace("neighbours", "neighbors")


GRAPH_PARAMETERS = (
    ParameterSpec("neighbors", int, 5, "Neighbors of each sample in the graph.", minimum=1),
    ParameterSpec(
        "metric", str, "euclidean", "Distance between samples.", ("euclidean", "cosine", "correlation")
    ),
    ParameterSpec(
        "weighting",
        str,
        "heat",
        "Edge weights: exp(−distance²/σ²), all 1, or heat with each sample's own σ.",
        ("heat", "binary", "local"),
    ),
    ParameterSpec(
        "width",
        float,
        1.0,
        "σ as a multiple of its default, √2 times the mean distance.",
        exclusive_minimum=0,
    ),
    ParameterSpec("sigma", float, None, "σ in the data's units, in place of width.", exclusive_minimum=0),
    ParameterSpec(
        "search",
        str,
        "auto",
        "Exact neighbors, or approximate ones on 50 principal components; auto goes by the data's size.",
        ("auto", "exact", "approximate"),
    ),
)


def build_iteration_parameters(
    max_iter: int, tol: float, criterion: str
) -> tuple[ParameterSpec, ParameterSpec]:
    return (
        ParameterSpec("max_iter", int, max_iter, "Maximum number of iterations.", minimum=1),
        ParameterSpec("tol", float, tol, f"Stop when {criterion} is below this.", minimum=0),
    )
