"""A warning for discovered groups that follow a batch that was not corrected."""

from fsel.clustering.agreement import build_contingency_table, compute_overlap
from fsel.dataset import Dataset
from fsel.errors import format_option
from fsel.preprocessing.target import encode_target
from fsel.utils.array_types import Array
from fsel.utils.messages import add_warning

_MAX_OVERLAP = 0.5


def warn_if_groups_follow_batch(dataset: Dataset, assignments: Array) -> None:
    """Compare `assignments` with the sample field named batch, if there is one."""
    if (field := dataset.sample_fields.get("batch")) is None or dataset.batches is not None:
        return
    batches = encode_target(field, "classes").values
    if not (is_known := batches >= 0).any():
        return
    overlap = compute_overlap(build_contingency_table(batches[is_known], assignments[is_known]))
    if overlap > _MAX_OVERLAP:
        add_warning(
            f"The discovered groups follow the batch column (normalized mutual information {min(overlap, 1):.2f}), so "
            f"the features may mark batches. Remove the batch effect with {format_option('batch', 'batch')}."
        )
