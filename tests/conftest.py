import csv
import io
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from fsel.cli.main import run_command_line


@pytest.fixture(scope="session")
def real_data():
    """The directory of public data sets, which is not part of the project."""
    directory = os.environ.get("FSEL_TEST_DATA")
    if not directory:
        pytest.skip("FSEL_TEST_DATA is not set")
    return Path(directory)


@pytest.fixture
def planted():
    """60 × 30 noise in three classes, and the five columns that are shifted by 4 for each class."""
    X, y = np.random.default_rng(0).standard_normal((60, 30)), np.repeat(np.arange(3), 20)
    informative = [3, 11, 17, 22, 28]
    X[:, informative] += 4 * y[:, None]
    return X, y, informative


@pytest.fixture(params=[np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def storage(request, monkeypatch):
    """A function that converts an array to dense or sparse storage, which preprocessing then keeps."""
    monkeypatch.setattr("fsel.preprocessing.pipeline.convert_storage_format", lambda values: values)
    return request.param


@pytest.fixture(scope="session")
def limma_reference():
    return dict(np.load(Path(__file__).parent / "data/references/limma.npz"))


@pytest.fixture
def start_process():
    """Start Python processes, and kill those that outlive the test."""
    started = []

    def start_python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start_python
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()


@pytest.fixture
def dask_cluster(start_process, tmp_path):
    """A scheduler on loopback, with a function that starts a worker process."""
    from distributed import Client, Scheduler, SpecCluster

    loopback = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0", "dashboard": False}
    options = "--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard --no-nanny --nthreads 1"
    with SpecCluster(scheduler={"cls": Scheduler, "options": loopback}) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address
        command = "-m", "dask", "worker", address, "--local-directory", tmp_path, *options.split()
        yield SimpleNamespace(address=address, client=client, start_worker=lambda: start_process(*command))


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command line in this process, and gives its code, output and messages."""
    monkeypatch.setattr("fsel.cli.options.configure_process", lambda threads: None)

    def run(*arguments):
        code = run_command_line([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(
            code=code, out=out, err=err, rows=list(csv.DictReader(io.StringIO(out), delimiter="\t"))
        )

    return run


class HtmlPage(HTMLParser):
    """The tags, texts and links of an HTML document."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], re.findall(r"url\((.)", html)
        self.feed(html)

    @property
    def is_self_contained(self):
        return all(link.startswith(("#", "data:")) for link in self.links)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "xlink:href", "src")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def parse_page():
    return HtmlPage
