"""Recognition of subject IDs and survival outcomes by their headers and values."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fsel.utils.array_types import Array

_SUBJECT = (
    r"(subject|subj|patient|donor|individual|participant)(id|no|nr|num|number|code|name|barcode|identifier)?"
)
# A header is reduced to one letter for each of these terms, and the patterns below match such letters.
_TERMS = {
    "P": r"(?:overall|[a-z]+free|diseasespecific)?surv(?:ival)?|os|pfs|pfi|dfs|dfi|rfs|dss|efs|dmfs|ttp",  # endpoint
    "O": r"event|death|dead|died|deceased|relapsed?|recurrence|progression|metastasis|censor(?:ed|ing)?|cens",
    "S": r"status|stat|indicator|ind|observed",
    "F": r"(?:last)?(?:followup|fu|contact)",
    "U": r"(?:in)?(?:days?|weeks?|months?|mos?|years?|yrs?)",
    "T": r"time|duration",
}
_TERM_PATTERN = "|".join(f"(?P<{letter}>{pattern})" for letter, pattern in _TERMS.items())
# A specific header marks a survival outcome by itself. A generic one does so only beside its counterpart.
_SPECIFIC_TIME, _GENERIC_TIME = r"[POF]+(TU?|U)|[TUt](to)?[POF]+U?", r"TU?|[UPF]|t|tte|sT"
_SPECIFIC_EVENT, _GENERIC_EVENT = r"[POF]S|POS?|[OSe]P|vitalS", r"(is)?O|[PS]|delta|alive|outcome|e"
_SPECIFIC_EVENT_WORDS = ("event", "died", "deceased", "censored")
_MARGIN = 500  # columns that are searched at either end
_SEPARATORS = str.maketrans("", "", " _.-()[]")


def is_subject_header(header: str) -> bool:
    return bool(re.fullmatch(_SUBJECT, _normalize(header)))


def find_metadata_columns(
    headers: Sequence[str], get_column: Callable[[int], Array], field_names: Iterable[str]
) -> list[int]:
    """Return the indices of the numeric columns that hold subject IDs, survival times or event indicators.

    `field_names` are the fields outside these columns, one of which can be the counterpart of a time or an event.
    """
    indices = {*range(len(headers))[:_MARGIN], *range(len(headers))[-_MARGIN:]}
    subjects: list[int] = []
    times: dict[int, bool] = {}  # whether the header is specific
    events: dict[int, bool] = {}
    for index in indices:
        if not (key := _normalize(headers[index])).isalpha():
            continue
        is_subject, (time_kind, event_kind) = is_subject_header(key), _classify_header(key)
        if not is_subject and time_kind is None and event_kind is None:
            continue
        values = (column := get_column(index))[~np.isnan(column)]
        distinct = set(values.tolist())
        is_positive = bool(distinct) and min(distinct) >= 0 and np.count_nonzero(values) >= len(values) / 2
        if is_subject and is_positive and (values == np.round(values)).all():
            subjects.append(index)
        elif event_kind is not None and distinct <= {0, 1, 2}:
            events[index] = event_kind
        elif time_kind is not None and is_positive:
            times[index] = time_kind
    anchors = (*events, -1, len(headers))
    times = {  # T, MOS and EFS are also genes
        index: is_specific
        for index, is_specific in times.items()
        if len(headers[index]) > 3 or any(abs(index - anchor) <= 2 for anchor in anchors)
    }
    if not (times or events):
        return sorted(subjects)
    field_kinds = [_classify_header(_normalize(name)) for name in field_names]
    has_time = bool(times) or any(kind is not None for kind, _ in field_kinds)
    has_event = bool(events) or any(kind is not None for _, kind in field_kinds)
    survival = [index for index, is_specific in times.items() if is_specific or has_event]
    survival += [index for index, is_specific in events.items() if is_specific or has_time]
    return sorted(subjects + survival)


def _normalize(header: str) -> str:
    return header.translate(_SEPARATORS).lower()


def _classify_header(key: str) -> tuple[bool | None, bool | None]:
    """Return for (time, event) True if the header is specific, False if it is generic, and otherwise None."""
    letters = re.sub(_TERM_PATTERN, lambda match: str(match.lastgroup), key)

    def classify(specific: str, generic: str) -> bool | None:
        return True if re.fullmatch(specific, letters) else False if re.fullmatch(generic, letters) else None

    is_event_word = key in _SPECIFIC_EVENT_WORDS
    return classify(_SPECIFIC_TIME, _GENERIC_TIME), is_event_word or classify(_SPECIFIC_EVENT, _GENERIC_EVENT)
