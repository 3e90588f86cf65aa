"""Behavior that only a real process shows: pipes, signals, terminals and limits."""

import filecmp
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

FSEL = [sys.executable, "-m", "fsel"]


@pytest.fixture
def wide_file(tmp_path):
    np.save(tmp_path / "wide.npy", np.random.default_rng(0).random((10, 20_000)))
    return tmp_path / "wide.npy"


def run_fsel(*arguments, **options):
    return subprocess.run([*FSEL, *map(str, arguments)], text=True, **({"capture_output": True} | options))


def evaluate_after_command(arguments, expression):
    """Run a command in a new process, and return the value of `expression` in it."""
    code = (
        "import os, sys; from fsel.cli.main import run_command_line\n"
        f"assert run_command_line({arguments!r}) == 0; print({expression})"
    )
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1]


def test_a_closed_pipe_ends_quietly(wide_file):
    with subprocess.Popen(
        [*FSEL, "rank", wide_file, "-m", "variance"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_a_failure(wide_file):
    with open("/dev/full", "w") as full:
        result = run_fsel(
            "rank",
            wide_file,
            "-m",
            "variance",
            "-k",
            3,
            capture_output=False,
            stdout=full,
            stderr=subprocess.PIPE,
        )
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "No space left" in result.stderr


def test_a_failed_write_keeps_the_old_file(wide_file, tmp_path):
    out = tmp_path / "out.tsv"
    out.write_text("old")
    result = run_fsel(
        "rank",
        wide_file,
        "-m",
        "variance",
        "-o",
        out,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)),
    )
    assert (result.returncode, out.read_text()) == (1, "old")
    assert sorted(os.listdir(tmp_path)) == ["out.tsv", "wide.npy"]


@pytest.mark.parametrize("number, code", [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGHUP, 129)])
def test_a_signal_sets_the_exit_code(tmp_path, number, code):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(
        [*FSEL, "rank", "pipe", "-m", "variance", "-o", "out.tsv"], cwd=tmp_path, stderr=subprocess.PIPE
    ) as child:
        with open(tmp_path / "pipe", "w"):  # opens once fsel is reading
            child.send_signal(number)
        assert (child.stderr.read(), child.wait()) == (b"", code)
    assert os.listdir(tmp_path) == ["pipe"]


def test_a_terminal_gets_a_table_of_plain_names(tmp_path):
    (tmp_path / "data.csv").write_text("[bold]x,\x1b]0;title\x07y,z\n1,5,2\n2,9,2.5\n4,1,2\n")
    reader, terminal = pty.openpty()
    run_fsel(
        "rank",
        tmp_path / "data.csv",
        "-m",
        "variance",
        capture_output=False,
        stdout=terminal,
        stderr=subprocess.DEVNULL,
    )
    output = os.read(reader, 10_000).decode()
    for descriptor in (reader, terminal):
        os.close(descriptor)
    assert all(text in output for text in ("─", "[bold]x", r"\x1b]0;title\x07y"))
    assert "\x1b]0" not in output


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_limit_of_one_starts_no_thread():
    arguments = ["evaluate", "sample_data/planted.mat", "-m", "mcfs", "-k", "10", "--threads", "1"]
    assert evaluate_after_command(arguments, "len(os.listdir('/proc/self/task'))") == "1"


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["methods"], ["rank", "--help"]])
def test_help_loads_no_numerical_library(arguments):
    assert evaluate_after_command(arguments, "'numpy' in sys.modules") == "False"


def test_shell_completion():
    variables = {"_FSEL_COMPLETE": "complete_bash", "COMP_WORDS": "fsel rank -m laps", "COMP_CWORD": "3"}
    assert run_fsel(env=os.environ | variables).stdout.split() == ["lapscore"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("shape, density", [((30_000, 10), 1), ((5000, 50_000), 0.002)])
def test_tall_and_sparse_data_stay_under_a_gigabyte(tmp_path, shape, density):
    sparse.save_npz(
        tmp_path / "data.npz",
        sparse.random_array(shape, density=density, rng=0, format="csr"),
        compressed=False,
    )
    arguments = ["rank", str(tmp_path / "data.npz"), "-m", "lapscore", "-k", "5"]
    assert (
        int(
            evaluate_after_command(
                arguments, "open('/proc/self/status').read().split('VmHWM:')[1].split()[0]"
            )
        )
        < 10**6
    )


def run_shell(script, directory):
    """Run `script` in bash, with `fsel` as a function and data.csv in the working directory."""
    shutil.copy("sample_data/planted.csv", directory / "data.csv")
    prelude = f'set -o pipefail; fsel() {{ "{sys.executable}" -m fsel "$@"; }}; '
    return subprocess.run(["bash", "-c", prelude + script], cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize("redirection", ["2>&1 | true", "2>&-", ">&-", "<&- >&- 2>&-", "2>/dev/full"])
@pytest.mark.parametrize(
    "command, output",
    [
        ("rank data.csv -m ndfs -k 3 -o out.tsv", "out.tsv"),
        ("evaluate data.csv -m lapscore -k 3 -o out.tsv --report run.json", "run.json"),
    ],
)
def test_files_are_written_whatever_happens_to_the_standard_streams(command, output, redirection, tmp_path):
    assert run_shell(f"fsel {command} {redirection}", tmp_path).returncode == 0
    assert (tmp_path / "out.tsv").read_text().count("\n") == 4
    assert (tmp_path / output).stat().st_size > 0


def test_files_are_written_after_a_closed_stdout_pipe(tmp_path):
    script = "fsel rank data.csv -m variance -k 3 --evaluate - -o out.tsv --report run.json 2>&1 | true"
    assert run_shell(script, tmp_path).returncode == 0
    assert (tmp_path / "out.tsv").exists() and (tmp_path / "run.json").exists()


def test_a_result_for_a_closed_stdout_is_a_failure(tmp_path):
    result = run_shell("fsel rank data.csv -m variance >&-", tmp_path)
    assert result.returncode == 1 and "Cannot write to standard output" in result.stderr


@pytest.mark.parametrize(
    "script",
    [
        "fsel rank - -o data.csv < data.csv",
        "fsel rank /dev/stdin -o data.csv < data.csv",
        "fsel rank data.csv >> data.csv",
        "ln data.csv link.csv; fsel rank data.csv -o link.csv",
        "fsel evaluate other.csv --task classify --test data.csv --predictions data.csv",
    ],
)
def test_an_input_is_never_overwritten(script, tmp_path):
    result = run_shell(script, tmp_path)
    assert result.returncode == 2 and "would replace an input" in result.stderr
    assert filecmp.cmp(tmp_path / "data.csv", "sample_data/planted.csv", shallow=False)


def test_quiet_keeps_warnings_only(cli):
    arguments = ("evaluate", "sample_data/planted.csv", "-m", "ndfs,fisher", "-k", 3)
    assert "Using 3 clusters" in cli(*arguments).err
    assert [line.split(":")[0] for line in cli(*arguments, "-q").err.splitlines()] == ["Warning"]


@pytest.mark.parametrize(
    "arguments", [["rank"], ["rank", "x.csv", "--bogus"], ["rank", "x.csv", "-k"], ["rnak"]]
)
def test_bad_usage_exits_with_2_and_no_traceback(arguments, cli):
    result = cli(*arguments)
    assert result.code == 2 and "Error:" in result.err
    assert "fault in fsel" not in result.err


def test_help_has_sections_examples_and_formats(cli):
    text = cli("rank", "--help").out
    assert all(
        part in text for part in ("Examples:", "Input:", "Preprocessing:", "Output:", "h5ad", "MaxQuant")
    )
