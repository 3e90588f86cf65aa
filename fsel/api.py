"""The Python interface. Each keyword has the name and the meaning of the command-line option."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from fsel.dataset import Dataset
from fsel.errors import FselWarning, UsageError, name_file_in_errors
from fsel.evaluation.config import ComparisonConfig, EvaluationConfig
from fsel.io.config import LoadConfig
from fsel.io.load import load_dataset
from fsel.io.ranking_file import read_feature_options
from fsel.preprocessing.config import PreprocessingConfig
from fsel.preprocessing.pipeline import PreprocessedData, preprocess_dataset
from fsel.ranking import Ranking
from fsel.selection.checks import can_stream, suggest_streaming
from fsel.selection.config import RankingConfig, SelectionConfig
from fsel.selection.pipeline import rank_features
from fsel.selectors.registry import DEFAULT_METHOD
from fsel.utils.executor import use_scheduler
from fsel.utils.messages import MessageCollector, collect_messages
from fsel.utils.threads import limit_threads

if TYPE_CHECKING:
    from fsel.evaluation.result import EvaluationResult


class MatrixLike(Protocol):
    """A sparse matrix, a data frame or an AnnData object."""

    @property
    def shape(self) -> tuple[int, ...]: ...


PathLike: TypeAlias = str | os.PathLike[str]
DataSource: TypeAlias = ArrayLike | MatrixLike | Dataset | PathLike
Names: TypeAlias = str | Sequence[str]
SampleField: TypeAlias = Names | ArrayLike
FeatureSet: TypeAlias = Names | ArrayLike | os.PathLike[str]


def load(
    path: DataSource,
    *,
    matrix: str | None = None,
    samples: str | None = None,
    sample_columns: str | None = None,
    annotations: Names | None = None,
    na_values: Names | None = None,
    decimal: str | None = None,
    feature_names: Names | None = None,
    feature_annotations: PathLike | None = None,
    labels: PathLike | None = None,
    sample_id: str | None = None,
    join: str | None = None,
    target: str | None = None,
    event: SampleField | None = None,
    batch: SampleField | None = None,
    covariates: SampleField | Mapping[str, ArrayLike] | None = None,
    groups: SampleField | None = None,
    all_fields: bool = False,
) -> Dataset:
    """Read a data matrix with its names and sample metadata. The values are returned as stored.

    Parameters
    ----------
    path : str, path-like, data frame or AnnData
        A file in a supported format, a 10x directory, "-" for standard input, or data in memory.
    matrix : str, optional
        The MAT variable, HDF5 dataset, layer or sheet to read.
    samples : {"rows", "columns"}, optional
        The axis of the file that holds the samples. Inferred by default.
    sample_columns : str, optional
        A glob that matches the sample columns of a table with features in rows.
    annotations : str or sequence of str, optional
        Further table columns that are not data.
    na_values : str or sequence of str, optional
        Further spellings of a missing value.
    decimal : {".", ","}, optional
        The decimal mark, where it is ambiguous.
    feature_names : str or sequence of str, optional
        The annotation that names the features, or the names themselves.
    feature_annotations : str or path-like, optional
        A table of feature annotations, joined by feature ID.
    labels : str or path-like, optional
        A sample sheet or label file.
    sample_id : str, optional
        The column with the sample IDs, in the data or the sample sheet.
    join : {"id", "position"}, optional
        How labels are joined to the samples. By default by ID, unless one side has no IDs.
    target : str, optional
        The column, variable or `obs` key with the labels, or "first" or "last".
    event : str or array-like of shape (n_samples,), optional
        The event indicator, which makes the target a survival time.
    batch : str, sequence of str or array-like of shape (n_samples,), optional
        The fields that hold batches, or the batch of each sample.
    covariates : str, sequence of str, mapping or data frame, optional
        The fields to adjust for, or their values by name.
    groups : str or array-like of shape (n_samples,), optional
        The field that holds subjects, the subject of each sample, or "none". Detected by default.
    all_fields : bool, default False
        Also return every field that describes the samples, as `Dataset.sample_fields`.

    Returns
    -------
    Dataset
        Samples in rows.

    Raises
    ------
    DataError
        If the file is unreadable or ambiguous.
    UsageError
        If an option is invalid.

    Examples
    --------
    >>> import fsel
    >>> fsel.load("sample_data/counts.tsv", labels="sample_data/sheet.csv", target="group").shape
    (24, 300)
    """
    config = LoadConfig.from_options(locals())
    with _collect_and_warn(path):
        return load_dataset(path, config)


def rank(
    X: DataSource,
    y: ArrayLike | None = None,
    *,
    method: str = DEFAULT_METHOD,
    k: int | str | None = None,
    params: Mapping[str, Any] | None = None,
    clusters: int | str | None = None,
    scale: str | None = None,
    preset: str | None = None,
    seed: int = 0,
    tune: bool = False,
    stability: int = 0,
    stats: bool = False,
    fdr: float | None = None,
    normalize: str = "auto",
    missing: str = "error",
    max_missing: float | None = None,
    min_count: float | None = None,
    min_samples: int | None = None,
    include: FeatureSet | None = None,
    exclude: FeatureSet | None = None,
    exclude_pattern: str | None = None,
    index_base: int | None = None,
    contrast: Names | None = None,
    target_type: str = "auto",
    matrix: str | None = None,
    samples: str | int | None = None,
    sample_columns: str | None = None,
    annotations: Names | None = None,
    na_values: Names | None = None,
    decimal: str | None = None,
    feature_names: Names | None = None,
    feature_annotations: PathLike | None = None,
    labels: PathLike | None = None,
    sample_id: str | None = None,
    join: str | None = None,
    target: str | None = None,
    event: SampleField | None = None,
    batch: SampleField | None = None,
    covariates: SampleField | Mapping[str, ArrayLike] | None = None,
    groups: SampleField | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    **method_parameters: Any,
) -> Ranking:
    """Rank the features of a matrix, best first.

    Parameters
    ----------
    X : array-like, sparse matrix, data frame, AnnData, Dataset or path
        Data of shape (n_samples, n_features). It is not modified.
    y : array-like of shape (n_samples,), optional
        Classes or a continuous target, with None, NaN or "" for an unlabeled sample. An unsupervised method
        receives only the number of classes.
    method : str, default "auto"
        A name from `fsel methods`.
    k : int or "auto", optional
        The number of features to select. By default all are ranked.
    params : mapping, optional
        Parameters of the method, as an alternative to `method_parameters`.
    clusters : int or "auto", optional
        The number of clusters. By default the number of classes, or an estimate if there are no labels.
    scale : {"none", "center", "standard", "unit"}, optional
        Column scaling before the method runs. Each method has its own default.
    preset : {"paper"}, optional
        The authors' scaling, parameters and solver in place of fsel's defaults. `scale` and parameters override it.
    seed : int, default 0
        The seed of all random choices.
    tune : bool, default False
        Choose the parameters from the method's grid.
    stability : int, default 0
        The number of resamples behind the `frequency` column.
    stats : bool, default False
        Add the columns `class`, `effect`, `p_value` and `fdr`. The method must read labels.
    fdr : float, optional
        In place of `k`, select the features with at most this false discovery rate.
    normalize : {"auto", "none", "log", "lognorm", "tmm", "log2", "clr"}, default "auto"
        The normalization. "auto" follows the assay, and leaves a matrix without names unchanged.
    missing : {"error", "drop", "mean", "median", "min"}, default "error"
        How to handle missing values.
    max_missing : float, optional
        Drop features that are missing in a larger fraction of the samples.
    min_count, min_samples : float and int, optional
        A feature needs `min_count` in `min_samples` samples. The defaults follow the assay.
    include, exclude : sequence of names or indices, boolean mask or path-like, optional
        Features to rank first, and features to leave out.
    exclude_pattern : str, optional
        A regular expression for the names of features to leave out.
    index_base : {0, 1}, optional
        The first index in `include` and `exclude`. 0 by default.
    contrast : str or sequence of str, optional
        Two classes A and B. Only their samples are used, and effects are A minus B.
    target_type : {"auto", "classes", "continuous"}, default "auto"
        How to interpret numeric labels.
    matrix, samples, sample_columns, annotations, na_values, decimal, feature_names, feature_annotations
        As in `load`.
    labels, sample_id, join, target, event, batch, covariates, groups
        As in `load`.
    threads : int, optional
        The maximum number of threads.
    scheduler : str, optional
        The address or scheduler file of a Dask cluster that runs folds, resamples and block passes.
    **method_parameters
        Parameters of the method, such as `alpha=10`.

    Returns
    -------
    Ranking
        The selected features with their scores.

    Raises
    ------
    DataError
        If the data is invalid or does not suit the method.
    UsageError
        If an option or a parameter is invalid.

    Examples
    --------
    >>> import fsel
    >>> len(fsel.rank("sample_data/planted.csv", method="ndfs", k=10, alpha=10).names)
    10
    """
    options = _merge_options(locals())
    selection, config = SelectionConfig.from_options(options), RankingConfig.from_options(options)
    may_stream = can_stream(selection, config)
    with _collect_and_warn(X, threads, scheduler) as messages, suggest_streaming(may_stream):
        ranking = rank_features(_load_and_preprocess(X, options, may_stream=may_stream), selection, config)
    ranking.notes, ranking.warnings = messages.notes, messages.warnings
    return ranking


def evaluate(
    X: DataSource,
    y: ArrayLike | None = None,
    *,
    method: Names | None = None,
    ranking: Ranking | Sequence[int | str] | PathLike | None = None,
    k: int | str | Sequence[int] | None = None,
    task: str = "cluster",
    runs: int | None = None,
    init: str | None = None,
    metrics: Names = (),
    folds: int | None = None,
    classifier: str | None = None,
    repeats: int | None = None,
    permutations: int | None = None,
    test: DataSource | None = None,
    test_labels: PathLike | ArrayLike | None = None,
    params: Mapping[str, Any] | None = None,
    clusters: int | str | None = None,
    scale: str | None = None,
    preset: str | None = None,
    seed: int = 0,
    tune: bool = False,
    normalize: str = "auto",
    missing: str = "error",
    max_missing: float | None = None,
    min_count: float | None = None,
    min_samples: int | None = None,
    include: FeatureSet | None = None,
    exclude: FeatureSet | None = None,
    exclude_pattern: str | None = None,
    index_base: int | None = None,
    contrast: Names | None = None,
    target_type: str = "auto",
    matrix: str | None = None,
    samples: str | int | None = None,
    sample_columns: str | None = None,
    annotations: Names | None = None,
    na_values: Names | None = None,
    decimal: str | None = None,
    feature_names: Names | None = None,
    feature_annotations: PathLike | None = None,
    labels: PathLike | None = None,
    sample_id: str | None = None,
    join: str | None = None,
    target: str | None = None,
    event: SampleField | None = None,
    batch: SampleField | None = None,
    covariates: SampleField | Mapping[str, ArrayLike] | None = None,
    groups: SampleField | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    **method_parameters: Any,
) -> "EvaluationResult":
    """Score methods or a ranking, beside all features and random subsets.

    Parameters
    ----------
    X, y
        As in `rank`.
    method : str or sequence of str, optional
        The methods to score.
    ranking : Ranking, sequence of names or indices, or path, optional
        A fixed ranking to score instead of a method.
    k : int, sequence of int or "auto", optional
        The subset sizes. By default 50, 100, ..., 300.
    task : {"cluster", "classify", "regress", "survival"}, default "cluster"
        k-means, or cross-validation with selection inside each fold.
    runs : int, default 20
        The number of k-means runs for each subset.
    init : {"random", "k-means++"}, default "random"
        The k-means initialization.
    metrics : str or sequence of str, optional
        Further scores: "ari", "redundancy" or "reconstruction" for clustering, and "auc", "sensitivity" or
        "specificity" for classification.
    folds : int, default 5
        The number of cross-validation folds.
    classifier : {"knn", "lda", "svm", "logistic"}, default "knn"
        The classifier of `task="classify"`.
    repeats : int, default 1
        The number of repeats of cross-validation, each on new folds.
    permutations : int, default 0
        The number of label permutations behind the `p_value` column.
    test : array-like, sparse matrix, data frame, AnnData, Dataset or path, optional
        A second cohort. The model is fitted on `X` alone and scored on `test`, matched by feature name.
    test_labels : path or array-like, optional
        The sample sheet or the labels of `test`.
    **method_parameters
        Parameters of the method. All other keywords are as in `rank`.

    Returns
    -------
    list of dict
        One row for each method and subset size, in a form that `pandas.DataFrame` accepts. The list also has the
        attributes `predictions`, `notes` and `warnings`.

    Examples
    --------
    >>> import fsel
    >>> [row["method"] for row in fsel.evaluate("sample_data/planted.csv", method="lapscore", k=10)]
    ['lapscore', 'all', 'random']
    """
    options = _merge_options(locals())
    comparison, config = ComparisonConfig.from_options(options), EvaluationConfig.from_options(options)

    from fsel.evaluation.pipeline import evaluate_features, read_comparison_inputs

    with _collect_and_warn(X, threads, scheduler) as messages:
        comparison = read_comparison_inputs(comparison, LoadConfig.from_options(options), index_base)
        result = evaluate_features(
            _load_and_preprocess(X, config.apply_target_type(options)), comparison, config
        )
    result.notes, result.warnings = messages.notes, messages.warnings
    return result


def _merge_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the two ways to pass method parameters, and the two ways to pass labels."""
    if arguments["y"] is not None and (arguments["labels"] is not None or arguments["target"] is not None):
        raise UsageError("Give the labels either as `y` or with `labels` and `target`, not both.")
    options = dict(arguments, params={**(arguments["params"] or {}), **arguments["method_parameters"]})
    if arguments["y"] is not None:
        options["labels"] = arguments["y"]
    if not isinstance(arguments["samples"], str | None):  # the Relief methods have a parameter of this name
        options["params"]["samples"] = options.pop("samples")
    return options


def _load_and_preprocess(
    source: DataSource, options: Mapping[str, Any], *, may_stream: bool = False
) -> PreprocessedData:
    load_config = LoadConfig.from_options(options)
    preprocessing_config = read_feature_options(PreprocessingConfig.from_options(options))
    return preprocess_dataset(load_dataset(source, load_config, may_stream=may_stream), preprocessing_config)


@contextmanager
def _collect_and_warn(
    source: DataSource, threads: int | None = None, scheduler: str | None = None
) -> Iterator[MessageCollector]:
    """Run a call under the thread limit, and issue its warnings as FselWarning from the caller's frame."""
    with (
        limit_threads(threads),
        use_scheduler(scheduler),
        name_file_in_errors(source),
        collect_messages(propagate=False) as messages,
    ):
        yield messages
    for message in messages.warnings:
        warnings.warn(message, FselWarning, stacklevel=4)
