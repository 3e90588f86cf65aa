import pytest

from fsel.utils import cgroups, threads


@pytest.fixture
def mock_cgroups(tmp_path, monkeypatch):
    def write_files(membership, files):
        for name, text in {**files, "membership": membership}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        monkeypatch.setattr(cgroups, "_CGROUP_ROOT", tmp_path)
        monkeypatch.setattr(cgroups, "_MEMBERSHIP_FILE", tmp_path / "membership")
        threads._get_cpu_quota.cache_clear()

    yield write_files
    threads._get_cpu_quota.cache_clear()
