"""Evaluation by clustering: k-means on the selected features, scored against the classes."""

from collections.abc import Sequence

import numpy as np

from fsel.clustering import agreement
from fsel.clustering.kmeans import run_kmeans
from fsel.errors import DataError, format_option
from fsel.evaluation.candidates import RANDOM_SUBSET_COUNT, Candidate, draw_random_subsets, report_messages
from fsel.evaluation.config import EvaluationConfig
from fsel.evaluation.prediction import require_task_target
from fsel.evaluation.result import EvaluationResult, Row
from fsel.evaluation.subset_metrics import compute_reconstruction_error, compute_redundancy
from fsel.linalg.matrix import Matrix
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.utils.array_types import Array, Values
from fsel.utils.memory import require_memory
from fsel.utils.progress import track_progress
from fsel.utils.threads import limit_blas_to_one_thread, map_parallel

_MAX_DENSIFIED_VALUES = 1e6
_AGREEMENT_METRICS = {
    "acc": agreement.compute_matched_accuracy,
    "nmi": agreement.compute_nmi,
    "ari": agreement.compute_ari,
}
_SUBSET_METRICS = {"redundancy": compute_redundancy, "reconstruction": compute_reconstruction_error}


def evaluate_by_clustering(
    data: PreprocessedData,
    candidates: Sequence[Candidate],
    config: EvaluationConfig,
    baseline_ks: Sequence[int],
) -> EvaluationResult:
    """Score `candidates`, then all features, then random subsets at `baseline_ks` or else at the selected sizes."""
    get_cluster_count(data, config)
    jobs: list[tuple[str, int, Array | None]] = []
    rankings: list[Ranking] = []
    for candidate in candidates:
        subsets = candidate.select_subsets(data)
        rankings += report_messages(subsets.rankings)
        subsets.require_features(candidate.name)
        jobs += [(candidate.name, len(subset), subset) for (subset,) in subsets.entries]
    n_candidate_rows = len(jobs)
    jobs += [("random", k, None) for k in baseline_ks or sorted({k for _, k, _ in jobs})]

    def score_job(job: tuple[str, int, Array | None]) -> Row:
        name, k, subset = job
        scores = (
            score_random_subsets(data, k, config) if subset is None else score_subset(data, subset, config)
        )
        return {"method": name, "k": k, **scores}

    all_features_row = score_job(("all", len(data.kept), data.kept))
    with limit_blas_to_one_thread():
        rows = list(track_progress(map_parallel(score_job, jobs), "Clustering", len(jobs)))
    rows.insert(n_candidate_rows, all_features_row)
    return EvaluationResult(rows, next(iter(rankings), None))


def get_class_codes(data: PreprocessedData) -> Array:
    """Return the class of each sample from 0, with -1 for an unlabeled sample."""
    return require_task_target(data, "cluster").values


def get_cluster_count(data: PreprocessedData, config: EvaluationConfig) -> int:
    classes = get_class_codes(data)
    n_clusters = config.clusters or int(classes.max()) + 1
    if n_clusters > len(classes):
        raise DataError(
            f"{n_clusters} clusters need more samples than the data's {len(classes)}. Lower "
            f"{format_option('clusters')}."
        )
    return n_clusters


def score_subset(data: PreprocessedData, features: Array, config: EvaluationConfig) -> dict[str, float]:
    """Return the score columns for `features`, whose order does not matter."""
    return _summarize_runs([_run_clustering(data, np.sort(features), config, config.runs, config.seed)])


def score_random_subsets(data: PreprocessedData, k: int, config: EvaluationConfig) -> dict[str, float]:
    """Divide the runs among several random subsets, so that the standard deviation includes that between subsets."""
    run_counts = list(map(len, np.array_split(np.arange(config.runs), min(RANDOM_SUBSET_COUNT, config.runs))))
    subsets = draw_random_subsets(data, k, len(run_counts), config.seed)
    seeds = np.random.SeedSequence(config.seed).generate_state(len(run_counts)).tolist()
    draws = zip(subsets, run_counts, seeds, strict=True)
    return _summarize_runs(
        [_run_clustering(data, subset, config, n_runs, seed) for subset, n_runs, seed in draws]
    )


def _run_clustering(
    data: PreprocessedData, features: Array, config: EvaluationConfig, n_runs: int, seed: int
) -> dict[str, list[float]]:
    """Return the values of each metric. Unlabeled samples are clustered but not scored."""
    classes, values = get_class_codes(data), data.dataset.X
    partitions = run_kmeans(
        _get_points(values, features), get_cluster_count(data, config), n_runs, seed, config.init
    ).labels
    tables = [
        agreement.build_contingency_table(classes[classes >= 0], labels[classes >= 0])
        for labels in partitions
    ]
    scores = {}
    for name in config.list_metrics():
        if name in _AGREEMENT_METRICS:
            scores[name] = [_AGREEMENT_METRICS[name](table) for table in tables]
        else:
            matrix = data.workspace.get_or_compute(
                "uncorrected", lambda: Matrix.from_values(values, data.usable)
            )
            scores[name] = [_SUBSET_METRICS[name](matrix, np.flatnonzero(np.isin(data.usable, features)))]
    return scores


def _get_points(values: Values, features: Array) -> Values:
    """Return the columns `features`, as a dense array unless they are sparse and numerous."""
    n_values = values.shape[0] * len(features)
    is_whole = len(features) == values.shape[1]
    if not isinstance(values, np.ndarray) and n_values > _MAX_DENSIFIED_VALUES:
        return values if is_whole else values[:, features]
    require_memory(values.dtype.itemsize * values.size + 24 * n_values, "Clustering")
    if isinstance(values, np.ndarray):
        return values if is_whole else values[:, features].astype(np.float64, copy=False)
    return values[:, features].toarray().astype(np.float64, copy=False)


def _summarize_runs(results: list[dict[str, list[float]]]) -> dict[str, float]:
    summary = {}
    for name in results[0]:
        values = np.concatenate([result[name] for result in results])
        summary[name] = float(values.mean())
        if name in _AGREEMENT_METRICS:
            summary[f"{name}_std"] = float(values.std())
    return summary
