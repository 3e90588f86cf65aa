"""Choice of a method's parameters from its grid, without labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from fsel.errors import DataError
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selection.config import SelectionConfig
from fsel.selection.runner import run_method_for_sizes
from fsel.utils.array_types import Array
from fsel.utils.progress import track_progress

_KMEANS_RUNS = 10


def list_grid_points(config: SelectionConfig) -> list[dict[str, Any]]:
    """Return the grid points of the parameters that `config` does not set, with the defaults first."""
    grid = {name: values for name, values in config.method.get_grid().items() if name not in config.params}
    default = {name: config.parameters[name] for name in grid}
    points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [default, *(point for point in points if point != default)]


def score_subset_quality(data: PreprocessedData, config: SelectionConfig, features: Array) -> float:
    """Return the mean cluster agreement of `features`; larger is better. It never reads the labels."""
    from fsel.selection.cluster_agreement import compute_cluster_agreement

    return float(compute_cluster_agreement(data, config, features, _KMEANS_RUNS).mean())


def find_best_grid_point(qualities: Sequence[float] | Array) -> int:
    """Return the index of the first maximum. NaN marks a grid point that failed."""
    return int(np.argmax(np.nan_to_num(np.round(qualities, 9), nan=-np.inf)))


def tune_parameters(
    data: PreprocessedData, config: SelectionConfig, ks: Sequence[int]
) -> tuple[SelectionConfig, dict[int, Ranking], dict[str, Any]]:
    """Return (`config` at the grid point of best mean quality, its rankings, the report of all grid points)."""
    quality_cache: dict[bytes, float] = {}

    def score_ranking(ranking: Ranking) -> float:
        if ranking.is_degenerate:
            raise DataError(f"Most of the top {len(ranking)} features tie with others.")
        if (key := np.sort(ranking.indices).tobytes()) not in quality_cache:
            quality_cache[key] = score_subset_quality(data, config, ranking.indices)
        return quality_cache[key]

    points = list_grid_points(config)
    records: list[dict[str, Any]] = []
    for point in track_progress(points, "Tuning", len(points)):
        candidate = replace(config, params={**config.params, **point}, tune=False)
        try:
            rankings = run_method_for_sizes(data, candidate, ks)
            records.append(
                {"parameters": point, "quality": np.mean([score_ranking(rankings[k]) for k in ks])}
            )
        except DataError as error:
            records.append({"parameters": point, "quality": np.nan, "failure": str(error)})
            continue
        if find_best_grid_point([record["quality"] for record in records]) == len(records) - 1:
            best = candidate, rankings, point
    if all("failure" in record for record in records):
        raise DataError(records[0]["failure"])
    return best[0], best[1], {"chosen": best[2], "k": list(ks), "cells": records}
