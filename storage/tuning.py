"""The runs of `dse tune`, in Parquet, under `_tuning/` in a database.

Each run is written at once, as a file of its own that appears whole or not at all. Files are merged later; the merged
one is written before its inputs are removed, and readers drop repeated ids, so a kill at any moment loses nothing.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from dse.errors import InputError
from dse.run_key import Limits
from dse.tuning.runs import Request, Run, RunStatus
from storage.store import Store, open_store

TUNING = "_tuning"
"""The leading underscore keeps Parquet readers that are given the whole database from mixing these with labels."""
ABOUT_FILE = "_about.json"
FORMAT_KEY = b"hlsdse.tuning.format"
FORMAT_VERSION = 1

_FIGURES = ("seconds", "power_w", "figure")
_PLAIN = ("error", *_FIGURES, "finished_at")
"""The columns that hold a run's field of the same name."""
SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("point", pa.string()),
        ("size", pa.int64()),
        ("repeat", pa.int64()),
        ("status", pa.string()),
        ("error", pa.string()),
        *((name, pa.float64()) for name in (*_FIGURES, "timeout_s", "memory_gb", "finished_at")),
    ],
    metadata={FORMAT_KEY: str(FORMAT_VERSION)},
)

_FOLDER = re.compile(r".*-(?P<digest>[0-9a-f]{12})-(?P<number>[0-9]+)")
_Row = dict[str, Any]


@dataclass(frozen=True)
class RunLog:
    """The runs of one program on one kind of machine. It pickles, so a worker can add to it."""

    location: str
    folder: str

    @classmethod
    def open(cls, location: str, name: str, about: Mapping[str, Any], fresh: bool = False) -> Self:
        """The latest log of the runs that `about` describes, or with `fresh` a new one beside it."""
        store = open_store(location)
        # A URI keeps its query, which names the server. A folder becomes absolute, for workers that start elsewhere.
        location = location if "://" in location else store.location
        text = json.dumps({"format": FORMAT_VERSION, "about": about}, sort_keys=True, indent=2)
        digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()[:12]
        earlier = [
            match for match in map(_FOLDER.fullmatch, store.names(TUNING)) if match and match["digest"] == digest
        ]
        latest = max(earlier, key=lambda match: int(match["number"]), default=None)
        if latest and not fresh:
            return cls(location, f"{TUNING}/{latest[0]}")
        stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "spec"
        folder = f"{TUNING}/{stem}-{digest}-{int(latest['number']) + 1 if latest else 1}"
        store.write(f"{folder}/{ABOUT_FILE}", text.encode() + b"\n")
        return cls(location, folder)

    def __str__(self) -> str:
        return open_store(self.location).describe(self.folder)

    def add(self, run: Run) -> None:
        """On return, the run survives a kill or a power cut."""
        point, size, repeat = run.request.key
        row = {"id": uuid.uuid4().hex, "point": point, "size": size, "repeat": repeat, "status": str(run.status)}
        limits = {"timeout_s": run.limits.timeout_seconds, "memory_gb": run.limits.memory_gb}
        plain = {name: getattr(run, name) for name in _PLAIN}
        _write(open_store(self.location), self.folder, [{**row, **limits, **plain}])

    def read(self, warn: Callable[[str], None] | None = None) -> list[Run]:
        """Every run, oldest first. A damaged file is named through `warn` and passed over."""
        rows = _distinct(_read_files(open_store(self.location), self.folder, warn))
        return [
            Run(
                Request(json.loads(row["point"]), row["size"], row["repeat"]),
                RunStatus(row["status"]),
                limits=Limits(row["timeout_s"], row["memory_gb"]),
                **{name: row[name] for name in _PLAIN},
            )
            for row in rows
        ]

    def compact(self) -> None:
        store = open_store(self.location)
        store.sweep(self.folder)
        files = _read_files(store, self.folder)
        if len(files) > 1:
            _write(store, self.folder, _distinct(files))
            for path in files:
                store.remove(path)


def copy_runs(source: Store, destination: Store, warn: Callable[[str], None]) -> int:
    """Give a database the runs of another that it lacks. Returns how many."""
    copied = 0
    for folder in (f"{TUNING}/{name}" for name in source.names(TUNING) if _FOLDER.fullmatch(name)):
        known = {row["id"] for row in _distinct(_read_files(destination, folder))}
        if new := [row for row in _distinct(_read_files(source, folder, warn)) if row["id"] not in known]:
            if about := source.read(f"{folder}/{ABOUT_FILE}"):
                destination.write(f"{folder}/{ABOUT_FILE}", about)
            _write(destination, folder, new)
            copied += len(new)
    return copied


def _write(store: Store, folder: str, rows: list[_Row]) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), sink, write_page_checksum=True, write_statistics=False)
    store.write(f"{folder}/runs-{uuid.uuid4().hex}.parquet", sink.getvalue().to_pybytes())


def _read_files(store: Store, folder: str, warn: Callable[[str], None] | None = None) -> dict[str, list[_Row]]:
    files = {}
    for path in (f"{folder}/{name}" for name in store.names(folder) if name.endswith(".parquet")):
        try:
            if (content := store.read(path)) is not None:
                files[path] = _decode(content, store.describe(path))
        except (OSError, KeyError, ValueError, pa.ArrowException):
            if warn:
                warn(f"{store.describe(path)} is damaged; its runs will be made again")
    return files


def _decode(content: bytes, where: str) -> list[_Row]:
    file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
    version = int((file.schema_arrow.metadata or {})[FORMAT_KEY])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where} has tuning format {version}, but this release of hlsdse reads up to format {FORMAT_VERSION}. "
            "Upgrade hlsdse, or start again with --fresh."
        )
    return file.read(use_threads=False).select(SCHEMA.names).to_pylist()


def _distinct(files: Mapping[str, list[_Row]]) -> list[_Row]:
    by_id = {row["id"]: row for rows in files.values() for row in rows}
    return sorted(by_id.values(), key=lambda row: row["finished_at"])
