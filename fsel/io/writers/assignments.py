"""The discovered group of each sample of the input."""

import numpy as np

from fsel.dataset import Dataset
from fsel.io.writers.tables import Table
from fsel.utils.array_types import Array


def expand_assignments(assignments: Array | None, sample_indices: Array, n_samples: int) -> Array | None:
    """Return the groups as text for all `n_samples`, with "" for a sample that is not in `sample_indices`."""
    if assignments is None:
        return None
    texts = assignments.astype(f"U{len(str(assignments.max()))}")
    groups = np.full(n_samples, "", texts.dtype)
    groups[sample_indices] = texts
    return groups


def build_assignment_table(dataset: Dataset, groups: Array, index_base: int) -> Table:
    """Return the columns `sample`, which is the row index if the samples have no names, and `group`."""
    return {
        "sample": dataset.sample_names or range(index_base, index_base + len(groups)),
        "group": [int(group) if group else None for group in groups.tolist()],
    }
