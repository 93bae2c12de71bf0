"""Whether a search ends with a design that fits, for every seed, on recorded labels and on the simulator."""

import argparse
from pathlib import Path

from searching import best_cycles, open_model, search, simulator

from dse.design import point_key
from dse.kernel.parse import parse_kernel
from dse.search.domain import Candidates, WholeSpace
from dse.search.objective import Objective
from dse.search.settings import SearchSettings
from dse.space import build_space
from dse.surrogate.model import Model
from dse.target import Flow
from storage.database import Database
from storage.records import LabelSet


def report(case: LabelSet, model: Model, budget: int, seeds: int) -> None:
    space, target = build_space(parse_kernel(case.sources), model.flow), case.context.target
    recorded = {point_key(design.point): design.label for design in case.designs}
    tools = {
        "replay": (Candidates(space, [d.point for d in case.designs]), lambda point: recorded[point_key(point)]),
        "simulated": (WholeSpace(space), simulator(space, target)),
    }
    predictor = model.predictor(space, target)
    for name, (domain, oracle) in tools.items():
        tries = [search(domain, predictor, oracle, budget, SearchSettings(seed=s), Objective()) for s in range(seeds)]
        cycles = [best for labels in tries if (best := best_cycles(labels))]
        share = sum(Objective().fits(label) for labels in tries for label in labels) / sum(map(len, tries))
        span = f", in {min(cycles):,} to {max(cycles):,} cycles" if cycles else ""
        title = f"{case.name}@{target.tool_version}, {name}"
        print(f"{title}: {len(cycles)} of {seeds} seeds fit{span}; {share:.0%} of all runs fit", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db", help="a database that HLSyn was imported into")
    parser.add_argument("kernels", nargs="+", help="names of kernels in it, or globs")
    parser.add_argument("--model", type=Path, required=True, help="one that was not trained on these kernels")
    parser.add_argument("--budget", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    model = open_model(args.model, Flow.MERLIN)
    for case in Database(args.db).label_sets(Flow.MERLIN, only=args.kernels):
        report(case, model, args.budget, args.seeds)


if __name__ == "__main__":
    main()
