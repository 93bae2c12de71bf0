from xml.etree import ElementTree

import pytest

from dse.parts import capacity, known_devices


@pytest.mark.parametrize("part", ["xc7z020clg400-1", "xc7z020-clg484-1", " XC7Z020 ", "xa7z020clg400-1Q", "7z020"])
def test_spelling_package_and_grade_do_not_matter(part):
    assert capacity(part) == {"BRAM": 280, "DSP": 220, "FF": 106_400, "LUT": 53_200, "URAM": 0}


@pytest.mark.parametrize("part", ["", "xcu2000", "xcu20", "xc7z02", "10AX115N2F45"])
def test_a_part_is_never_taken_for_a_similar_one(part):
    assert capacity(part) is None


def test_every_listed_device_is_found():
    assert all(capacity(device) for device in known_devices())


def test_capacities_agree_with_real_reports(shared):
    reports = sorted((shared / "tool-output").glob("*.csynth.xml"))
    assert reports
    for path in reports:
        report = ElementTree.parse(path)
        available = report.find("AreaEstimates/AvailableResources")
        counts = {item.tag.removesuffix("_18K").removesuffix("48E"): int(item.text) for item in available}
        assert capacity(report.findtext("UserAssignments/Part")) == counts, path.name
