"""The capacities of common FPGA parts, as HLS reports count them."""

import re
from collections.abc import Mapping

_RESOURCES = ("BRAM", "DSP", "FF", "LUT", "URAM")

# BRAM is in blocks of 18 Kb. Package, speed and temperature grade do not change a device's capacity.
_DEVICES = {
    # Artix-7, Kintex-7 and Virtex-7
    "7a35t": (100, 90, 41_600, 20_800, 0),
    "7a100t": (270, 240, 126_800, 63_400, 0),
    "7a200t": (730, 740, 269_200, 134_600, 0),
    "7k160t": (650, 600, 202_800, 101_400, 0),
    "7k325t": (890, 840, 407_600, 203_800, 0),
    "7vx485t": (2060, 2800, 607_200, 303_600, 0),
    "7vx690t": (2940, 3600, 866_400, 433_200, 0),
    # Zynq-7000
    "7z010": (120, 80, 35_200, 17_600, 0),
    "7z020": (280, 220, 106_400, 53_200, 0),
    "7z030": (530, 400, 157_200, 78_600, 0),
    "7z045": (1090, 900, 437_200, 218_600, 0),
    "7z100": (1510, 2020, 554_800, 277_400, 0),
    # Zynq UltraScale+ and Kria
    "zu3eg": (432, 360, 141_120, 70_560, 0),
    "zu7ev": (624, 1728, 460_800, 230_400, 96),
    "zu9eg": (1824, 2520, 548_160, 274_080, 0),
    "zu28dr": (2160, 4272, 850_560, 425_280, 80),
    "k26": (288, 1248, 234_240, 117_120, 64),
    # Kintex UltraScale and Virtex UltraScale+
    "ku040": (1200, 1920, 484_800, 242_400, 0),
    "ku115": (4320, 5520, 1_326_720, 663_360, 0),
    "vu9p": (4320, 6840, 2_364_480, 1_182_240, 960),
    "vu13p": (5376, 12_288, 3_456_000, 1_728_000, 1280),
    # Alveo
    "u50": (2688, 5952, 1_743_360, 871_680, 640),
    "u55c": (4032, 9024, 2_607_360, 1_303_680, 960),
    "u200": (4320, 6840, 2_364_480, 1_182_240, 960),
    "u250": (5376, 12_288, 3_456_000, 1_728_000, 1280),
    "u280": (4032, 9024, 2_607_360, 1_303_680, 960),
}


def capacity(part: str) -> Mapping[str, int] | None:
    """How much of each resource a part has, or None if the table lacks it.

    Letter case, hyphens, package and grades do not matter: `xc7z020clg400-1` and `XC7Z020-CLG484-2` are one device.
    """
    spelled = re.sub(r"^x[caq]", "", part.strip().lower())
    for device, counts in _DEVICES.items():
        if re.match(rf"{device}(?!\d)", spelled):
            return dict(zip(_RESOURCES, counts, strict=True))
    return None


def known_devices() -> list[str]:
    """The devices that `capacity` knows, for messages."""
    return [f"xc{device}" for device in _DEVICES]
