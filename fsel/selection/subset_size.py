"""Choice of k without labels: the smallest subset whose cluster agreement is as high as any."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fsel.errors import format_option
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.cluster_agreement import compute_cluster_agreement, has_cluster_structure
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import get_known_cluster_count, run_method_for_sizes
from fsel.utils.progress import track_progress

_CANDIDATE_SIZES = (2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 75, 100, 125, 150, 200, 250, 300)
_KMEANS_RUNS = 40


def list_candidate_sizes(data: PreprocessedData) -> list[int]:
    max_size = max(min(len(data.usable), _CANDIDATE_SIZES[-1]), len(data.included), 1)
    return [k for k in _CANDIDATE_SIZES if len(data.included) <= k < max_size] + [max_size]


def choose_subset_size(
    data: PreprocessedData, config: SelectionConfig, rankings: Mapping[int, Ranking]
) -> tuple[int, list[dict[str, Any]]]:
    """Return the smallest k within one standard error of the best, and the curve."""
    curve: list[dict[str, Any]] = []
    for k in track_progress(sorted(rankings), "Choosing k", len(rankings)):
        agreement = compute_cluster_agreement(data, config, rankings[k].indices, _KMEANS_RUNS)
        curve.append(
            {
                "k": k,
                "structure_kept": agreement.mean(),
                "standard_error": agreement.std() / np.sqrt(_KMEANS_RUNS),
            }
        )
    best = max(curve, key=lambda point: point["structure_kept"])
    threshold = best["structure_kept"] - best["standard_error"] - 1e-9
    return next(point["k"] for point in curve if point["structure_kept"] >= threshold), curve


def select_with_automatic_size(data: PreprocessedData, config: SelectionConfig) -> Ranking:
    """Return the ranking of an unsupervised method at the chosen k, which is 0 if the data has no structure."""
    rankings = run_method_for_sizes(data, config, list_candidate_sizes(data))
    n_clusters = get_known_cluster_count(data, config)
    if len(data.usable) > 1 and not has_cluster_structure(data.workspace, config.seed, n_clusters):
        ranking = rankings[max(rankings)].top(len(data.included))
        ranking.diagnostics.update(structure_found=False, k_curve=[])
        ranking.warnings = [
            f"Found no structure: the features are no more correlated than noise, so {format_option('k', 'auto')} "
            f"selected nothing. To rank them anyway, give {format_option('k', 'N')}."
        ]
        return ranking
    k, curve = choose_subset_size(data, config, rankings)
    ranking = rankings[k]
    ranking.diagnostics.update(structure_found=True, k_curve=curve)
    agreement = next(point["structure_kept"] for point in curve if point["k"] == k)
    ranking.notes.append(
        f"Chose k = {k}: k-means on these features puts {agreement:.0%} of samples in the groups found."
    )
    return ranking
