"""The gain of `dse tune` over PyAMG's defaults, on the example in examples/amg.

The winner is timed afresh, in turns with the defaults, so that the luck which made it win does not count.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "amg"
DSE = Path(sysconfig.get_path("scripts"), "dse")
DEFAULTS = {
    "smoothed_aggregation_solver, defaults": {"method": "aggregation"},
    "ruge_stuben_solver, defaults": {"method": "classical"},
    "pyamg.solve": {"method": "blackbox"},
}


def json_from(command: list) -> dict:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def solve_seconds(point: dict) -> float:
    options = [f"--{name.replace('_', '-')}={value}" for name, value in point.items()]
    return json_from([sys.executable, EXAMPLE / "solve.py", *options])["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", choices=["uniform", "model"], default="model")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        choices = ["--sampler", options.sampler, "--seed", options.seed, "--db", folder, "--out", folder, "--json"]
        result = json_from([DSE, "tune", EXAMPLE / "spec.toml", *choices])
    print(f"{result['runs']} runs in {time.monotonic() - began:.0f} s found {json.dumps(result['best']['point'])}")

    points = {"tuned": result["best"]["point"], **DEFAULTS}
    rounds = [{name: solve_seconds(point) for name, point in points.items()} for _ in range(options.repeats)]
    medians = {name: median(seconds[name] for seconds in rounds) for name in points}
    print(f"Set-up and solve of 81,000 unknowns with conjugate gradients, median of {options.repeats}:")
    for name, seconds in medians.items():
        print(f"  {name:40} {seconds:6.3f} s  {seconds / medians['tuned']:5.2f} times the tuned")


if __name__ == "__main__":
    main()
