"""Validation of survival times and encoding of their event indicator."""

import numpy as np

from fsel.errors import DataError, format_list, format_option
from fsel.utils.array_types import Array

# Includes the spellings of GDC ("Dead", "Alive") and, after its code, of cBioPortal ("1:DECEASED").
_EVENT_CODES = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "event", "dead", "death", "died", "deceased"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "censored", "censor", "alive", "living"), 0.0),
    **dict.fromkeys(("", "nan"), np.nan),
}


def encode_survival(times: Array, events: Array) -> tuple[Array, Array]:
    """Return (times, event_mask). The time is NaN for a sample that lacks either value."""
    if times.dtype.kind not in "biuf":
        raise DataError(
            f"With {format_option('event')}, the target must be a numeric survival time, but its values are "
            f"{format_list(np.unique(times), 3)}."
        )
    if invalid_count := int(((times < 0) | np.isinf(times)).sum()):
        raise DataError(f"{invalid_count:,} survival times are negative or infinite.")
    spellings, inverse = np.unique(events.astype(str), return_inverse=True)
    keys = [spelling.partition(":")[0].strip().casefold() for spelling in spellings.tolist()]
    if any(key not in _EVENT_CODES for key in keys):
        found = [spelling.removesuffix(".0") for spelling in spellings.tolist()]
        raise DataError(
            f"The column of {format_option('event')} must be 1 for an event and 0 for a censored time (or true "
            f"and false, yes and no, dead and alive), but its values are {format_list(found, 5)}. Recode it."
        )
    codes = np.array([_EVENT_CODES[key] for key in keys])[inverse]
    return np.where(np.isnan(codes), np.nan, times.astype(np.float64)), codes == 1
