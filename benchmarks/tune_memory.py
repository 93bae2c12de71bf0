"""The peak memory of the whole process tree of `dse tune`, Ray included, and the time that it adds to each run.

The tuned program is `echo`, so all that is counted is ours. Ray's node leaves the tree, so processes are found by a
variable that they inherit. Summed RSS counts a shared library once for each process; summed PSS counts it once.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

DSE = Path(sysconfig.get_path("scripts"), "dse")
MARK = "HLSDSE_BENCHMARK"
SPEC = """
command = ["echo", '{"seconds": {x}, "power_w": {y}, "mode": "{mode}"}']
power_cap_w = 9
power_meter = "program"
[parameters]
x = { low = 0.5, high = 1.5 }
y = { low = 1, high = 10, integer = true }
mode = { values = ["a", "b", "c"] }
"""


def members(root: psutil.Process, mark: str) -> set[psutil.Process]:
    """Ray overwrites its workers' environments with their titles, so descendants of marked processes count too."""
    found = {root}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARK) == mark:
                found |= {process, *process.children(recursive=True)}
    return found


def snapshot(root: psutil.Process, mark: str) -> list[tuple[str, int, int, bool]]:
    """Each process's name, RSS and PSS, and whether it has loaded torch."""
    rows = []
    for process in members(root, mark):
        with suppress(psutil.Error, OSError):
            memory = process.memory_full_info()
            words = [Path(word).name for word in process.cmdline()[:3] if word and not word.startswith("-")]
            has_torch = "libtorch" in Path(f"/proc/{process.pid}/maps").read_text()
            rows.append((" ".join(words[:2]), memory.rss, memory.pss, has_torch))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-resource", type=int, default=81)
    parser.add_argument("--sampler", choices=["uniform", "model"], default="model")
    options = parser.parse_args()

    mark = uuid.uuid4().hex
    snapshots = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.toml").write_text(f"max_resource = {options.max_resource}{SPEC}")
        began = time.monotonic()
        command = [DSE, "tune", "spec.toml", "--sampler", options.sampler, "--json"]
        tune = psutil.Popen(command, cwd=folder, env=os.environ | {MARK: mark}, stdout=subprocess.PIPE)
        while tune.poll() is None:
            snapshots.append(snapshot(tune, mark))
            time.sleep(0.25)
        seconds = time.monotonic() - began
    if tune.returncode:
        sys.exit(f"dse tune exited with status {tune.returncode}")

    peak = max(snapshots, key=lambda rows: sum(row[1] for row in rows))
    for name, rss, pss, _ in sorted(peak, key=lambda row: -row[1]):
        print(f"  {name[:40]:40} RSS {rss / 1e6:4.0f} MB  PSS {pss / 1e6:4.0f} MB")
    peak_pss = max(sum(row[2] for row in rows) for rows in snapshots)
    print(f"peak of the tree: RSS {sum(row[1] for row in peak) / 1e6:.0f} MB, PSS {peak_pss / 1e6:.0f} MB")
    print(f"torch loaded: {any(row[3] for rows in snapshots for row in rows)}")
    runs = json.load(tune.stdout)["runs"]
    print(f"{runs} runs in {seconds:.1f} s: {1000 * seconds / runs:.0f} ms each, start-up included")


if __name__ == "__main__":
    main()
