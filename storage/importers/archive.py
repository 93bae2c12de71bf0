"""Unpacking a data set's archive, within limits and with nothing written outside the given folder."""

import errno
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from dse.errors import InputError, SetupError

MAX_ARCHIVE_BYTES = 2 << 30
MAX_UNPACKED_BYTES = 8 << 30
MAX_FILE_BYTES = 256 << 20
MAX_MEMBERS = 100_000

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
_UNUSED_SUFFIXES = (".gexf", ".dot", ".sqlite")
"""The bulk of HLSyn and GNWSIS, which no importer reads."""
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a folder, link or device."""


def is_archive(file: Path) -> bool:
    """Goes by the first bytes too, since a download may have lost its name."""
    with file.open("rb") as stream:
        start = stream.read(6)
    return file.name.lower().endswith(SUFFIXES) or start.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"BZh"))


def unpack(archive: Path, folder: Path) -> None:
    """Sizes are checked as the archive declares them, before any time is spent on a member."""
    if archive.stat().st_size > MAX_ARCHIVE_BYTES:
        raise _too_large(archive, f"it is larger than {MAX_ARCHIVE_BYTES >> 30} GiB")
    unpacked = 0
    try:
        for count, member in enumerate(_members(archive), 1):
            unpacked += member.size
            if count > MAX_MEMBERS:
                raise _too_large(archive, f"it has more than {MAX_MEMBERS:,} members")
            if unpacked > MAX_UNPACKED_BYTES:
                raise _too_large(archive, f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
            if not member.name.endswith(_UNUSED_SUFFIXES):
                _extract(archive, member, folder)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(f"no room to unpack {archive} in {folder}. Free some space, or set TMPDIR.") from error
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else type(error).__name__
        raise InputError(f"{archive}: the archive is damaged or cut short ({cause}). Download it again.") from error


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as stream:
        zipped = stream.read(2) == b"PK"
    if zipped:
        with zipfile.ZipFile(archive) as files:
            for file in files.infolist():
                yield _Member(file.filename, file.file_size, None if file.is_dir() else partial(files.open, file))
    else:
        with tarfile.open(archive) as tar:
            for entry in tar:
                yield _Member(entry.name, entry.size, partial(tar.extractfile, entry) if entry.isfile() else None)


def _extract(archive: Path, member: _Member, folder: Path) -> None:
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts:
        raise InputError(f"{archive}: its member {member.name!r} would land outside the archive's own folder.")
    if member.size > MAX_FILE_BYTES:
        raise _too_large(archive, f"its member {member.name!r} is larger than {MAX_FILE_BYTES >> 20} MiB")
    if member.open and (content := member.open()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with content, (folder / path).open("wb") as file:
            shutil.copyfileobj(content, file)


def _too_large(archive: Path, cause: str) -> InputError:
    return InputError(f"{archive}: {cause}, which is the limit. If you trust it, unpack it and import the folder.")
