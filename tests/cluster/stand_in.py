"""A stand-in tool whose runs wait until the test lets them end, so that no test depends on timing."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from hls_adapters.command import CommandTool

KERNEL = """\
void scale(int a[64], int b[64]) {
  rows: for (int i = 0; i < 64; i++) a[i] *= 3;
  sums: for (int i = 0; i < 64; i++) b[i] += a[i];
}
"""
UNROLL = "scale.rows.unroll"
PATIENCE = 120

_SCRIPT = """\
printf '%s\\t%s\\t%s\\t%s\\t%s\\n' $$ "$HLSDSE_SCRATCH" "$HOME" "$PWD" "$(tr -d '\\n' < point.json)" >> "$1/starts"
until [ -e "$1/go-$$" ] || [ -e "$1/go" ]; do sleep 0.05; done
if [ -e "$1/go-$$" ]; then . "$1/go-$$"; else . "$1/go"; fi
"""
SUCCEED = """echo '{"status": "ok", "latency_cycles": 100}'"""
FAIL = "echo 'the scheduler gave up' >&2; exit 1"
NO_LICENCE = """echo '{"status": "setup_error", "reason": "no licence for Synthesis"}'"""
BE_KILLED = "kill -9 $$"


@dataclass(frozen=True)
class Start:
    """One start of the stand-in."""

    pid: int
    scratch: str
    """Tells the nodes apart."""
    home: str
    folder: Path
    point: dict

    @property
    def alive(self):
        return is_alive(self.pid)

    def actor(self):
        """The process that holds the lock on this run's folder, among the test's own descendants."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError):
                if self.folder in (path.readlink() for path in Path(f"/proc/{process.pid}/fd").iterdir()):
                    return process
        return None


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "starts").touch()
        (folder / "tool.sh").write_text(_SCRIPT)
        self.command = shlex.join(["sh", str(folder / "tool.sh"), str(folder)])
        self.tool = CommandTool.parse(self.command)
        self.options = ["--tool", "command", "--command", self.command]

    @property
    def starts(self):
        lines = (line.split("\t") for line in (self.folder / "starts").read_text().splitlines())
        return [Start(int(pid), node, home, Path(cwd), json.loads(point)) for pid, node, home, cwd, point in lines]

    def started(self, count):
        """Wait until this many runs have started, and return them all."""
        wait_until(lambda: len(self.starts) >= count)
        return self.starts

    def end(self, start, script=SUCCEED):
        self._write(f"go-{start.pid}", script)

    def end_all(self, script=SUCCEED):
        """Let every run end, those to come too."""
        self._write("go", script)

    def _write(self, name, script):
        (self.folder / "draft").write_text(script)
        (self.folder / "draft").rename(self.folder / name)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start_dse(folder, *arguments, **variables):
    """Start the `dse` command in a process group of its own, as a shell would."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return subprocess.Popen(
        [str(Path(sys.executable).with_name("dse")), *map(str, arguments)],
        cwd=folder,
        env=inherited | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    )
