"""The encoding of survival targets."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fsel.errors import DataError
from fsel.preprocessing.target import encode_target

TIMES = np.array([3, 5, 5, 8])


@pytest.mark.parametrize(
    "events",
    [
        [1.0, 0.0, np.nan, 1.0],
        ["Dead", "Alive", "", "dead"],
        ["1:DECEASED", "0:LIVING", "", "1:DECEASED"],
        ["TRUE", "FALSE", "", "TRUE"],
    ],
)
def test_event_spellings_are_encoded_and_a_missing_event_is_unlabeled(events):
    target = encode_target(TIMES, events=np.array(events))
    assert target.classes is None
    assert_array_equal(target.values, [3, 5, np.nan, 8])
    assert target.events.tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    "times, events, message",
    [
        (TIMES, [1, 2, 2, 1], "values are 1, 2"),
        (TIMES, ["relapse", "none", "none", "relapse"], "1 for an event"),
        (TIMES - 4, [1, 0, 0, 1], "1 survival times are negative"),
        (np.array(list("abcd")), [1, 0, 0, 1], "numeric survival time"),
    ],
)
def test_invalid_survival_targets_are_rejected(times, events, message):
    with pytest.raises(DataError, match=message):
        encode_target(times, events=np.array(events))
