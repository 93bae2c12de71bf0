"""Time `dse import` on each given data set, a second import of it, and reading its labels back for training."""

import argparse
import json
import resource
import subprocess
import tempfile
import time

from dse.target import Flow
from storage.database import Database


def timed_import(path: str, database: str) -> str:
    cpu_before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    report = json.loads(subprocess.check_output(["dse", "import", path, "--db", database, "--json"]))
    wall, cpu = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before
    skipped = sum(entry["rows"] for entry in report["skipped"])
    return (
        f"{wall:.1f} s ({cpu:.1f} s of CPU); {report['designs']:,} designs of {report['kernels']} kernels, "
        f"{report['added']:,} added, {skipped:,} skipped"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", help="HLSyn's archive, a clone of GNWSIS, or whatever else imports")
    for path in parser.parse_args().paths:
        with tempfile.TemporaryDirectory() as database:
            print(path)
            print(f"  import: {timed_import(path, database)}")
            print(f"  again: {timed_import(path, database)}")
            start = time.perf_counter()
            count = sum(len(labels.designs) for flow in Flow for labels in Database(database).label_sets(flow))
            print(f"  read {count:,} labels for training: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
