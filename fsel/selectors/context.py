"""The input and the result of a selector function."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.linalg.matrix import Matrix
from fsel.linalg.workspace import Workspace
from fsel.utils.array_types import Array, Values
from fsel.utils.messages import add_warning

if TYPE_CHECKING:
    from fsel.linalg.graph import Graph
    from fsel.linalg.neighbors import Neighbors


@dataclass
class SelectorContext:
    """Finite data without constant columns, scaled as the method declares, and the options of the run."""

    workspace: Workspace
    k: int | None = None  # never None if the method declares `depends_on_k`
    seed: int = 0
    known_n_clusters: int | None = None
    # None for an unsupervised method. Otherwise class codes from 0, or the values of a continuous target.
    # Only a semi-supervised method receives unlabeled rows, which have the code -1.
    labels: Array | None = None
    class_names: tuple[str, ...] = ()  # empty for a continuous target
    events: Array | None = None  # if `labels` are survival times: True for an event, False if censored
    graph_options: dict[str, Any] = field(default_factory=dict)
    unscaled: Workspace | None = None
    assay: str | None = None  # as detected
    normalization: str = "none"
    # If the method declares `reads_counts`: all columns before normalization, and which pass the expression filter.
    raw_values: Values | None = None
    expressed_mask: Array | None = None
    # Parameter values that were derived from the data, for the run report.
    resolved: dict[str, Any] = field(default_factory=dict)

    @property
    def X(self) -> Matrix:
        return self.workspace.matrix

    @property
    def y(self) -> Array:
        assert self.labels is not None, "only a method that declares supervision receives labels"
        return self.labels

    @property
    def n_classes(self) -> int:
        """0 for a continuous target."""
        return len(self.class_names)

    @property
    def one_hot(self) -> Array:
        """The class indicator matrix of shape (n_samples, n_classes), with zero rows for unlabeled samples."""
        return np.equal.outer(self.y, np.arange(self.n_classes)).astype(np.float64)

    @property
    def greedy_step_count(self) -> int:
        """The number of features that a greedy method selects one by one. The others are ordered by score."""
        n_samples, n_features = self.workspace.shape
        return self.k or min(n_features, 1000 if n_samples * n_features <= 2e7 else 300)

    @property
    def n_clusters(self) -> int:
        """`known_n_clusters`, or else an estimate that is computed on first use."""
        if self.known_n_clusters is not None:
            return self.known_n_clusters
        from fsel.clustering.cluster_count import estimate_cluster_count

        workspace = self.unscaled or self.workspace
        estimate = workspace.get_or_compute(
            ("clusters", self.seed), lambda: estimate_cluster_count(workspace, self.seed)
        )
        self.resolved["clusters"] = estimate
        return estimate

    def get_neighbors(self) -> "Neighbors":
        options, n_samples = self.graph_options, self.workspace.shape[0]
        n_requested = options.get("neighbors", 5)
        neighbors = self.workspace.get_neighbors(
            n_requested, options.get("metric", "euclidean"), options.get("search", "auto")
        )
        self.resolved.update(search=neighbors.search, neighbors=neighbors.indices.shape[1])
        if n_requested >= n_samples:
            add_warning(
                f"There are only {n_samples} samples, so each has {n_samples - 1} neighbors, not {n_requested}."
            )
        return neighbors

    def get_graph(self) -> "Graph":
        from fsel.linalg.graph import GraphOptions

        self.get_neighbors()
        graph = self.workspace.get_graph(GraphOptions(**self.graph_options))
        self.resolved["sigma"] = graph.sigma
        return graph


@dataclass
class SelectorResult:
    """A score for each column of the context. The indices in `order` rank first, whatever their scores."""

    scores: Array
    order: Array | list[int] | None = None
    lower_is_better: bool = False
    converged: bool | None = None  # None for a method that does not iterate
    iterations: int | None = None
    objective: float | None = None
    # Further output columns, one value per feature. A sparse model gives the integer column `selected`.
    columns: dict[str, Array] = field(default_factory=dict)
    assignments: Array | None = None  # the discovered group of each sample, from 1
