"""Everything that a command reads on this machine, gathered so that it can run on another.

The head keeps a copy of each file under its absolute path, below a root. Relative paths so mean there what they mean
here, and absolute ones only need the root put in front.
"""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cluster.cli.inputs import split_cflags
from cluster.cli.options import DEFAULT_DB, RUNS_FOLDER
from cluster.jobs.command_line import CommandLine
from cluster.jobs.workspace import ROOT, Manifest
from dse.errors import InputError

MAX_FILES = 20_000
MAX_BYTES = 512 * 2**20

_ON_THE_NODES = ("--settings", "--shared-storage")
_NOT_COPIED = (*_ON_THE_NODES, "--out", "-I")
"""Every other option whose value is a path names an input."""
_DISPLAY_ONLY = ("--json", "--dashboard")
_CLUTTER = (".git", ".hg", ".svn", "__pycache__", RUNS_FOLDER.name, DEFAULT_DB)


class Cargo:
    """Making it reads the kernels, so a fault in one is reported before anything is sent."""

    def __init__(self, line: CommandLine) -> None:
        self.line = line
        self.db: str = line.last("--db") or DEFAULT_DB
        default_out = RUNS_FOLDER / "evaluation" if line.command == "evaluate" else RUNS_FOLDER
        self.out = absolute(line.last("--out") or default_out)
        self.files: dict[Path, bytes] = {}
        self.executables: set[Path] = set()
        self.kernel_digests: list[str] = []
        self._folders = {Path.cwd()}
        self._scripts: list[Path] = []
        self._size = 0
        self._gather()

    def manifest(self) -> Manifest:
        return Manifest(
            arguments=self.line.words(_moved),
            current_folder=str(Path.cwd()),
            folders=sorted(map(str, self._folders)),
            inputs=sorted(map(str, self.files)),
            scripts=sorted(map(str, self._scripts)),
            kernel_digests=self.kernel_digests,
        )

    def fingerprint(self, db_copy: str | None) -> str:
        return _digest(db_copy, str(Path.cwd()), self.line.words(), self._content())

    def workspace(self, db_copy: str | None) -> str:
        """Where on the head it runs. The same command on the same inputs finds there what it left, and resumes."""
        if self.line.command == "tune":  # Stored runs answer for a program only while it stays in one folder.
            return _digest(db_copy, str(absolute(self.line.operands[0])))
        options = sorted(option for option in self.line.options.items() if option[0] not in _DISPLAY_ONLY)
        return _digest(db_copy, str(Path.cwd()), self.line.command, self.line.operands, options, self._content())

    def _content(self) -> list[tuple[str, str]]:
        return sorted((str(path), hashlib.sha256(content).hexdigest()) for path, content in self.files.items())

    def _gather(self) -> None:
        line = self.line
        for operand in line.operands:
            if line.command == "tune":
                self._add_spec(operand)
            else:
                self._add_kernel(operand)
        for option, values in line.options.items():
            for value in values:
                if isinstance(value, Path):
                    self._folders.update(_passed_through(value))
                    if option not in _NOT_COPIED:
                        self._add_input(option, value)
        if line.every("--testbench"):
            self._add_testbench_headers()
        if line.last("--command"):
            self._add_scripts()

    def _add_input(self, option: str, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{option} {path}: there is no such file")
        if path.is_dir() and option != "--testbench":
            raise InputError(f"{option} {path} is a folder; give a file")
        if path.is_dir():
            self._add_folder(path)
        else:
            self._add_file(path)

    def _add_kernel(self, path: Path) -> None:
        from dse.kernel.load import load_kernel
        from dse.kernel.project import is_project, read_project, split_flags

        line, flags = self.line, split_cflags(self.line.last("--cflags") or "")
        given = {"sources": line.every("--source"), "include_dirs": line.every("-I"), "defines": line.every("-D")}
        sources = load_kernel(path, top=line.last("--top"), flags=flags, **given).sources
        named, main = [*line.every("-I"), *split_flags(flags, Path())[0]], path
        if is_project(path):
            project = read_project(path)
            named, main = [*named, *project.include_dirs], project.files[0]
            self._put(absolute(path), _with_relative_paths(path, [*project.files, *project.include_dirs]))
            self._add_project_files(path)
        self._folders.update(map(absolute, named), *map(_passed_through, [path, main, *named]))
        root = absolute(main).parents[len(Path(sources.units[0]).parts) - 1]
        for name, content in sources.files:
            self._put(root / name, content)
        self.kernel_digests.append(sources.digest)

    def _add_project_files(self, path: Path) -> None:
        """A project must find every file that it lists, even a header that nothing includes."""
        for name in re.findall(r"(?im)^\s*(?:hls\.)?syn\.file\s*=\s*(.+?)(?:\s+#.*)?\s*$", _project_text(path)):
            self._add_file(path.parent / name.strip("\"'").replace("\\", "/"))

    def _add_spec(self, path: Path) -> None:
        from dse.tuning.spec_file import read_spec

        read_spec(path)
        self._add_folder(path.parent)

    def _add_testbench_headers(self) -> None:
        from hls_adapters.testbench_files import read_testbench

        paths = self.line.every("--testbench")
        bench = read_testbench(paths)
        first = Path(bench.units[0])
        given = next(absolute(path) for path in paths if path.name == first.name)
        for name, content in bench.sources:
            self._put(absolute(given.parent / os.path.relpath(name, first.parent)), content)

    def _add_scripts(self) -> None:
        """Those of --command that are named by relative paths. An absolute one is a path on the nodes."""
        from hls_adapters.command import CommandTool

        tool = CommandTool.parse(self.line.last("--command"))
        for word, found in zip(tool.typed, tool.argv, strict=True):
            if word != found and not Path(word).is_absolute() and Path(found).is_file():
                self._add_file(Path(word))
                self._scripts.append(absolute(word))

    def _add_folder(self, folder: Path) -> None:
        """Less version control, virtual environments, and hlsdse's own databases and results."""
        left_out, seen = {self.out, absolute(Path(self.db).expanduser())}, set()
        for name, folders, files in os.walk(folder, followlinks=True):
            here = Path(name)
            if here.resolve() in seen or (here != folder and (here / "pyvenv.cfg").exists()):
                folders.clear()
                continue
            seen.add(here.resolve())
            self._folders.update([absolute(here), *_passed_through(here)])
            folders[:] = sorted(f for f in folders if f not in _CLUTTER and absolute(here / f) not in left_out)
            for file in files:
                if (here / file).is_file():
                    self._add_file(here / file)

    def _add_file(self, path: Path) -> None:
        try:
            self._check_room(path, path.stat().st_size)
            self._put(absolute(path), path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        self._folders.update(_passed_through(path))
        if os.access(path, os.X_OK):
            self.executables.add(absolute(path))

    def _put(self, path: Path, content: bytes) -> None:
        if path not in self.files:
            self._check_room(path, len(content))
            self.files[path] = content
            self._size += len(content)

    def _check_room(self, path: Path, size: int) -> None:
        if len(self.files) >= MAX_FILES or self._size + size > MAX_BYTES:
            raise InputError(
                f"{path} takes the job's inputs past the limit of {MAX_FILES:,} files or {MAX_BYTES >> 20} MB; "
                "keep bulky data on the cluster, outside the folder that is sent, and name it by its absolute path"
            )


def absolute(path: str | Path) -> Path:
    """Without `..`, but with links left as they are, as when a kernel is read."""
    return Path(os.path.normpath(Path(path).absolute()))


def _passed_through(path: Path) -> Iterator[Path]:
    """The folders that must exist only because the path climbs out of them again."""
    return (absolute(part.parent) for part in (path, *path.parents) if part.name == "..")


def _moved(option: str | None, value: Any) -> str:
    if option == "--cflags":
        return shlex.join(re.sub(r"^(-I|-isystem|-iquote|)/", rf"\1{ROOT}/", word) for word in split_cflags(value))
    if isinstance(value, Path) and value.is_absolute() and option not in _ON_THE_NODES:
        return f"{ROOT}{value}"
    return str(value)


def _project_text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def _with_relative_paths(project: Path, named: list[Path]) -> bytes:
    """An `hls.cfg` in which a path that began at `/` climbs there instead, and so stays below the head's root."""
    climb = "../" * (len(absolute(project).parents) - 1)
    text = _project_text(project)
    for top in {path.parts[1] for path in named if path.is_absolute() and len(path.parts) > 1}:
        start = rf"""([=,\s"']|-I|-isystem|-iquote)/(?={re.escape(top)}(?![^/\s"']))"""
        text = "".join(_climbing(line, start, climb) for line in text.splitlines(keepends=True))
    return text.encode()


def _climbing(line: str, start: str, climb: str) -> str:
    """A macro's value is not a path of ours, and is part of the kernel's identity."""
    return re.sub(rf"(-D\s*\S+)|{start}", lambda match: match[1] or match[2] + climb, line)


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:24]
