import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from dse.errors import InputError
from dse.tuning.spec_file import read_spec
from dse.tuning.template import Template

SPEC = """\
command = ["python", "solve.py", "--threads", "{threads}", "--omega", "{omega}"]
max_resource = 27   # R
eta = 3
power_cap_w = 5.0

[parameters]
threads = { values = [1, 2, 4] }
omega = { low = 0.5, high = 1.5 }
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "spec.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_spec(path)

    return read


def draw(spec, count):
    return spec.space.configurations(spec.space.sample(count, np.random.default_rng(0)))


def meaning(spec):
    return spec.goal, spec.brackets, [spec.template.fill(values) for values in draw(spec, 9)]


def test_the_documented_spec(read):
    spec = read(SPEC)
    assert (spec.max_resource, spec.planned_runs, spec.goal.power_cap_w, spec.goal.sized) == (27, 357, 5, False)
    assert spec.warnings == ()
    argv, _ = spec.template.fill({"threads": 4, "omega": 0.75})
    assert argv == ["python", "solve.py", "--threads", "4", "--omega", "0.75"]


@pytest.mark.parametrize(
    "saved",
    [
        SPEC.encode("utf-8-sig"),
        SPEC.encode("utf-16"),
        SPEC.replace("\n", "\r\n"),
        SPEC.replace("\n", "\r"),
        SPEC.replace("= ", "=\xa0"),
        SPEC.replace("\n", " \n\n"),
        SPEC.replace("[1, 2, 4]", "[1.0, 2.0, 4.0, 4]").replace("= 27", "= 27.0").replace("= 3", '= "3"'),
        SPEC.replace("max_resource", "Max-Resource").replace("[parameters]", "[PARAMETERS]").replace("low", "Low"),
        SPEC.replace("{omega}", "{Omega}"),
        SPEC.replace("{ values = [1, 2, 4] }", "[1, 2, 4]"),
        'command = "python solve.py --threads {threads} --omega {omega}"\n' + SPEC.partition("\n")[2],
    ],
)
def test_a_spec_means_the_same_however_it_is_saved(read, saved):
    assert meaning(read(saved)) == meaning(read(SPEC))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_resource", "max_resourse", "max_resourse is not a known key; did you mean 'max_resource'"),
        ("command =", "# =", "command is missing; add command = "),
        ("high", "hgih", "parameters.omega.hgih is not a known key; did you mean 'high'"),
        ("eta = 3", "eta = 1", "eta has 1: it should be greater than or equal to 2. For example: eta = 3"),
        ("eta = 3", "eta = 3\nETA = 4", "eta is given twice"),
        ("= 27", "= 2.5", "max_resource has 2.5: it should be a valid integer"),
        ("= 27", "= true", "max_resource has True: it must be a number"),
        ("= 27", "= 1e9", "max_resource: R = 1000000000 with eta = 3 needs over"),
        ("= 27", "= 3\nmin_resource = 9", "min_resource = 9 is above max_resource = 3"),
        ("5.0", "nan", "power_cap_w has nan"),
        ("5.0", '"5 W"', "power_cap_w has '5 W'.*power_cap_w = 5.0"),
        ("5.0", "5,0", r"spec.toml:4: not valid TOML.*decimal point"),
        ("1, 2, 4", "1; 2; 4", r"spec.toml:7: not valid TOML.*separate items with commas"),
        ("1, 2, 4", "a, b", "put text in quotes"),
        ("1, 2, 4", "", r"parameters.threads.values has \[\]"),
        ("1, 2, 4", "[1]", "parameters.threads.values has .*a number, text, true or false"),
        ("{ values = [1, 2, 4] }", "4", "parameters.threads is 4; write { values"),
        ("[parameters]", "[parameters]\ntimeout_s = 9", "timeout_s stands under .parameters.; move it above"),
        ("low = 0.5", "low = 2", "parameters.omega: low = 2 must be below high = 1.5"),
        ("low = 0.5,", "", "parameters.omega needs low"),
        ("low = 0.5", "low = 0, log = true", "parameters.omega: low = 0 must be above 0 on a log scale"),
        ("low = 0.5", "low = 0.5, integer = true", "must be whole"),
        ("low = 0.5", "low = 0.5, values = [1]", "parameters.omega has both values and high"),
        ("{omega}", "{omeg}", "command has {omeg}, which is not under .parameters.; did you mean 'omega'"),
        ("threads =", "resource =", "parameters.resource: rename it"),
        ("1.5 }", "1.5, when = { thread = 1 } }", "parameters.omega.when names 'thread'.*did you mean 'threads'"),
        ("1.5 }", "1.5, when = { threads = 3 } }", "parameters.omega.when.threads has 3, which is not one of"),
        ("4] }", "4], when = { omega = 1 } }", "a continuous parameter never has one exact value"),
        ("4] }", "4], when = { threads = 1 } }", "parameters.threads.when goes in a circle"),
        ("eta = 3", 'power_meter = "ina"', "power_meter has 'ina': it should be 'auto', 'jetson'"),
        ("eta = 3", "eta = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_names_its_key_and_the_fix(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(SPEC.replace(old, new))


def test_likely_slips_are_warned_of(read):
    assert read(SPEC + "levels = { low = 2, high = 10 }").warnings == (
        "parameters.levels never reaches the program; put {levels} in command or env",
        "parameters.levels is continuous; add integer = true for whole numbers, or integer = false",
    )


def test_each_kind_of_parameter_is_uniform_on_its_scale(read):
    spec = read(SPEC + "tol = { low = 1e-8, high = 1e-2, log = true }\nn = { low = 2, high = 5, integer = true }")
    drawn = draw(spec, 4000)
    assert np.quantile([c["omega"] for c in drawn], [0, 0.5, 1]) == pytest.approx([0.5, 1, 1.5], abs=0.03)
    assert np.quantile(np.log10([c["tol"] for c in drawn]), [0, 0.5, 1]) == pytest.approx([-8, -5, -2], abs=0.2)
    assert Counter(repr(c["n"]) for c in drawn) == pytest.approx(dict.fromkeys("2345", 1000), rel=0.1)
    assert spec.space.configurations(spec.space.rows(drawn)) == drawn


def test_dependent_parameters_apply_only_when_their_conditions_hold(read):
    spec = read("""
        command = ["p", "{a}", "{b}", "{c}"]
        [parameters]
        c = { values = [true, false], when = { b = [2, 3] } }
        b = { low = 1, high = 3, integer = true, log = true, when = { a = "SOR" } }
        a = { values = ["sor", "none"] }
    """)
    nearby = spec.space.near(spec.space.sample(6, np.random.default_rng(0)).repeat(50, 0), np.random.default_rng(0))
    for drawn in (draw(spec, 100), spec.space.configurations(nearby)):
        assert {" ".join(spec.template.fill(dict.fromkeys("abc") | dict(c))[0][1:]) for c in drawn} == {
            "none",
            "sor 1",
            *(f"sor {b} {c}" for b in (2, 3) for c in ("true", "false")),
        }
    assert (spec.brackets[0].arms, spec.planned_runs) == (6, 6 * 27)


def test_a_parameter_that_does_not_apply_takes_its_option_and_variable_away():
    template = Template(("p", "--w", "{w}", "-v", "--also={w}", "{n}"), {"W": "{w}", "N": "{n}"})
    assert template.fill({"w": None, "n": 0}) == (["p", "-v", "0"], {"N": "0"})


def test_values_and_other_braces_stay_text():
    template = Template(("{python}", '{"a": {"b": {x}}}', "{{x}}", "${HOME}", "{y}"))
    argv, _ = template.fill({"x": 1, "y": "{x}; $(ls) 'a b'"})
    assert argv == [sys.executable, '{"a": {"b": 1}}', "{x}", "${HOME}", "{x}; $(ls) 'a b'"]


def test_the_example_is_sized_by_its_resource():
    spec = read_spec(Path(__file__).parents[2] / "examples/amg/spec.toml")
    assert [rung.resource for rung in spec.brackets[0].rungs] == [3, 9, 27, 81]
    assert (spec.goal.sized, spec.planned_runs, spec.warnings) == (True, 69, ())
