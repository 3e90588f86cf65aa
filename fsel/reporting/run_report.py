"""The run report: a JSON record of the input, the options and the result of one command."""

import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fsel._version import __version__
from fsel.dataset import Dataset
from fsel.evaluation.config import EvaluationConfig
from fsel.preprocessing.pipeline import PreprocessedData
from fsel.ranking import Ranking
from fsel.selectors.registry import find_method
from fsel.utils.messages import MessageCollector
from fsel.utils.threads import get_thread_count

REPORT_FORMAT_VERSION = 1


def build_run_report(
    command: list[str],
    path: str,
    data: PreprocessedData,
    ranking: Ranking | None,
    evaluation: EvaluationConfig | None,
    messages: MessageCollector,
) -> dict[str, Any]:
    dataset, target = data.dataset, data.target
    checksums = _compute_checksums(dataset)
    dropped = {**data.removed, "low expression": data.filtered, "constant": data.constant}
    report: dict[str, Any] = {
        "format_version": REPORT_FORMAT_VERSION,
        "version": __version__,
        "command": ["fsel", *command],
        "threads": get_thread_count(),
        "input": {
            "path": path,
            "sha256": dataset.source.get("sha256") or next(iter(checksums.values()), None),
            "shape": dataset.shape,
            "classes": len(target.classes) if target and target.classes else None,
            "checksums": checksums,
        },
        "reading": {name: value for name, value in dataset.source.items() if name not in ("files", "sha256")},
        "preparation": {
            "missing": data.missing,
            "normalize": data.normalize,
            "assay": data.plan.guess.name,
            "min_count": data.steps.expression_filter.min_count,
            "min_samples": data.steps.expression_filter.min_samples,
            "included": [dataset.get_feature_name(index) for index in data.included.tolist()],
        },
        "dropped": [
            {"index": index, "name": dataset.get_feature_name(index), "reason": reason}
            for reason, indices in dropped.items()
            for index in indices.tolist()
        ],
    }
    if ranking is not None:
        report |= {
            "method": ranking.method,
            "citation": find_method(ranking.method).citation,
            "k": len(ranking),
            "parameters": ranking.parameters,
            "converged": ranking.converged,
            "iterations": ranking.iterations,
            "objective": ranking.objective,
            **ranking.diagnostics,
        }
    if evaluation is not None:
        report["evaluation"] = asdict(evaluation)
    return report | {"notes": messages.notes, "warnings": messages.warnings}


def _compute_checksums(dataset: Dataset) -> dict[str, str]:
    checksums = {}
    for path in dataset.source.get("files", ()):
        if path != "-" and Path(path).is_file():
            with open(path, "rb") as file:
                checksums[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums
