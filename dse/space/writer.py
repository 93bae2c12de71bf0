"""Writes one design into the kernel as pragmas, or beside it as Tcl directives."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dse.directives import Pipeline
from dse.errors import InputError
from dse.kernel.model import Array, Kernel, Loop, LoopSite
from dse.kernel.sources import Sources
from dse.space.codes import FULL, Splits
from dse.space.names import Split
from dse.space.source_text import SourceText
from dse.space.wiring import Setting, Wiring
from dse.space.written import SLOT
from dse.target import Flow

_SLOT = re.compile(SLOT.pattern.encode())
_HLS_PIPELINES = {Pipeline.ON: "pipeline", Pipeline.II_1: "pipeline II=1"}
_ACCEL_PIPELINES = {Pipeline.ON: "PIPELINE", Pipeline.FLATTEN: "PIPELINE flatten"}


@dataclass(frozen=True, slots=True)
class _LoopChoice:
    """What a design's knobs set on one loop of the source."""

    loop: Loop
    pipeline: Pipeline
    unroll: int
    tile: int

    @property
    def site(self) -> LoopSite:
        if self.loop.site is None:
            raise InputError(
                f"{self.loop.position}: loop {self.loop.name} cannot be rewritten, so its knobs must stay neutral"
            )
        return self.loop.site


