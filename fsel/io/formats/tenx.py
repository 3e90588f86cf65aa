"""The choice of a feature type, which Cell Ranger's HDF5 files and Matrix Market directories share."""

import numpy as np

from fsel.errors import format_list, format_option
from fsel.io.conversion import decode_strings
from fsel.io.parsed_matrix import ParsedMatrix, require_name

_GENE_TYPE, _ALL_TYPES = "Gene Expression", "all"


def select_feature_type(parsed: ParsedMatrix, requested: str | None) -> None:
    """Keep the features of one type, because antibody and guide counts are on another scale than genes."""
    if "feature_type" not in parsed.feature_annotations:
        return
    types = decode_strings(parsed.feature_annotations["feature_type"]())
    if len(types) != parsed.X.shape[1] or len(parsed.feature_names or ()) != len(types):
        return
    choices = list(dict.fromkeys(types))
    default = _GENE_TYPE if _GENE_TYPE in choices else _ALL_TYPES
    parsed.matrix = require_name("feature type", requested or default, [*choices, _ALL_TYPES])
    parsed.other_matrices = [choice for choice in choices if parsed.matrix not in (choice, _ALL_TYPES)]
    if parsed.other_matrices:
        parsed.keep_features(np.flatnonzero(np.array(types) == parsed.matrix))
        parsed.notes.append(
            f"Read only the {parsed.X.shape[1]:,} features of type {parsed.matrix}, not "
            f"{format_list(parsed.other_matrices)}. Give {format_option('matrix')} with another type, or all."
        )
