"""Where a database's files lie. Paths are relative to its root and use `/`."""

import errno
import os
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dse.errors import InputError, SetupError

ABANDONED_AFTER_SECONDS = 3600


class Store(ABC):
    """A tree of files that appear whole or not at all. A fault of the disk or server raises SetupError."""

    location: str

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """What lies directly in a folder, sorted, without hidden files. An absent folder is empty."""

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file."""

    @abstractmethod
    def write(self, path: str, content: bytes) -> None:
        """Create or replace a file, durably. No reader sees a part of it, even if the writer is killed."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file, unless someone else already has."""

    @abstractmethod
    def sweep(self, folder: str) -> None:
        """Remove what killed writers left in a folder."""

    def describe(self, path: str) -> str:
        return f"{self.location}/{path}"


def open_store(location: str) -> Store:
    if location.lower().startswith("s3://"):
        from storage.s3 import S3Store

        return S3Store(location)
    if not location.strip() or "://" in location:
        raise InputError(f"{location!r} cannot hold a database. Give a folder or an s3:// URI.")
    return LocalStore(Path(location))


class LocalStore(Store):
    """A folder. It takes no locks, so it may be on a network file system."""

    def __init__(self, root: Path) -> None:
        self._root = root.expanduser().absolute()
        self.location = str(self._root)
        with self._faults("read"):
            if self._root.exists() and not self._root.is_dir():
                raise InputError(f"{root} is a file, but a database is a folder. Name a folder with --db.")

    def names(self, folder: str) -> list[str]:
        with self._faults("read"), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(path.name for path in (self._root / folder).iterdir() if not path.name.startswith("."))
        return []

    def read(self, path: str) -> bytes | None:
        with self._faults("read"):
            try:
                return (self._root / path).read_bytes()
            except OSError as error:
                # NFS calls a file stale when another machine removes it while it is being read.
                if error.errno in (errno.ENOENT, errno.ESTALE):
                    return None
                raise

    def write(self, path: str, content: bytes) -> None:
        final = self._root / path
        unfinished = final.with_name(f".{uuid.uuid4().hex}.tmp")
        with self._faults("write to"):
            _make_folder(final.parent)
            try:
                with unfinished.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                unfinished.replace(final)
            except BaseException:
                unfinished.unlink(missing_ok=True)
                raise
            _sync(final.parent)

    def remove(self, path: str) -> None:
        with self._faults("write to"):
            (self._root / path).unlink(missing_ok=True)

    def sweep(self, folder: str) -> None:
        with self._faults("write to"):
            for path in (self._root / folder).glob(".*.tmp"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                        path.unlink()

    @contextmanager
    def _faults(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise SetupError(
                    f"the disk is full: cannot {action} the database {self.location} ({error.strerror}). "
                    "Nothing stored is lost. Free some space and run the same command again."
                ) from error
            culprit = f": {error.filename}" if error.filename else ""
            raise SetupError(f"cannot {action} the database {self.location} ({error.strerror}{culprit}).") from error


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """Make a folder's entries survive a power cut, where the file system offers that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
