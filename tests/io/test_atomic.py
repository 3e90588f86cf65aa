import stat

import pytest

from fsel.io.atomic import open_atomic_path


def test_a_private_file_stays_private_while_it_is_replaced(tmp_path):
    path = tmp_path / "out.tsv"
    path.touch(0o600)
    with open_atomic_path(path) as temporary:
        temporary.write_text("new")
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_an_exit_on_a_signal_leaves_no_temporary_file(tmp_path):
    with pytest.raises(SystemExit), open_atomic_path(tmp_path / "out.tsv") as temporary:
        temporary.write_text("partial")
        raise SystemExit(129)
    assert list(tmp_path.iterdir()) == []
