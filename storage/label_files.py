"""The Parquet files that hold one kernel's rows.

Nothing takes a lock. A file never changes and its name is never used again; a merge writes its result before it
removes its inputs; and readers drop repeated ids. So any number of processes may write, merge, read and be killed.
"""

import uuid
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from storage import rows
from storage.store import Store
from storage.version import FORMAT_VERSION, refuse_newer

LABELS = "labels"
FORMAT_KEY = b"hlsdse.format"
MERGED = "merged"

FILES_PER_MERGE = 16
SIZE_CLASSES = (range(1, 16), range(16, 256), range(256, 4096))
"""Files are merged with others of about as many rows, so a row is rewritten only a few times."""


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    stamped = table.replace_schema_metadata({FORMAT_KEY: str(FORMAT_VERSION)})
    pq.write_table(stamped, sink, compression="zstd", write_page_checksum=True, write_statistics=False)
    return sink.getvalue().to_pybytes()


def decode(content: bytes, where: str) -> pa.Table:
    """Raises ValueError for a damaged file."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        refuse_newer(int((file.schema_arrow.metadata or {}).get(FORMAT_KEY, FORMAT_VERSION)), where)
        table = file.read(use_threads=False).select(rows.SCHEMA.names).replace_schema_metadata()
    except (OSError, KeyError, pa.ArrowException) as error:
        raise ValueError(str(error)) from error
    if table.schema != rows.SCHEMA:
        raise ValueError("its columns have the wrong types")
    return table


class LabelFiles:
    def __init__(self, store: Store, digest: str, report_damage: Callable[[str, str], None]) -> None:
        self._store = store
        self._folder = f"{LABELS}/{digest}"
        self._report_damage = report_damage
        self._damaged: set[str] = set()
        self._just_written: dict[str, pa.Table] = {}

    def names(self) -> list[str]:
        names = self._store.names(self._folder)
        return [name for name in names if name.endswith(".parquet") and name not in self._damaged]

    def read(self) -> pa.Table:
        """Every row that was stored before the call, even if others merge files meanwhile."""
        tables = {name: self._read_file(name) for name in self.names()}
        # Rows that a merge took from under the listing or the reading are in a merged file that is there by now.
        while True:
            unread = [name for name in self.names() if name.startswith(MERGED) and name not in tables]
            tables |= {name: self._read_file(name) for name in unread}
            if all(tables[name] is not None for name in unread):
                break
        return rows.union([table for table in tables.values() if table is not None])

    def append(self, table: pa.Table) -> None:
        name = self._write("added", table)
        if len(table) in SIZE_CLASSES[0]:
            self._just_written[name] = table

    def merge_small(self) -> None:
        """Keep the files few, however many results arrive one by one."""
        names = self.names()
        self._just_written = {name: self._just_written[name] for name in names if name in self._just_written}
        for size_class in SIZE_CLASSES:
            alike = [name for name in names if _row_count(name) in size_class]
            if len(alike) >= FILES_PER_MERGE:
                self._merge(alike)
                return

    def compact(self) -> None:
        self._store.sweep(self._folder)
        self._merge(self.names())

    def _merge(self, names: Sequence[str]) -> None:
        tables = {name: table for name in names if (table := self._read_file(name)) is not None}
        if len(tables) > 1:
            self._write(MERGED, rows.union(list(tables.values())))
            for name in tables:
                self._store.remove(f"{self._folder}/{name}")

    def _write(self, kind: str, table: pa.Table) -> str:
        name = f"{kind}-{len(table)}-{uuid.uuid4().hex}.parquet"
        self._store.write(f"{self._folder}/{name}", encode(table))
        return name

    def _read_file(self, name: str) -> pa.Table | None:
        """None if the file is damaged, or has been merged into another."""
        if name in self._just_written:
            return self._just_written[name]
        path = f"{self._folder}/{name}"
        content = self._store.read(path)
        try:
            return None if content is None else decode(content, self._store.describe(path))
        except ValueError as error:
            self._damaged.add(name)
            self._report_damage(path, str(error))
            return None


def _row_count(name: str) -> int:
    """What a file's name says of its size; 0 for a file that someone renamed."""
    count = name.partition("-")[2].partition("-")[0]
    return int(count) if count.isdecimal() else 0
