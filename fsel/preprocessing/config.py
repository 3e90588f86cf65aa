"""Options for preprocessing. Imports no NumPy."""

from dataclasses import dataclass
from typing import Any

from fsel.errors import UsageError, format_option
from fsel.utils.options import (
    Config,
    build_choice_parser,
    declare_option,
    parse_comma_list,
    parse_count,
    parse_fraction,
    parse_number,
)


def _parse_index_base(name: str, value: Any) -> int:
    return int(build_choice_parser(("0", "1"))(name, value))


def _parse_contrast(name: str, value: Any) -> tuple[str, ...]:
    if len(classes := parse_comma_list(name, value)) != 2:
        raise UsageError(f"{format_option(name)} takes two different classes, such as A,B, not {value!r}.")
    return classes


@dataclass(frozen=True, kw_only=True)
class PreprocessingConfig(Config):
    normalize: str = declare_option(
        "auto",
        "auto|none|log|lognorm|tmm|log2|clr",
        "The normalization. Default: auto, which follows the assay.",
    )
    missing: str = declare_option(
        "error",
        "error|drop|mean|median|min",
        "How to handle missing values; drop removes features, min suits proteomics. Default: error.",
    )
    max_missing: float | None = declare_option(
        None,
        "FRACTION",
        "Drop features that are missing in a larger fraction of the samples.",
        parse_fraction,
    )
    min_count: float | None = declare_option(
        None, "N", "The count that a feature needs in --min-samples samples. Default: by assay.", parse_number
    )
    min_samples: int | None = declare_option(
        None,
        "N",
        "The number of samples in which a feature needs --min-count. Default: by assay.",
        parse_count,
    )
    # Names, indices, a boolean mask or a FeatureList. `fsel.io.ranking_file.read_feature_options` reads a path.
    include: Any = declare_option(None, "FILE", "Features to rank first: a list or a ranking file.")
    exclude: Any = declare_option(None, "FILE", "Features to leave out: a list or a ranking file.")
    exclude_pattern: str | None = declare_option(
        None, "REGEX", "Leave out features whose names match, such as '^(MT-|RP[LS])'."
    )
    index_base: int | None = declare_option(
        None, "0|1", "The first index in feature lists and rankings; 1 suits R and MATLAB.", _parse_index_base
    )
    contrast: tuple[str, ...] = declare_option(
        (), "A,B", "Use only the samples of these two classes. Effects are A minus B.", _parse_contrast
    )
    target_type: str = declare_option(
        "auto", "auto|classes|continuous", "How to interpret numeric labels. Default: auto."
    )
