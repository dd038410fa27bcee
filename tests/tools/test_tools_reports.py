"""`ops`, `check` and profiles."""

import csv
import json
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import oarlock
import oarlock_tools
from oarlock import Block, Op, Program, Variable, ops
from oarlock_tools.cli import main
from support import DIGITS, build


def cli(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def test_the_matrix_tells_how_an_op_runs():
    query = "ops", "conv2d", "exp", "hard_swish", "dropout", "reshape2", "-d", "bare", "-d", "cpu", "--dtype", "float32"
    found = json.loads(cli(*query, "--format", "json").stdout)
    hows = {op: found["bare"][op]["float32"] for op in ("exp", "hard_swish", "reshape2")}
    assert hows == {"exp": "own", "hard_swish": "decomposed", "reshape2": "no kernel needed"}
    assert (found["cpu"]["conv2d"], found["cpu"]["dropout"]) == ({"float32": "own"}, {"float32": "numpy"})
    rows = list(csv.DictReader(cli(*query, "--format", "csv").stdout.splitlines()))
    assert len(rows) == 10 and all(found[row["device"]][row["op"]][row["dtype"]] == row["how"] for row in rows)
    (line,) = (line for line in cli(*query, "--format", "markdown").stdout.splitlines() if "`hard_swish`" in line)
    assert line.endswith("| dec: f32 | f32 |")


def test_what_is_missing_is_ranked_by_elements():
    def model(small, large, double):
        return ops.sqrt(ops.sqrt(small)), ops.exp(large), ops.abs(double)

    program = build(model, small=(10,), large=(-1,), double=((30,), "float64"))
    report = oarlock_tools.check(program, "toy", deny=["exp"], shapes={"large": (50,)})
    assert [(gap.name, gap.cause, gap.ops, gap.ops_freed, gap.share) for gap in report.missing] == [
        ("exp", "deny list", 1, 1, 0.5),
        ("abs", "dtype", 1, 1, 0.3),
        ("sqrt", "no kernel", 2, 2, 0.2),
    ]


def test_check_counts_the_bytes_that_cross(tmp_path):
    oarlock.save(build(lambda x: ops.exp(ops.sqrt(ops.exp(x))), x=(-1, 5)), tmp_path)
    found = json.loads(cli("check", tmp_path, "-d", "toy", "--shape", "x=2,5", "--json").stdout)
    assert [op["cause"] for op in found["ops"]] == ["", "no kernel", ""]
    assert (len(found["transfers"]), found["transfer_bytes"]) == (4, 4 * 40)


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_page_shows_every_op_and_keeps_names_as_text():
    name = '"><script src="x">é'
    steps = [
        Op("sqrt" if index == 7 else "exp", {"X": [name]}, {"Out": [name]}, {"op_namescope": name})
        for index in range(300)
    ]
    program = Program([Block(-1, {name: Variable(name, shape=(2,))}, steps)], [name], [name])
    page = Elements(oarlock_tools.html_page(oarlock_tools.check(program, "toy"), name))
    assert name in page.text and not [tag for tag, attrs in page.found if tag in ("script", "link") or "src" in attrs]
    assert [attrs["class"] for tag, attrs in page.found if tag == "circle"] == ["own"] * 7 + ["fallback"] + [
        "own"
    ] * 292
    edges = [attrs.get("class") for tag, attrs in page.found if tag == "path"]
    assert (len(edges), edges.count("crossing")) == (299, 2)
    links = {attrs["href"] for _, attrs in page.found if "href" in attrs}
    assert links == {f"#{attrs['id']}" for _, attrs in page.found if "id" in attrs}


@pytest.mark.parametrize(("option", "file"), [(["--profile"], "oarlock-trace.json"), (["--trace", "t.json"], "t.json")])
def test_a_profiled_run_writes_a_trace(tmp_path, monkeypatch, option, file):
    monkeypatch.chdir(tmp_path)
    text = cli("run", DIGITS / "model", "-d", "toy", *option).stdout
    assert "conv2d" in text and "simulated" not in text
    spans = [event for event in json.loads((tmp_path / file).read_text())["traceEvents"] if event["ph"] == "X"]
    assert {span["cat"] for span in spans} == {"build", "kernel", "transfer"}


def test_simulated_time_is_kept_apart():
    events = [
        oarlock.Event("build", "plan", "", "host", 0, 1),
        oarlock.Event("transfer", "in", "", "chip", 1, 2, 100, 64),
        oarlock.Event("kernel", "exp", "op 0 (exp)", "chip", 3, 4, 200, op_type="exp"),
        oarlock.Event("kernel", "exp", "op 1 (exp)", "chip", 7, 8, 400, op_type="exp"),
    ]
    profile = oarlock_tools.Profile([], events)
    assert [(cost.name, cost.calls, cost.seconds, cost.simulated) for cost in profile.costs()] == [
        ("exp", 2, 12, 600),
        ("in", 1, 2, 100),
        ("plan", 1, 1, None),
    ]
    spans = [(x["pid"], x["ts"] / 1e6, x["dur"] / 1e6) for x in profile.trace()["traceEvents"] if x["ph"] == "X"]
    assert sorted(spans) == [(1, 0, 1), (1, 1, 2), (1, 3, 4), (1, 7, 8), (2, 0, 100), (2, 100, 200), (2, 300, 400)]


def test_one_op_may_be_named_without_a_list():
    assert list(oarlock_tools.ops("reference", only="relu").devices["reference"]) == ["relu"]
