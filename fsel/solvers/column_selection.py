"""Choosing columns I to minimize ‖X − P_I·X‖² + penalty·Σ_{i≠j in I} G_ij, from G = X'X alone."""

import numpy as np

from fsel.errors import format_option
from fsel.linalg.feature_gram import GaussianGram, LinearGram
from fsel.linalg.storage import to_float64
from fsel.utils.array_types import Array
from fsel.utils.memory import require_memory

_SHORTLIST_SIZE = 32  # candidates whose gain is computed exactly, where gains are estimates


class ColumnSelection:
    """Represents the residual R = G − ΩΩ' by its diagonal and the squared norms of its columns.

    Once the selected columns span the data, a new round starts on the remaining features.
    """

    squares: Array
    diagonal: Array
    factors: Array  # Ω'

    def __init__(self, gram: LinearGram | GaussianGram, k: int, penalty: float) -> None:
        d = len(gram.diagonal)
        require_memory(8 * k * d, f"Choosing {k:,} of {d:,} features", f"Lower {format_option('k')}.")
        self.gram, self.penalty = gram, penalty
        self.order: list[int] = []
        self.is_free, self.scores = np.ones(d, bool), np.zeros(d)
        self.redundancy = np.zeros(d)  # Σ G[i, j] over the selected i other than j
        self._free_squares = gram.sum_column_squares()
        self._factor_buffer = np.empty((min(k, gram.rank_bound), d))
        self._start_round()

    def compute_objective(self) -> float:
        error = 0 if self.round_start else max(self.diagonal.sum(), 0)
        return float(error + self.penalty * self.redundancy[self.order].sum())

    def add_best_feature(self) -> None:
        if len(self.factors) == len(self._factor_buffer) or not self._get_candidate_mask(self.diagonal).any():
            self._start_round()
        gains = self.compute_gains(self.squares, self.diagonal, self.redundancy)
        if not self.gram.is_exact:
            shortlist = np.argpartition(-gains, _SHORTLIST_SIZE)[:_SHORTLIST_SIZE]
            shortlist = shortlist[np.isfinite(gains[shortlist])]
            columns = self.gram.get_columns(shortlist).T - self.factors[:, shortlist].T @ self.factors
            decreases = np.square(columns) @ self.members / self.diagonal[shortlist]
            gains[:] = -np.inf
            gains[shortlist] = decreases - 2 * self.penalty * self.redundancy[shortlist]
        # With one dimension left every gain is the same, and the largest residual is the most stable choice.
        tied = np.flatnonzero(gains == gains.max())
        self._add_feature(int(tied[self.diagonal[tied].argmax()]), gains.max())

    def exchange_feature(self, feature: int, min_decrease: float) -> bool:
        """Swap `feature` for the best unselected one. Return False if that gains at most `min_decrease`."""
        selected = np.array(self.order[self.round_start :])
        coefficients = np.linalg.solve(self.factors[:, selected].T, (selected == feature).astype(float))
        coefficients /= np.linalg.norm(coefficients)
        unique_factor = coefficients @ self.factors  # the part of ΩΩ' that no other selected feature explains
        column = self._get_off_diagonal_column(feature)
        reduced_state = (
            self._compute_updated_squares(unique_factor, 1),
            self.diagonal + unique_factor**2,
            self.redundancy - column,
        )
        gains = self.compute_gains(*reduced_state)
        # Nearly dependent columns are excluded, since repeated swaps would amplify their rounding errors.
        stable_gains = np.where(
            reduced_state[1] > max(1e-4, 1e4 * self.gram.precision) * self.gram.diagonal, gains, -np.inf
        )
        self.scores[feature], best = gains[feature], int(stable_gains.argmax())
        if not np.isfinite(gains[feature]) or stable_gains[best] <= gains[feature] + min_decrease:
            return False
        coefficients[-1] += np.copysign(
            1, coefficients[-1]
        )  # a reflection that moves `unique_factor` to the last row
        self.factors -= np.outer(
            coefficients, 2 * coefficients @ self.factors / (coefficients @ coefficients)
        )
        self.factors = self.factors[:-1]
        self.squares, self.diagonal, self.redundancy = reduced_state
        self.order.remove(feature)
        self.is_free[feature] = True
        self._add_feature(best, gains[best])
        return True

    def compute_gains(self, squares: Array, diagonal: Array, redundancy: Array) -> Array:
        """Return the decrease of the objective on adding each feature: ‖R[:, j]‖²/R_jj minus its redundancy."""
        is_candidate = self._get_candidate_mask(diagonal)
        squares = squares + (1 - self.gram.row_weights) * diagonal**2  # the diagonal entry counts once
        decreases = np.divide(squares, diagonal, out=np.full(len(squares), -np.inf), where=is_candidate)
        max_decrease = (1 - 1e-7) * float(diagonal @ is_candidate)
        return to_float64(np.minimum(decreases, max_decrease) - 2 * self.penalty * redundancy)

    def compute_scores(self) -> Array:
        """Return the gain of each selected feature, and the gain of adding each other feature next."""
        scores = np.where(
            self.is_free, self.compute_gains(self.squares, self.diagonal, self.redundancy), self.scores
        )
        return np.where(np.isinf(scores), 0, scores)

    def _start_round(self) -> None:
        self.round_start, self.members = len(self.order), self.is_free.copy()
        self.squares, self.diagonal = self._free_squares, self.gram.diagonal * self.members
        self.factors = self._factor_buffer[:0]

    def _get_candidate_mask(self, diagonal: Array) -> Array:
        return diagonal > max(1e-9, 1e3 * self.gram.precision) * self.gram.diagonal

    def _get_off_diagonal_column(self, feature: int) -> Array:
        """Return the column of G with its diagonal entry set to 0."""
        column = self.gram.get_columns([feature])[:, 0]
        column[feature] = 0
        return column

    def _compute_updated_squares(self, w: Array, sign: int) -> Array:
        """Return the squared norms of the columns of R + sign·ww'."""
        weighted = w * self.gram.row_weights
        image = self.gram.dot(weighted) - (self.factors @ weighted) @ self.factors
        return self.squares + w * ((w @ weighted) * w + 2 * sign * image)

    def _add_feature(self, feature: int, gain: float) -> None:
        column, norm = self._get_off_diagonal_column(feature), np.sqrt(self.diagonal[feature])
        w = (column - self.factors[:, feature] @ self.factors) * self.members / norm
        w[feature] = norm
        self.squares, self.diagonal = self._compute_updated_squares(w, -1), self.diagonal - w**2
        self.factors = self._factor_buffer[: len(self.factors) + 1]
        self.factors[-1] = w
        self.order.append(feature)
        self.scores[feature], self.is_free[feature] = gain, False
        self.redundancy = self.redundancy + column
        self._free_squares = self._free_squares - self.gram.row_weights[feature] * column**2
