"""A CSV file of results that grows as rows finish, and from which a killed run goes on.

Beside `rows.csv` lies `.rows.csv.resume` until the run ends. It lists a checksum of each line,
keyed with the run's fingerprint. A row is reused only if its checksum is listed, so one that is cut
short, edited, or from a run with other models, data or options is decided again.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from qcformal.audit import Comparison, RowResult
from qcformal.core.documents import PathLike, as_path, write_text
from qcformal.core.errors import InvalidValue
from qcformal.core.version import FORMAT
from qcformal.geometry.perturbations import Perturbation
from qcformal.io.results import csv_header, csv_lines, read_csv, write_results

_HEADER = f"qcformal resume, format {FORMAT}\n".encode()


class Journal:
    """The results file of one run. `fingerprint` is a digest of all that decides its rows."""

    def __init__(
        self,
        path: PathLike,
        feature_names: Sequence[str],
        ball: Perturbation,
        fingerprint: bytes,
        extras: Sequence[str] = (),
    ) -> None:
        self._path, self._fingerprint = as_path(path), fingerprint
        self._header = csv_header(feature_names, ball, extras)
        self._lines = partial(csv_lines, n=len(feature_names), main=ball, extras=extras)
        self._checksums = self._path.with_name(f".{self._path.name}.resume")
        self._written: list[int] = []

    def resume(self) -> list[RowResult]:
        """The rows that an earlier start of this run finished. The file is left with just those."""
        kept = {row.row: (row, line) for row, line in self._finished()}
        if kept:
            lines = (line for _, line in kept.values())
            write_text(self._path, self._header + "".join(lines))
            self._written = list(kept)
        return [row for row, _ in kept.values()]

    def _finished(self) -> Iterator[tuple[RowResult, str]]:
        try:
            listed = self._checksums.read_bytes()
            content = self._path.read_bytes() if self._path.is_file() else b""
        except OSError:
            return
        rows: list[RowResult] = []
        with suppress(InvalidValue):  # The rows before a damaged line still count.
            for row in read_csv(content[: content.rfind(b"\n") + 1]):
                rows.append(row)
        checksums = set(listed.split()) if listed.startswith(_HEADER) else set()
        for row, line in zip(rows, self._lines(rows), strict=True):
            reached = row.differs_at_row is not None or row.disagrees_within is not None
            if reached and self._checksum(line) in checksums:
                yield row, line

    def _checksum(self, line: str) -> bytes:
        digest = hashlib.blake2b(_encoded(line), key=self._fingerprint, digest_size=12)
        return digest.hexdigest().encode()

    def add(self, rows: Sequence[RowResult]) -> None:
        """Append rows. Unless the run was resumed, the first call starts the file anew."""
        lines = self._lines(rows)
        with suppress(OSError):  # Without the checksums, a run only cannot be resumed.
            listed = b"".join(b"\n" + self._checksum(line) for line in lines)
            self._append(self._checksums, _HEADER, listed)
        try:
            self._append(self._path, _encoded(self._header), _encoded("".join(lines)))
        except OSError as error:
            raise InvalidValue(f"cannot write {self._path}: {error.strerror}") from error
        self._written += [row.row for row in rows]

    def _append(self, path: Path, header: bytes, content: bytes) -> None:
        with path.open("ab" if self._written else "wb") as file:
            file.write(content if self._written else header + content)

    def finish(self, comparison: Comparison) -> None:
        """Leave the file as `write_results` would."""
        if self._written != [row.row for row in comparison.rows] or not self._written:
            write_results(comparison, self._path)

    def close(self) -> None:
        """The run is complete, so the next one starts anew."""
        with suppress(OSError):
            self._checksums.unlink()


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
