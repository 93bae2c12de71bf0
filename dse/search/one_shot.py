"""GNN-DSE-MAML's procedure: label K designs, adapt once, rank, and have the tool check the top ones."""

from dse.directives import Rows
from dse.search.runs import Origin
from dse.search.strategy import Strategy


class OneShot(Strategy):
    default_first_runs = 20

    def _adapts(self) -> bool:
        return not self.shortlist.bands

    def _choose(self) -> tuple[Rows, Origin] | None:
        if not self.shortlist.bands and self.history.pending:
            return None
        loss = self.outlook().plain_loss
        if not self.shortlist.bands:
            self.shortlist.refill(loss, self.history.rows[:0], self._rng)
        if len(waiting := self.shortlist.designs()):
            return waiting[0], Origin.SURROGATE
        rest = self._untried(waiting)
        return (rest[loss(rest).argmin()], Origin.SURROGATE) if len(rest) else None