class DesignWriter:
    """Writes one row. The sources gain pragmas, labels and braces, and lose nothing."""

    def __init__(self, kernel: Kernel, flow: Flow, wiring: Wiring, row: Sequence[int]) -> None:
        self._kernel, self._flow, self._wiring, self._row = kernel, flow, wiring, row
        self._files: dict[str, SourceText] = {}

    def with_pragmas(self) -> Sources:
        if self._flow is Flow.MERLIN:
            self._mark_kernel()
        if self._wiring.slots:
            self._fill_slots()
        elif self._flow is Flow.MERLIN:
            for choice in self._loop_choices():
                self._write_accel(choice)
        else:
            self._write_partitions()
            for choice in self._loop_choices():
                self._write_hls(choice)
        if self._flow is Flow.VITIS:
            self._write_labels()
        return self._sources()

    def with_labels(self) -> Sources:
        """The sources for `tcl`: the loops are labelled, and the pragmas that it stands for are left out."""
        self._write_labels()
        self._fill_slots(skipped=self._remove_pragmas_in_tcl())
        return self._sources()

    def tcl(self) -> str:
        return "".join(f"{' '.join(map(_tcl_word, command))}\n" for command in self._tcl_commands())

    def _tcl_commands(self) -> Iterator[list[str]]:
        for choice in self._loop_choices():
            place = f"{self._function(choice.loop.call)}/{self._label(choice.loop)}"
            if choice.pipeline:
                yield ["set_directive_pipeline", *(["-II", "1"] if choice.pipeline is Pipeline.II_1 else []), place]
            if choice.unroll > 1:
                yield [
                    "set_directive_unroll",
                    *(["-factor", str(choice.unroll)] if choice.unroll != FULL else []),
                    place,
                ]
        for array, (kind, factor, dim) in self._splits():
            options = ["-type", kind.name.lower(), *(["-factor", str(factor)] if factor else []), "-dim", str(dim)]
            yield ["set_directive_array_partition", *options, self._function(array.call), array.variable]

    def _function(self, call: int) -> str:
        return self._kernel.calls[call].function

    def _code(self, setting: Setting, neutral: int) -> int:
        return neutral if setting.column is None else self._row[setting.column]

    def _loop_choices(self) -> list[_LoopChoice]:
        """One for each loop of the source that the design sets anything on."""
        wiring, choices = self._wiring, {}
        for loop, *settings in zip(self._kernel.loops, wiring.pipeline, wiring.unroll, wiring.tile, strict=True):
            pipeline, unroll, tile = map(self._code, settings, (Pipeline.OFF, 1, 1))
            if pipeline or unroll > 1 or tile > 1:
                choices.setdefault(loop.name, _LoopChoice(loop, Pipeline(pipeline), unroll, tile))
        return list(choices.values())

    def _splits(self) -> list[tuple[Array, Split]]:
        """The partitions that derived knobs set, once for each array of the source."""
        arrays = {column: self._kernel.arrays[index] for index, column in self._wiring.partition.items()}
        return [(a, split) for column, a in arrays.items() for split in Splits(len(a.shape)).splits(self._row[column])]

    def _file(self, path: str) -> SourceText:
        if path not in self._files:
            self._files[path] = SourceText(self._kernel.sources.read(path))
        return self._files[path]

    def _sources(self) -> Sources:
        return self._kernel.sources.with_files({path: text.edited() for path, text in self._files.items()})

    def _fill_slots(self, skipped: Collection[tuple[str, int]] = ()) -> None:
        knobs = self._wiring.knobs
        values = {knobs[c].name.encode(): str(knobs[c].codec.decode(self._row[c])) for c in self._wiring.slots}
        for path in {pragma.position.file for pragmas in self._wiring.slots.values() for pragma in pragmas}:
            text = self._file(path)
            for start, end in text.directives:
                for slot in _SLOT.finditer(text.content, start, end) if (path, start) not in skipped else ():
                    if slot[1] in values:
                        text.replace(*slot.span(), values[slot[1]])

    def _remove_pragmas_in_tcl(self) -> set[tuple[str, int]]:
        """Remove the pragmas whose slots set a loop's pipeline or unroll, and return where their lines started."""
        removed = set()
        for loop, *settings in zip(self._kernel.loops, self._wiring.pipeline, self._wiring.unroll, strict=True):
            for name, setting in zip(("pipeline", "unroll"), settings, strict=True):
                for pragma in loop.pragmas if setting.column is not None else ():
                    if pragma.name == name and len(pragma.options) == 1:
                        path, text = pragma.position.file, self._file(pragma.position.file)
                        for start, end in text.directives:
                            if start < pragma.end <= end:
                                text.replace(start, end, "")
                                removed.add((path, start))
        return removed

    def _mark_kernel(self) -> None:
        if not any(pragma.dialect == "ACCEL" and pragma.name == "kernel" for pragma in self._kernel.pragmas):
            top = self._kernel.calls[0].position
            text = self._file(top.file)
            text.lines_before(text.declaration_start(top.offset), ["#pragma ACCEL kernel"])

    def _write_accel(self, choice: _LoopChoice) -> None:
        pragmas = [_ACCEL_PIPELINES[choice.pipeline]] if choice.pipeline else []
        if choice.tile > 1:
            pragmas.append(f"TILE FACTOR={choice.tile}")
        if choice.unroll > 1:
            pragmas.append(f"PARALLEL {self._reduction(choice.loop)}FACTOR={choice.unroll}")
        text, site = self._file(choice.loop.position.file), choice.site
        if text.is_bare_body(site.start):
            text.brace(site.start, site.body_end)
        text.lines_before(site.start, [f"#pragma ACCEL {pragma}" for pragma in pragmas])

    def _reduction(self, loop: Loop) -> str:
        """Merlin takes one variable's name; the bare word asks it to find them all."""
        variables = {recurrence.variable for recurrence in loop.recurrences if recurrence.reduction}
        if len(variables) == 1 and (variable := min(variables)).isidentifier():
            return f"reduction={variable} "
        return "reduction " if variables else ""

    def _write_hls(self, choice: _LoopChoice) -> None:
        pragmas = [_HLS_PIPELINES[choice.pipeline]] if choice.pipeline else []
        if choice.unroll > 1:
            pragmas.append("unroll" if choice.unroll == FULL else f"unroll factor={choice.unroll}")
        lines = [f"#pragma HLS {pragma}" for pragma in pragmas]
        text, site = self._file(choice.loop.position.file), choice.site
        if site.braced:
            text.lines_after(site.body_start + 1, lines)
        else:
            text.lines_in_new_braces(site.body_start, site.body_end, lines)

    def _write_partitions(self) -> None:
        lines: dict[tuple[str, int], list[str]] = {}
        for array, split in self._splits():
            if array.site is None:
                raise InputError(f"{array.position}: there is no place for a pragma that partitions {array.name}")
            pragma = f"#pragma HLS array_partition variable={array.variable} {split}"
            lines.setdefault((array.site.file, array.site.offset), []).append(pragma)
        for (path, offset), pragmas in lines.items():
            self._file(path).lines_after(offset, pragmas)

    def _write_labels(self) -> None:
        for choice in self._loop_choices():
            loop = choice.loop
            if not loop.labels and loop.site is not None:
                self._file(loop.position.file).label(loop.position.offset, self._label(loop))

    def _label(self, loop: Loop) -> str:
        """A loop's own label; or else the end of its name, lengthened if the sources use that word."""
        if loop.labels:
            return loop.labels[-1]
        label = re.sub(r"\W", "_", loop.name.rpartition(".")[2])
        while label.encode() in self._words:
            label += "_"
        return label

    @cached_property
    def _words(self) -> set[bytes]:
        sources = self._kernel.sources
        texts = [*(content for _, content in sources.files), *map(str.encode, sources.defines)]
        return {word for text in texts for word in re.findall(rb"\bloop\w+", text)}


def _tcl_word(text: str) -> str:
    return re.sub(r"[^\w/:.<>,-]", r"\\\g<0>", text)
