"""Results on disk. Each entry is written atomically under a name derived from its inputs, so no lock is needed."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import cast

from fsel._version import __version__
from fsel.benchmark.digests import compute_key
from fsel.benchmark.records import ScoreBatch, SelectionRecord
from fsel.evaluation.config import EvaluationConfig
from fsel.io.atomic import write_text

STORE_FORMAT_VERSION = 1

Description = Mapping[str, object]  # the JSON-serializable inputs of a job


@dataclass(frozen=True)
class StoreEntry:
    path: Path
    fsel_version: str
    content: Mapping[str, object]
    code_digest: str | None  # None in an entry of fsel 0.1.0, as is `checksum`
    checksum: str | None


@dataclass(frozen=True)
class Store:
    """The entries in `directory`. Only those that `code_digest` wrote and whose checksum matches are served.

    Every path depends on `code_digest`, so the entries of other code are never replaced.
    """

    directory: Path
    code_digest: str

    def read_selection(self, data_digest: str, description: Description) -> SelectionRecord | None:
        content = self._read_content(self._get_selection_path(data_digest, description))
        return cast(SelectionRecord | None, content)

    def write_selection(self, data_digest: str, description: Description, record: SelectionRecord) -> None:
        self._write_content(self._get_selection_path(data_digest, description), {**description, **record})

    def read_scores(self, data_digest: str, evaluation: EvaluationConfig) -> ScoreBatch:
        """Return the scores of every subset that has been scored, by subset key."""
        scores: ScoreBatch = {}
        for path in sorted(self._get_score_directory(data_digest, evaluation).glob("*.json")):
            scores |= cast(ScoreBatch, self._read_content(path) or {})
        return scores

    def write_scores(self, data_digest: str, evaluation: EvaluationConfig, batch: ScoreBatch) -> None:
        directory = self._get_score_directory(data_digest, evaluation)
        self._write_content(directory / f"{compute_key(sorted(batch))}.json", batch)

    def iter_entries(self) -> Iterator[StoreEntry]:
        """Yield every readable entry, whichever code wrote it."""
        return filter(None, map(_read_entry, sorted(self.directory.glob("*/*/*.json"))))

    def count_entries_of_other_code(self) -> Counter[str]:
        """Return the number of entries that other code wrote, by fsel version."""
        return Counter(
            entry.fsel_version for entry in self.iter_entries() if entry.code_digest != self.code_digest
        )

    def _get_selection_path(self, data_digest: str, description: Description) -> Path:
        return self.directory / data_digest / "selections" / f"{self._compute_key(description)}.json"

    def _get_score_directory(self, data_digest: str, evaluation: EvaluationConfig) -> Path:
        return self.directory / data_digest / f"scores-{self._compute_key(asdict(evaluation))}"

    def _compute_key(self, *parts: object) -> str:
        return compute_key(STORE_FORMAT_VERSION, self.code_digest, *parts)

    def _compute_checksum(self, path: Path, content: Mapping[str, object]) -> str:
        """The checksum covers the path, so that an entry is invalid under the key of another."""
        return self._compute_key(path.relative_to(self.directory).as_posix(), json.dumps(content))

    def _read_content(self, path: Path) -> Mapping[str, object] | None:
        entry = _read_entry(path)
        if entry is None or entry.checksum != self._compute_checksum(path, entry.content):
            return None
        return entry.content

    def _write_content(self, path: Path, content: Mapping[str, object]) -> None:
        envelope = {
            "format_version": STORE_FORMAT_VERSION,
            "fsel_version": __version__,
            "code_digest": self.code_digest,
            "checksum": self._compute_checksum(path, content),
            "content": content,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, json.dumps(envelope, separators=(",", ":")))


def _read_entry(path: Path) -> StoreEntry | None:
    """Return None if the file is absent, is malformed or has another format version."""
    try:
        envelope = json.loads(path.read_bytes())
        if envelope["format_version"] != STORE_FORMAT_VERSION:
            return None
        version, content = str(envelope["fsel_version"]), envelope["content"]
        return StoreEntry(path, version, content, envelope.get("code_digest"), envelope.get("checksum"))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
