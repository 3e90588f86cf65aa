"""Timing of whole processes, and Markdown table output."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

FSEL = shutil.which("fsel", path=Path(sys.executable).parent) or "fsel"
# Child processes cache their bytecode, as an installed package does.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # peak resident memory
    code: int
    stdout: str
    stderr: str


def run_command(command, timeout=3600, environment=None):
    """Run `command` once. A process that is killed at the timeout has a negative `code`."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(
            [str(part) for part in command],
            stdout=stdout,
            stderr=stderr,
            env=_ENVIRONMENT | (environment or {}),
        )
        timer = threading.Timer(timeout, child.kill)
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Run(
            seconds, cpu_seconds, usage.ru_maxrss / 1024, child.returncode, stdout.read(), stderr.read()
        )


def measure_command(command, repeats=3, time_budget=4.0):
    """Return the median of up to `repeats` runs. No run starts after `time_budget` seconds."""
    runs = [run_command(command)]
    while len(runs) < repeats and sum(run.seconds for run in runs) < time_budget:
        runs.append(run_command(command))
    for run in runs:
        if run.code:
            raise RuntimeError(f"{command} failed:\n{run.stderr}")
    return sorted(runs)[(len(runs) - 1) // 2]


def build_python_command(code):
    return [sys.executable, "-c", code]


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
