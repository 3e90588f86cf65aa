from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def thread_pool_calls(monkeypatch):
    """The list of functions that were mapped on a thread pool, on a machine that appears to have two cores."""
    calls, original_map = [], ThreadPoolExecutor.map

    def record_map(pool, function, *iterables):
        calls.append(function)
        return original_map(pool, function, *iterables)

    monkeypatch.setattr("fsel.utils.threads._get_core_count", lambda: 2)
    monkeypatch.setattr(ThreadPoolExecutor, "map", record_map)
    return calls
