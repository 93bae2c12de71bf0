"""The strategy that carries out each procedure."""

from dse.search.adaptive import Adaptive
from dse.search.one_shot import OneShot
from dse.search.settings import Procedure
from dse.search.strategy import Strategy

STRATEGIES: dict[Procedure, type[Strategy]] = {Procedure.ADAPTIVE: Adaptive, Procedure.ONE_SHOT: OneShot}
