"""Batches and covariates as the variables of a regression."""

from dataclasses import dataclass

import numpy as np

from fsel.dataset import Dataset
from fsel.errors import DataError, format_list, format_option
from fsel.linalg.adjustment import Adjustment
from fsel.preprocessing.target import Target, encode_target
from fsel.utils.array_types import Array
from fsel.utils.messages import add_warning


@dataclass(frozen=True)
class Design:
    """The variables to adjust for, by name: level codes with -1 for none, and numbers with NaN for none."""

    factors: dict[str, Array]
    covariates: dict[str, Array]

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "Design":
        factors, covariates = {}, {}
        if dataset.batches is not None:
            factors[dataset.source.get("batch") or "batch"] = encode_target(dataset.batches, "classes").values
        for name, values in dataset.covariates.items():
            if values.dtype.kind not in "biuf":
                factors[name] = encode_target(values, "classes").values
            elif name not in factors:
                covariates[name] = values.astype(np.float64)
        return cls(factors, covariates)

    @property
    def names(self) -> list[str]:
        return [*self.factors, *self.covariates]

    def get_strata(self) -> Array | None:
        """Return a code for each sample's combination of factor levels, or None if there is no factor."""
        if not self.factors:
            return None
        return np.unique(np.column_stack(list(self.factors.values())), axis=0, return_inverse=True)[1].ravel()

    def check_variables(self) -> None:
        """Raise DataError if a variable is incomplete or has too many levels to be estimated."""
        missing_masks = {name: codes < 0 for name, codes in self.factors.items()}
        missing_masks |= {name: ~np.isfinite(values) for name, values in self.covariates.items()}
        for name, missing_mask in missing_masks.items():
            if missing_mask.any():
                raise DataError(
                    f"{missing_mask.sum():,} samples have no {name}. Give every sample a value, or leave {name} "
                    f"out of {_format_options()}."
                )
        for name, codes in self.factors.items():
            sizes = np.bincount(codes)
            n_singletons = int((sizes == 1).sum())
            if 2 * n_singletons > len(codes):
                raise DataError(
                    f"{name} has {len(sizes):,} levels for {len(codes):,} samples, too many to adjust for. Name "
                    f"another column in {_format_options()}."
                )
            if n_singletons:
                add_warning(
                    f"{n_singletons:,} levels of {name} have one sample each, which then carries no information."
                )

    def describe_variables(self) -> str:
        factors = [f"{name} ({codes.max() + 1:,} levels)" for name, codes in self.factors.items()]
        return format_list([*factors, *(f"{name} (continuous)" for name in self.covariates)], 20)

    def build_adjustment(self, target: Target | None = None) -> Adjustment | None:
        """Return the removal of all variables that leaves the effect of `target` in the data."""
        if not self.names:
            return None
        covariates = np.column_stack(list(self.covariates.values())) if self.covariates else None
        protected = None if target is None else _build_target_columns(target)
        return Adjustment(list(self.factors.values()), covariates, protected)

    def check_confounding(self, target: Target) -> None:
        """Raise DataError if the variables determine `target`, and warn if they determine some of its contrasts."""
        rows = np.flatnonzero(target.labeled_mask)
        protected = _build_target_columns(target)[rows]

        def count_estimable_contrasts(names: list[str]) -> int:
            factors = [self.factors[name][rows] for name in names if name in self.factors]
            columns = [self.covariates[name][rows] for name in names if name in self.covariates]
            return Adjustment(
                factors, np.column_stack(columns) if columns else None, protected
            ).protected_rank

        n_contrasts, n_estimable = count_estimable_contrasts([]), count_estimable_contrasts(self.names)
        if n_estimable == n_contrasts:
            return
        names = [name for name in self.names if count_estimable_contrasts([name]) == n_estimable]
        subject = names[0] if names else f"The combination of {format_list(self.names)}"
        if not n_estimable:
            raise DataError(
                f"{subject} is confounded with the target: adjusting for it would remove the target's whole "
                f"effect. Leave it out of {_format_options()}."
            )
        add_warning(
            f"{subject} is partly confounded with the target: only {n_estimable} of {n_contrasts} contrasts "
            "between the classes remain after adjusting for it."
        )


def _build_target_columns(target: Target) -> Array:
    """Return class indicators, or the values with an indicator of unlabeled samples and of events."""
    if target.classes is not None:
        return np.equal.outer(target.values, np.arange(len(target.classes))).astype(np.float64)
    columns = [np.nan_to_num(target.values), target.labeled_mask]
    return np.column_stack(columns if target.events is None else [*columns, target.events])


def _format_options() -> str:
    return f"{format_option('batch')} and {format_option('covariates')}"
