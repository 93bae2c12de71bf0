"""Labelled designs in a design file of ours, as a script or a spreadsheet makes them from any tool's results."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dse.design_files import read_designs
from dse.errors import InputError
from dse.run_key import ToolId
from dse.space import Space, build_space
from storage.importers.intake import Found, Intake
from storage.importers.options import ImportOptions
from storage.records import Context

ORIGIN = "design file"
SUFFIXES = (".json", ".csv", ".tsv")


def import_design_file(file: Path, options: ImportOptions, intake: Intake) -> None:
    if options.kernel is None:
        raise InputError(f"{file}: a design file does not hold its kernel. Name it with --kernel FILE.")
    kernel = options.load_kernel(options.kernel)
    space = build_space(kernel, options.flow)
    found = list(_read(file, space, options.context(kernel, space.flow), intake))
    intake.store(options.name_for(options.kernel), kernel.sources, found)


def _read(file: Path, space: Space, real: Context, intake: Intake) -> Iterator[Found]:
    simulated = replace(real, tool=ToolId("sim"))
    for number, design in enumerate(read_designs(file), 1):
        try:
            if design.label is None:
                raise InputError("it has no label")
            space.encode([design.point])
        except InputError as error:
            intake.skip(str(error), f"{file}: design {number}")
        else:
            identity = json.dumps(design.to_json(), sort_keys=True)
            yield Found(simulated if design.label.simulated else real, design, identity)
