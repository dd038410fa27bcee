"""The remembered matrix, its page and its comparison, and `oarlock bench`."""

import json
import os
import re
import types
from importlib.util import cache_from_source
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import oarlock
import oarlock.extend
import oarlock_tools
from oarlock_tools.cli import main
from oarlock_tools.support.matrix import OpMatrix
from support import DIGITS, install, python, write_plugin

PLUGIN = """
import os, sys
import oarlock
from helper import DTYPES

OARLOCK_API = 1


@oarlock.hookimpl
def oarlock_operators():
    print("deriving", file=sys.stderr)
    op = oarlock.operator(lambda op: (op.input("X", "In."), op.output("Out", "Out.").like("X")), name="first")
    op.kernel("reference", dtypes=DTYPES + os.environ.get("MORE_DTYPES", "").split())(lambda x: x)
    return [op]
"""


def cli(*args):
    return CliRunner().invoke(main, list(map(str, args)))


def test_the_answer_is_remembered_and_never_stale(tmp_path, monkeypatch):
    source = tmp_path / "site"  # edited in place, as an editable install is
    install(source, write_plugin(tmp_path / "project", "edited", PLUGIN, "edited"))
    (source / "helper.py").write_text("DTYPES = ['float32']")
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("OARLOCK_DISABLE_PLUGINS", "paddle,training")  # few ops, so that deriving is quick

    def ask(*args):
        done = python("-m", "oarlock", "ops", "-d", "reference", "--json", *args, path=source)
        found = json.loads(done.stdout)
        return found.get("first") or found.get("other"), "other" in found, "deriving" in done.stderr

    def edit(path, old, new):
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        Path(cache_from_source(path)).unlink(missing_ok=True)  # or Python itself would miss this edit
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert [ask(), ask()] == [(["float32"], False, True), (["float32"], False, False)]
    edit(source / "helper.py", "32", "64")
    assert ask() == (["float64"], False, True)
    edit(source / "edited.py", "first", "other")
    assert ask() == (["float64"], True, True)
    assert ask("--deny", "other") == (None, False, True)
    monkeypatch.setenv("MORE_DTYPES", "int8")
    assert ask() == (["float64", "int8"], True, True)
    for entry in (tmp_path / "cache" / "support").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"int8", b"bool"))
    assert ask() == (["float64", "int8"], True, True)


def test_the_matrix_of_all_devices_is_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("OARLOCK_DISABLE_PLUGINS", "paddle")
    entries = []
    for _ in range(2):
        devices = json.loads(python("-m", "oarlock", "ops", "--json", check=True).stdout)
        entries.append({path: path.stat().st_mtime_ns for path in (tmp_path / "support").iterdir()})
    assert any(name.startswith("opencl") for name in devices)
    assert len(entries[0]) == len(devices) and entries[1] == entries[0]


@pytest.mark.parametrize("device", ["cpu", "xpu:0"])
def test_leaving_out_the_passes_changes_no_answer(device):
    only = ["conv2d", "fc", "layer_norm", "gelu_grad", "pool2d", "top_k_v2", "dropout"]
    full = {op: sorted(found) for op, found in oarlock.op_kernels(device, only=only).items() if found}
    assert oarlock_tools.ops(device, only=only).dtypes(device) == full


@pytest.mark.parametrize("style", [["--json"], ["--format", "json"]])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_loss_fails_and_a_gain_does_not(tmp_path, style, encoding):
    ask, old = ["ops", "relu", "tanh", "-d", "reference"], tmp_path / "old.json"
    old.write_text(cli(*ask, *style).stdout, encoding=encoding)
    assert cli(*ask, "--against", old).exit_code == 0
    lost = cli(*ask, "--against", old, "--deny", "tanh", "--dtype", "float32", "--json")
    assert lost.exit_code == 1
    assert json.loads(lost.stdout) == [{"device": "reference", "op": "tanh", "gained": [], "lost": ["float32"]}]
    old.write_text(cli(*ask, *style, "--deny", "tanh").stdout, encoding=encoding)
    gained = cli(*ask, "--against", old)
    assert gained.exit_code == 0 and re.search("reference +tanh .*float32", gained.stdout)


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "cannot read"), ("[1]", "expected what"), ('{"tpu": {"relu": []}}', "has no device 'reference'")],
)
def test_a_bad_earlier_list_is_refused(tmp_path, text, message):
    (tmp_path / "old.json").write_text(text)
    done = cli("ops", "relu", "-d", "reference", "--against", tmp_path / "old.json")
    assert done.exit_code == 2 and message in done.stderr


def test_the_page_stands_alone_and_escapes_names(tmp_path):
    assert cli("ops", "relu", "-d", "reference", "--html", tmp_path / "ops.html").exit_code == 0
    page = (tmp_path / "ops.html").read_text(encoding="utf-8")
    assert '<span data-how="own">float32</span>' in page and not re.search("src=|href=|url\\(", page)
    hostile = oarlock_tools.matrix_page(OpMatrix({'"><script>': {"relu": {"float32": "own"}}}))
    assert hostile.count("<script>") == 1


def test_bench_recommends_the_fastest_that_agrees():
    done = cli("bench", DIGITS / "model", "-d", "reference", "-d", "cpu", "--seconds", "0", "--json")
    found = json.loads(done.stdout)
    fastest = min(found["timings"], key=lambda timing: timing["median"])
    assert (done.exit_code, found["agree"], found["best"]["device"]) == (0, True, fastest["device"])


def test_bench_does_not_recommend_a_wrong_device():
    wrong = oarlock.Kernel.from_numpy("softmax", lambda x, **args: np.zeros_like(x), ["float32"], priority=5)
    hook = oarlock.hookimpl(lambda backend: [wrong] if backend == "cpu" else None)
    plugin = types.SimpleNamespace(OARLOCK_API=1, oarlock_kernels=hook)
    oarlock.register(plugin, "wrong_softmax")
    try:
        done = cli("bench", DIGITS / "model", "-d", "cpu", "-d", "reference", "--seconds", "0")
    finally:
        oarlock.register(types.SimpleNamespace(OARLOCK_API=1), "wrong_softmax")
    assert done.exit_code == 1 and "elements of out0 differ" in done.stdout and "Use --device reference" in done.stdout


def test_bench_refuses_a_time_that_never_ends():
    with pytest.raises(oarlock.OarlockError, match="seconds must be finite"):
        oarlock_tools.bench(DIGITS / "model", seconds=float("nan"))


@pytest.mark.parametrize("shape", [(2, 3), [2, 3], 5])
def test_an_example_may_give_its_shape_as_numpy_takes_one(shape):
    @oarlock.operator
    def squared(op):
        op.input("X", "In.")
        op.output("Out", "Out.")
        op.example(X=shape)

    squared.signature(lambda x: x * x)
    with oarlock.extend.registered(squared):
        assert "float32" in oarlock.op_kernels("reference", only=["squared"])["squared"]
