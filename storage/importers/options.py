"""What a user says about labels whose files do not say it themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dse.kernel.load import load_kernel
from dse.kernel.model import Kernel
from dse.run_key import ToolId
from dse.target import DEFAULT_CLOCK_NS, DEFAULT_PART, Flow
from storage.records import Context


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """For AutoDSE result files and design files. The data sets bring their own kernels and targets."""

    kernel: Path | None = None
    name: str | None = None
    top: str | None = None
    sources: Sequence[Path] = ()
    include_dirs: Sequence[Path] = ()
    defines: Sequence[str] = ()
    flags: Sequence[str] = ()
    flow: Flow | None = None
    part: str | None = None
    clock_ns: float | None = None
    tool_version: str | None = None

    def load_kernel(self, file: Path) -> Kernel:
        return load_kernel(
            file,
            top=self.top,
            sources=self.sources,
            include_dirs=self.include_dirs,
            defines=self.defines,
            flags=self.flags,
        )

    def name_for(self, file: Path) -> str:
        return self.name or file.stem.removesuffix("_kernel") or file.stem

    def context(self, kernel: Kernel, flow: Flow, stated_version: str | None = None) -> Context:
        """The context of real labels. Each flow's tool has the flow's name."""
        tool = ToolId(flow.value, self.tool_version or stated_version)
        return Context(kernel.sources.digest, flow, tool, self.part or DEFAULT_PART, self.clock_ns or DEFAULT_CLOCK_NS)
