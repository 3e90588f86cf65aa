"""Trace ratio: the subset with the largest summed between-class over summed within-class scatter."""

from itertools import count

import numpy as np

from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.filters.univariate import compute_class_scatter


def select_trace_ratio(context: SelectorContext, supervised: bool) -> SelectorResult:
    if supervised:
        between, within = compute_class_scatter(context)
    else:
        from fsel.selectors.graph.smoothness import center_by_degree, compute_roughness

        graph = context.get_graph()
        between, within = (
            center_by_degree(context.X, graph).sum_column_squares(graph.degrees),
            compute_roughness(context.X, graph),
        )
    within = np.maximum(within, 1e-14 * between)  # keeps the ratio of a perfect subset finite
    ratio, scores = -1.0, between / within
    for iteration in count(1):
        subset = np.argsort(-scores, kind="stable")[: context.k]
        previous_ratio, ratio = ratio, between[subset].sum() / within[subset].sum()
        scores = between - ratio * within
        if ratio <= previous_ratio:
            return SelectorResult(scores, converged=True, iterations=iteration, objective=ratio)
    raise AssertionError("unreachable: the ratio increases strictly over finitely many subsets")
