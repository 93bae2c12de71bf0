"""The run folder of `dse explore`: the record, the best kernel and the front."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from cluster.explore_plan import Exploration
from dse.design_files import write_designs
from dse.errors import InputError
from dse.search.record import RECORD_NAME, SearchRecord, read_record, write_record
from dse.search.runs import Run, Stop
from hls_adapters.export import write_design
from hls_adapters.job_folder import writing

BEST = "best"
FRONT = "pareto.json"
SIMULATED = "SIMULATED.txt"
SIMULATED_TEXT = "These pragmas were chosen on simulated figures. Synthesise the design before relying on it.\n"
_THE_SAME_SEARCH = ("sources", "flow", "knobs", "candidates", "target", "tool", "objective", "settings", "stop_rule")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._earlier: SearchRecord | None = read_record(path / RECORD_NAME)
        except InputError:
            self._earlier = None

    def unfinished_runs(self, search: SearchRecord) -> Sequence[Run]:
        """The runs of this very search, if it was started here before and cut short."""
        earlier = self._earlier
        if earlier is None or earlier.stop not in (None, Stop.INTERRUPTED):
            return ()
        return earlier.runs if all(getattr(earlier, name) == getattr(search, name) for name in _THE_SAME_SEARCH) else ()

    def save(self, record: SearchRecord) -> None:
        with writing(self.path):
            write_record(record, self.path)

    def write_results(self, record: SearchRecord, plan: Exploration) -> None:
        self.save(record)
        write_designs(self.path / FRONT, [record.runs[index].design for index in record.front])
        with writing(self.path):
            if record.best is not None:
                self._write_best(record, record.runs[record.best], plan)
            elif self._earlier and self._earlier.best is not None:
                shutil.rmtree(self.path / BEST, ignore_errors=True)

    def _write_best(self, record: SearchRecord, best: Run, plan: Exploration) -> None:
        folder = self.path / BEST
        write_design(plan.space, best.point, record.target, folder, plan.tool)
        if record.simulated:
            (folder / SIMULATED).write_text(SIMULATED_TEXT)
        else:
            (folder / SIMULATED).unlink(missing_ok=True)
