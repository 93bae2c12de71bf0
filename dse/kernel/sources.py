"""A kernel's files and compiler settings as one value, which can be stored or sent to another machine."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

UNIT_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
FORCED_INCLUDE = "-include"
"""Among the flags, it is followed by the name of a header in the include folders."""


@dataclass(frozen=True, slots=True)
class Sources:
    """Everything needed to compile a kernel. Paths are relative, use `/`, and never leave their root."""

    files: tuple[tuple[str, bytes], ...]
    """Every source file and every header of the user's that they include, sorted by path."""
    units: tuple[str, ...]
    """The files to compile, the main one first."""
    top: str | None = None
    """The top function. A parsed kernel's sources always name it."""
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """Each `NAME` or `NAME=VALUE`."""
    flags: tuple[str, ...] = ()
    """Further compiler flags, such as `-std=c++14`."""

    @property
    def digest(self) -> str:
        """Identifies the content, wherever it was read from. Databases store it, so it must never change."""
        files = [(path, hashlib.sha256(content).hexdigest()) for path, content in self.files]
        described = [files, self.units, self.top, self.include_dirs, self.defines, self.flags]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]

    def read(self, path: str) -> bytes:
        return dict(self.files)[path]

    def with_files(self, changed: dict[str, bytes]) -> "Sources":
        return replace(self, files=tuple(sorted((dict(self.files) | changed).items())))

    def write_to(self, folder: Path | str) -> None:
        for path, content in self.files:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(content)
