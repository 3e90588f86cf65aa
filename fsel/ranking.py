"""The result of a selection."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fsel.utils.array_types import Array


@dataclass(eq=False)
class Ranking:
    """Features in order of rank, best first.

    Two rankings are equal if they have the same method, indices, names and scores.

    Attributes
    ----------
    method : str
        The name of the method.
    indices : ndarray of shape (k,)
        Column indices in the input, from 0.
    names : list of str
        Feature names, or the indices as text if the input has no names.
    scores : ndarray of shape (k,)
        The method's scores. NaN for a feature that it did not score, such as a constant one.
    columns : dict of str to ndarray of shape (k,)
        Further output columns, such as `frequency`.
    parameters : dict
        The value of every parameter, including those derived from the data.
    converged : bool or None
        None for a method that does not iterate.
    iterations : int or None
        The number of iterations.
    objective : float or None
        The final value of the objective function.
    used_labels : bool
        Whether the method read the labels.
    diagnostics : dict
        The records behind automatic choices, in JSON types: `tuning`, `k_curve` and `stability`.
    notes, warnings : list of str
        The messages that the command line prints.
    ties : ndarray or None
        A group ID that tied features share, by rank. It continues past k for as long as a tie does.
    assignments : ndarray of shape (n_samples,) or None
        The discovered group of each sample, from 1, for a method that clusters.
    """

    method: str
    indices: Array
    names: list[str]
    scores: Array
    columns: dict[str, Array] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    converged: bool | None = None
    iterations: int | None = None
    objective: float | None = None
    used_labels: bool = False
    diagnostics: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ties: Array | None = None
    assignments: Array | None = None

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"<Ranking of {len(self):,} features by {self.method}: {', '.join(self.names[:5])}, ...>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ranking):
            return NotImplemented
        return (
            (self.method, self.names) == (other.method, other.names)
            and np.array_equal(self.indices, other.indices)
            and np.array_equal(self.scores, other.scores, equal_nan=True)
        )

    @property
    def is_degenerate(self) -> bool:
        """Whether most features tie with an unselected one, so that their index decided the selection."""
        k = len(self)
        if self.ties is None or k >= len(self.ties) or self.ties[k] < 0:
            return False
        return bool((self.ties[:k] == self.ties[k]).sum() > max(k / 2, 1))

    def top(self, k: int) -> "Ranking":
        """Return the ranking of the first `k` features."""
        columns = {name: values[:k] for name, values in self.columns.items()}
        return replace(
            self, indices=self.indices[:k], names=self.names[:k], scores=self.scores[:k], columns=columns
        )

    def take(self, positions: Array) -> "Ranking":
        """Return the ranking of the features at the integer `positions`."""
        return replace(
            self,
            indices=self.indices[positions],
            names=[self.names[position] for position in positions.tolist()],
            scores=self.scores[positions],
            columns={name: values[positions] for name, values in self.columns.items()},
            ties=None,
        )

    def table(self, index_base: int = 0) -> dict[str, list[Any]]:
        """Return the output columns, in a form that `pandas.DataFrame` accepts.

        Parameters
        ----------
        index_base : {0, 1}, default 0
            The value of the `index` column for the first feature of the input.
        """
        return {
            "rank": list(range(1, len(self) + 1)),
            "index": (self.indices + index_base).tolist(),
            "name": self.names,
            "score": self.scores.tolist(),
            **{name: values.tolist() for name, values in self.columns.items()},
        }
