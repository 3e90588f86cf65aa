"""The `sh` and `python` blocks of the README and the docs run, and their link targets exist."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# The environment of the tests replaces the one that the README sets up.
SETUP = re.compile(
    r"^python3 -m venv \.venv && \.venv/bin/pip install [^&]+&& \.venv/bin/|^source \.venv.*", re.M
)


def extract_blocks(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    return [SETUP.sub("", block) for block in blocks if "pytest" not in block]


@pytest.mark.parametrize(
    "page, language",
    [(page, language) for page in PAGES for language in ("sh", "python") if extract_blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_examples_run(page, language, tmp_path):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    shell = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        [*shell, "-c", "\n".join(extract_blocks(page, language))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!http|#)([\w./-]+\.\w+|[\w./-]+/)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
