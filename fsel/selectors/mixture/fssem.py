"""FSSEM: forward search around EM clustering, scored by scatter separability (Dy & Brodley 2004)."""

import numpy as np

from fsel.clustering.kmeans import find_best_clustering
from fsel.errors import format_option
from fsel.linalg.matrix import Matrix
from fsel.linalg.storage import to_float64
from fsel.selectors.context import SelectorContext, SelectorResult
from fsel.selectors.mixture.separability import SeparabilityGains, compute_separability
from fsel.solvers.gaussian_mixture import MixtureFit, fit_gaussian_mixture
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory
from fsel.utils.progress import track_progress

_MAX_MIXTURE_SAMPLES = 2000
_MAX_MIXTURE_FEATURES = 20
_KMEANS_RUNS = 2
_MIN_IMPROVEMENT = 1e-3  # relative; two EM runs that reach the same clustering differ by less
_DECIMALS = 9  # criteria that agree to this many decimals are tied, and the first wins


def select_fssem(
    context: SelectorContext, candidates: int, ridge: float, max_iter: int, tol: float
) -> SelectorResult:
    workspace, step_count = context.workspace, context.greedy_step_count
    X = context.X.centered.rescale_columns(context.X.variances.mean() ** -0.5)
    require_memory(
        8 * step_count * X.shape[1], f"Selecting {step_count:,} features", f"Lower {format_option('k')}."
    )
    components = workspace.get_components(context.n_clusters).scores
    labels = find_best_clustering(components, context.n_clusters, context.seed, workspace.row_ranks)
    rows = np.argsort(workspace.draw_random_rows(1, context.seed)[:, 0])[:_MAX_MIXTURE_SAMPLES]
    sample = X.take(rows=rows)
    search = _MixtureSearch(sample.centered, labels[rows], context, candidates, ridge, max_iter, tol)
    features, fit = search.find_subset()
    context.resolved["mixture_features"] = len(features)
    responsibilities, _ = fit.mixture.compute_responsibilities(
        X.get_columns(features) - sample.mean[features]
    )

    gains, scores = SeparabilityGains(X, responsibilities, ridge, step_count), np.empty(step_count)
    for step in track_progress(range(step_count), "Adding features", step_count):
        current_gains = gains.compute_gains()
        feature = features[step] if step < len(features) else int(current_gains.argmax())
        scores[step] = current_gains[feature]
        gains.add_feature(feature)
    all_scores = gains.compute_gains()
    all_scores[gains.features] = scores
    return SelectorResult(
        all_scores,
        gains.features,
        converged=fit.converged,
        iterations=fit.iterations,
        objective=scores.sum(),
        assignments=np.unique(responsibilities.argmax(axis=1), return_inverse=True)[1] + 1,
    )


class _MixtureSearch:
    """The forward search on a centered sample, whose clustering on all features is `initial_labels`."""

    def __init__(
        self,
        X: Matrix,
        initial_labels: Array,
        context: SelectorContext,
        candidate_count: int,
        ridge: float,
        max_iter: int,
        tol: float,
    ) -> None:
        self.X, self.initial, self.n_clusters, self.seed = (
            X,
            _encode_labels(initial_labels),
            context.n_clusters,
            context.seed,
        )
        self.candidate_count, self.ridge, self.max_iter, self.tol = candidate_count, ridge, max_iter, tol
        fourth_moments = np.concatenate(
            [np.square(np.square(block)).mean(axis=0) for _, block in X.iter_column_blocks()]
        )
        self.kurtosis = np.divide(
            fourth_moments, X.variances**2, out=np.full(X.shape[1], np.inf), where=X.variances > 0
        )

    def find_subset(self) -> tuple[list[int], MixtureFit]:
        """Add features until cross-projection prefers the smaller subset. Return the subset and its mixture."""
        features, fit = self._find_best_extension([], [self.initial])
        while len(features) < min(self.X.shape[1], _MAX_MIXTURE_FEATURES):
            extended, extended_fit = self._find_best_extension(features, [fit.responsibilities, self.initial])
            current_value, extended_value = (
                self._score_subset(features, candidate) * self._score_subset(extended, candidate)
                for candidate in (fit, extended_fit)
            )
            if extended_value <= current_value * (1 + _MIN_IMPROVEMENT):
                break
            features, fit = extended, extended_fit
        return features, fit

    def _find_best_extension(
        self, features: list[int], clusterings: list[Array]
    ) -> tuple[list[int], MixtureFit]:
        subsets = [[*features, candidate] for candidate in self._list_candidates(features, clusterings)]
        fits = [self._fit_mixture(subset, self.n_clusters) for subset in subsets]
        best = int(np.round(list(map(self._score_subset, subsets, fits)), _DECIMALS).argmax())
        subset, fit = subsets[best], fits[best]
        # Surplus components split true clusters, which inflates the separability of a small subset.
        n_components = self.n_clusters
        while n_components > 2:
            n_components = max(2, min(n_components - 1, 3 * n_components // 4))
            fit = min(fit, self._fit_mixture(subset, n_components), key=MixtureFit.compute_bic)
        return subset, fit

    def _list_candidates(self, features: list[int], clusterings: list[Array]) -> list[int]:
        """Return the features of largest gain under each of `clusterings`, and those of lowest kurtosis.

        Low kurtosis marks a multimodal feature even if it is uncorrelated with all others.
        """
        keys = [self.kurtosis]
        for responsibilities in clusterings:
            gains = SeparabilityGains(self.X, responsibilities, self.ridge, len(features))
            for feature in features:
                gains.add_feature(feature)
            keys.append(-gains.compute_gains())
        others = np.setdiff1d(np.arange(self.X.shape[1]), features)
        best = [
            others[np.argsort(key[others].round(_DECIMALS), kind="stable")[: self.candidate_count]]
            for key in keys
        ]
        return list(dict.fromkeys(np.concatenate(best).tolist()))

    def _fit_mixture(self, subset: list[int], n_components: int) -> MixtureFit:
        """Return the likelier fit from two starts: k-means, and with c components the initial clustering."""
        points = self.X.get_columns(subset)
        labels = find_best_clustering(points, n_components, self.seed, np.arange(len(points)), _KMEANS_RUNS)
        starts = [_encode_labels(labels)] + [self.initial] * (n_components == self.n_clusters)
        fits = (fit_gaussian_mixture(points, start, self.ridge, self.max_iter, self.tol) for start in starts)
        return max(fits, key=lambda fit: round(fit.log_likelihood, _DECIMALS))

    def _score_subset(self, subset: list[int], fit: MixtureFit) -> float:
        return compute_separability(self.X.get_columns(subset), fit.responsibilities, self.ridge)


def _encode_labels(labels: Array) -> Array:
    return to_float64(labels[:, None] == np.unique(labels))
