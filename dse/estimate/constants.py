"""The calibrated numbers of the model, as a plain JSON value with one set for each flow and tool version."""

import json
from collections.abc import Mapping
from importlib import resources
from typing import Any

from dse.errors import InputError
from dse.target import Flow, version_numbers

Constants = Mapping[str, Any]
"""`{"format": N, "flows": {flow: {tool version: {"timing": ..., "costs": ..., "rejection": ...}}}}`."""

Timing = Mapping[str, float]

FORMAT = 1
"""Model files store their constants and learn from the estimates, so a change of the equations needs a new format,
with the old equations kept for the old one."""


def default_constants() -> dict[str, Any]:
    """The constants that ship with hlsdse, as written by benchmarks/calibrate_simulator.py."""
    return json.loads(resources.files(__package__).joinpath("constants.json").read_text())


def select(constants: Constants, flow: Flow, tool_version: str | None) -> Mapping[str, Any]:
    """The set for the newest calibrated version that is no newer than the one asked for, or else the oldest."""
    if constants.get("format") != FORMAT:
        raise InputError(
            f"the simulator's constants have format {constants.get('format')}, but this hlsdse reads format {FORMAT}; "
            "upgrade hlsdse"
        )
    sets = constants["flows"][flow.value]
    versions = sorted(sets, key=version_numbers)
    wanted = version_numbers(tool_version) or version_numbers(versions[-1])
    no_newer = (version for version in versions if version_numbers(version) <= wanted)
    return sets[max(no_newer, key=version_numbers, default=versions[0])]
