"""Options for scoring feature subsets. Imports no NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from fsel.errors import UsageError, format_option, format_parameter, format_unknown_choice
from fsel.selection.config import SelectionConfig, get_applicable_preset, parse_parameters, parse_subset_sizes
from fsel.selectors.registry import find_method
from fsel.utils.options import Config, declare_option, parse_comma_list, parse_count, parse_integer

# For each task, the metrics that are always reported and those that `metrics` can add.
_METRICS = {
    "cluster": (("acc", "nmi"), ("ari", "redundancy", "reconstruction")),
    "classify": (("acc", "balanced_acc"), ("auc", "sensitivity", "specificity")),
    "regress": (("r2",), ()),
    "survival": (("c_index",), ()),
}
_PREDICTION_TASKS = ("classify", "regress", "survival")
_TASKS_BY_OPTION = {
    "runs": ("cluster",),
    "init": ("cluster",),
    "classifier": ("classify",),
    **dict.fromkeys(
        ("folds", "repeats", "permutations", "test", "test_labels", "predictions"), _PREDICTION_TASKS
    ),
}


def _parse_metrics(name: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item.casefold() for item in parse_comma_list(name, value)))


def _parse_sizes_or_auto(name: str, value: Any) -> list[int] | Literal["auto"] | None:
    return (
        "auto" if isinstance(value, str) and value.strip().casefold() == "auto" else parse_subset_sizes(value)
    )


@dataclass(frozen=True, kw_only=True)
class EvaluationConfig(Config):
    """The protocol by which a subset is scored."""

    task: str = declare_option(
        "cluster",
        "cluster|classify|regress|survival",
        "k-means (the default), or cross-validation with preprocessing and selection inside each fold.",
    )
    metrics: tuple[str, ...] = declare_option(
        (),
        "A,B",
        "Further scores. cluster: ari, redundancy, reconstruction. classify: auc, sensitivity, specificity.",
        _parse_metrics,
        repeatable=True,
    )
    runs: int = declare_option(20, "N", "k-means runs for each subset. Default: 20.", parse_integer)
    init: str = declare_option("random", "random|k-means++", "The k-means initialization. Default: random.")
    classifier: str = declare_option(
        "knn", "knn|lda|svm|logistic", "The model of --task classify. Default: knn."
    )
    folds: int = declare_option(
        5, "N", "Cross-validation folds. Default: 5.", partial(parse_integer, minimum=2)
    )
    repeats: int = declare_option(
        1, "N", "Repeats of cross-validation, on new folds. Default: 1.", parse_integer
    )
    permutations: int = declare_option(
        0, "N", "Add a p-value from N permutations of the labels.", parse_count
    )
    clusters: int | None = None  # None: the number of classes
    seed: int = 0

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """`clusters` and `seed` are shared with the method, but an estimated cluster count is for the method alone."""
        shared = SelectionConfig.from_options({name: options.get(name) for name in ("clusters", "seed")})
        n_clusters = shared.clusters if isinstance(shared.clusters, int) else None
        config = replace(super().from_options(options), clusters=n_clusters, seed=shared.seed)
        for name in ("test", "test_labels", "predictions"):
            if options.get(name) is not None:
                config._check_task(name)
        if options.get("test") is not None:
            for name in {"folds", "repeats", "permutations"}.intersection(config.list_changed_options()):
                raise UsageError(
                    f"{format_option(name)} applies to cross-validation, not to {format_option('test')}."
                )
        return config

    def __post_init__(self) -> None:
        for name in self.list_changed_options():
            self._check_task(name)
        available = sum(_METRICS[self.task], ())
        for metric in (metric for metric in self.metrics if metric not in available):
            for task in (task for task, metrics in _METRICS.items() if metric in sum(metrics, ())):
                raise UsageError(
                    f"{format_option('metrics', metric)} applies to {format_option('task', task)}, "
                    f"not to {format_option('task', self.task)}."
                )
            raise UsageError(format_unknown_choice("metric", metric, available))

    @property
    def model(self) -> str:
        """The name of the model that a prediction task fits."""
        return {"regress": "ridge", "survival": "cox"}.get(self.task, self.classifier)

    @property
    def main_metric(self) -> str:
        """The statistic of the permutation test."""
        return "auc" if "auc" in self.metrics else _METRICS[self.task][0][-1]

    def list_metrics(self) -> list[str]:
        """Return the task's own metrics and the requested ones. `auc` brings sensitivity and specificity."""
        implied = ("sensitivity", "specificity") if "auc" in self.metrics else ()
        return list(dict.fromkeys(_METRICS[self.task][0] + self.metrics + implied))

    def apply_target_type(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return `options` with a continuous target type if the task needs one and the caller chose none."""
        is_implied = self.task == "regress" and options.get("target_type") in (None, "auto")
        return {**options, "target_type": "continuous"} if is_implied else dict(options)

    def _check_task(self, option_name: str) -> None:
        if self.task not in (tasks := _TASKS_BY_OPTION.get(option_name, (self.task,))):
            required = " or ".join(format_option("task", task) for task in tasks)
            raise UsageError(
                f"{format_option(option_name)} applies to {required}, not to {format_option('task', self.task)}."
            )


@dataclass(frozen=True, kw_only=True)
class ComparisonConfig(Config):
    """What is scored, at which subset sizes, and on which samples."""

    method: tuple[str, ...] = declare_option(
        (), "A,B", "The methods to score.", parse_comma_list, flags=("-m", "--method"), repeatable=True
    )
    # A path, a Ranking, or a sequence of names or indices.
    ranking: Any = declare_option(None, "FILE", "A ranking to score: fsel's, or a list of names or indices.")
    k: list[int] | Literal["auto"] | None = declare_option(
        None, "N,N,...|auto", "Subset sizes. Default: 50,100,...,300.", _parse_sizes_or_auto, flags=("-k",)
    )
    # Any source of data, and a path or the labels themselves.
    test: Any = declare_option(
        None, "FILE", "A second cohort, on which the model from FILE is scored unchanged."
    )
    test_labels: Any = declare_option(None, "FILE", "The sample sheet of --test. Default: that of --labels.")
    selections: tuple[SelectionConfig, ...] = ()  # one for each method

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        config = super().from_options(options)
        parameters = parse_parameters("params", options.get("params") or {})
        if config.method and config.ranking is not None:
            raise UsageError(
                f"Give either {format_option('method')} or {format_option('ranking')}, not both."
            )
        if config.test is None and config.test_labels is not None:
            raise UsageError(f"{format_option('test_labels')} needs {format_option('test', 'FILE')}.")
        if not config.method:
            inapplicable = [format_parameter(name) for name in parameters]
            inapplicable += [format_option(name) for name in ("scale", "tune", "preset") if options.get(name)]
            inapplicable += [format_option("k", "auto")] * (config.k == "auto")
            if inapplicable:
                raise UsageError(
                    f"{inapplicable[0]} applies to a method. Give {format_option('method')}, or leave it out."
                )
        return replace(config, selections=_build_selections(config.method, {**options, "params": parameters}))


def _build_selections(names: tuple[str, ...], options: Mapping[str, Any]) -> tuple[SelectionConfig, ...]:
    """A parameter, or `tune`, goes to each method that supports it. If none does, the first reports the error."""
    methods = list({method.name: method for method in map(find_method, names)}.values())
    selections = []
    for method in methods:
        parameters = {
            name: value
            for name, value in options["params"].items()
            if method.has_parameter(name) or not any(other.has_parameter(name) for other in methods)
        }
        tune = options.get("tune") and (
            bool(method.get_grid()) or not any(other.get_grid() for other in methods)
        )
        preset = get_applicable_preset(options.get("preset"), method, methods)
        selections.append(
            SelectionConfig.from_options(
                {**options, "method": method.name, "params": parameters, "tune": tune, "preset": preset}
            )
        )
    return tuple(selections)
