"""The wall time and peak memory of `dse explore --tool sim`, Ray's processes included."""

import argparse
import json
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import Self

import psutil

_SAMPLE_SECONDS = 0.5


class PeakMemory:
    """Watches this process and all below it, with shared pages divided among those that share them."""

    def __init__(self) -> None:
        self.gigabytes = 0.0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(_SAMPLE_SECONDS):
            total = 0
            for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
            self.gigabytes = max(self.gigabytes, total / 1e9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `dse explore`, such as --model.")
    parser.add_argument("kernel")
    parser.add_argument("--budget", default="40")
    args, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, PeakMemory() as memory:
        command = ["dse", "explore", args.kernel, "--tool", "sim", "--budget", args.budget, "--json", *others]
        began = time.perf_counter()
        done = subprocess.run([*command, "--db", f"{folder}/db", "--out", f"{folder}/out"], stdout=subprocess.PIPE)
        seconds = time.perf_counter() - began
    done.check_returncode()
    result = json.loads(done.stdout)
    print(f"{result['tool_runs']} simulated runs in {seconds:.1f} s, peak {memory.gigabytes:.2f} GB")
    print(f"best: {result['best']['latency_cycles']:,} cycles (simulated)")


if __name__ == "__main__":
    main()
