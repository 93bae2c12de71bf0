"""What every tool back end offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from dse.design import Label, Point
from dse.run_key import Limits, ToolId
from dse.space import Space
from dse.target import Target


@dataclass(frozen=True, slots=True)
class Job:
    """One tool run. It holds the kernel's sources, so it can travel to a node that shares no disk."""

    space: Space
    point: Point
    target: Target
    limits: Limits


class Tool(ABC):
    """A way to label designs. An instance is a small value that is sent to the actors."""

    @abstractmethod
    def identify(self) -> ToolId:
        """Name the tool as this machine has it. Raises SetupError if it is missing."""

    @abstractmethod
    def run(self, job: Job, folder: Path) -> Label:
        """Label one design, working in an empty folder and keeping to the job's limits.

        A bad design gives a label. A bad set-up raises SetupError, and a run that something outside killed
        raises ToolKilledError. No process outlives the call.
        """


class ToolKilledError(Exception):
    """The tool was ended from outside. That says nothing about the design, so the run may be tried again."""
