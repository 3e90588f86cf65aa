"""Feature annotations as output columns of a ranking."""

from fsel.dataset import Dataset
from fsel.ranking import Ranking

_RESERVED_COLUMNS = ("rank", "index", "name", "score", "selected")


def add_annotation_columns(ranking: Ranking, dataset: Dataset) -> None:
    """Add each text annotation that varies among the features, other than the results of an earlier run."""
    for header, values in dataset.feature_annotations.items():
        if values.dtype.kind == "U" and (values != values[0]).any() and not header.startswith("fsel_"):
            is_taken = header.casefold() in _RESERVED_COLUMNS or header in ranking.columns
            ranking.columns[f"feature_{header}" if is_taken else header] = values[ranking.indices]
