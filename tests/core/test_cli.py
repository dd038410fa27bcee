import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import oarlock
from oarlock_tools.cli import main
from support import DIGITS, ROOT, python

MODEL = DIGITS / "model"


def cli(*args):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with np.load(DIGITS / "samples.npz") as stored:
        images = stored["images"]
        np.savez("in.npz", image=images)
        np.savez_compressed("a=b 图.npz", image=images)
        np.savez("unnamed.npz", images)
        np.save("in.npy", images)
        np.save("pixels.npy", images.astype("uint8"))
        np.save("colour.npy", images.repeat(3, 1))
        np.save("objects.npy", np.array([{}]))
        (tmp_path / "cut.npz").write_bytes((tmp_path / "in.npz").read_bytes()[:500])
        (tmp_path / "photo.png").write_bytes(b"\x89PNG")
        return stored["probabilities"]


@pytest.mark.parametrize("given", ["in.npz", "a=b 图.npz", "image=in.npy", "in.npy", "image=unnamed.npz"])
def test_run_stores_its_outputs(samples, given):
    done = cli("run", MODEL, "--device", "reference", "--input", given, "--output", "result")
    assert (done.exit_code, done.stderr) == (0, "")
    with np.load("result") as stored:
        assert_allclose(stored["out0"], samples, rtol=1e-3, atol=1e-7)


def test_run_says_that_it_made_up_inputs():
    done = cli("run", MODEL, "--device", "toy", "--json")
    assert "made up: image float32[1, 1, 8, 8]" in done.stderr
    assert json.loads(done.stdout)["outputs"][0]["shape"] == [1, 10]


def test_run_reports_fallback():
    done = cli("run", MODEL, "--device", "toy:1")
    assert done.exit_code == 0 and done.stderr.count("warning: these ops fall back from toy:1 to cpu") == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "nowhere"], "cannot load 'nowhere': no such file"),
        (["run", MODEL, "--device", "gpu"], "unknown device 'gpu'"),
        (["run", MODEL, "--device", "toy:1", "--no-fallback"], "fallback is forbidden"),
        (["run", MODEL, "--input", "x=in.npy"], "no input 'x'"),
        (["run", MODEL, "--input", "unnamed.npz"], "no input 'arr_0'"),
        (["run", MODEL, "--input", "pixels.npy"], "expected dtype float32, found uint8"),
        (["run", MODEL, "--input", "colour.npy"], "has 3 channels, but the filter expects 1"),
        (["run", MODEL, "--input", "objects.npy"], "'objects.npy'"),
        (["run", MODEL, "--input", "cut.npz"], "'cut.npz'"),
        (["run", MODEL, "--input", "photo.png"], "not a NumPy"),
        (["run", MODEL, "--input", "gone.npz"], "No such file"),
        (["run", MODEL, "--input", "in.npz", "--input", "in.npy"], "given twice"),
        (["run", MODEL, "-d", "reference", "--input", "in.npz", "--output", "no/folder"], "cannot write 'no/folder'"),
        (["ops", "--dtype", "float33"], "'float33' is not supported"),
        (["describe", "conv2"], "did you mean 'conv2d'"),
        (["conform", "--only", "nothing"], "'nothing'"),
        (["chek"], "did you mean 'check'"),
        (["ops", "rleu"], "did you mean 'relu'"),
        (["check", MODEL, "--shape", "image=1x1"], "--shape takes"),
        (["check", MODEL, "--shape", "x=1,1,8,8"], "'x'"),
        (["check", MODEL, "--html", "no/page.html"], "cannot write 'no/page.html'"),
        (["diff", MODEL, "--input", "colour.npy"], "has 3 channels, but the filter expects 1"),
        (["diff", MODEL, "--input", "in.npy", "--rtol", "nan"], "rtol must be"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(samples, args, message):
    done = cli(*args)
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1 and message in done.stderr


def test_a_failed_run_keeps_the_old_output(samples, tmp_path):
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli("run", MODEL, "--input", "colour.npy", "--output", "in.npz").exit_code == 2
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_devices_and_plugins():
    devices = {row["name"]: row["package"] for row in json.loads(cli("devices", "--json").stdout)}
    assert devices.items() >= {"reference": "oarlock", "cpu": "oarlock-cpu", "toy:1": "oarlock-toy"}.items()
    (toy,) = (line for line in cli("plugins").stdout.splitlines() if "oarlock-toy" in line)
    assert "1.2.3" in toy and "devices: bare, toy" in toy and "commands: toy-hello" in toy


def test_a_plugin_adds_a_command():
    assert cli("toy-hello").stdout == "hello\n"
    assert "toy-hello" in cli("--help").stdout


def test_ops():
    assert json.loads(cli("ops", "relu", "--device", "toy", "--json").stdout)["relu"] == [
        "bfloat16",
        "float16",
        "float32",
    ]
    rows = cli("ops", "relu", "--dtype", "float64", "-d", "reference", "-d", "toy").stdout.splitlines()
    assert (rows[0].split(), rows[2].split()) == (["op", "reference", "toy"], ["relu", "f64", "-"])


def test_describe():
    about = json.loads(cli("describe", "toy_gate", "--json").stdout)
    assert about["package"] == "oarlock-toy"
    assert (about["attrs"][0]["default"], about["attrs"][0]["limits"]) == (1, ["greater than 0"])
    assert {row["device"] for row in about["support"]} == {"cpu", "reference"}
    assert "conv2d [own, oarlock-cpu (cpu)]" in cli("describe", "conv2d").stdout


def test_check_fails_exactly_when_something_falls_back():
    assert cli("check", MODEL, "--device", "toy").exit_code == 0
    done = cli("check", MODEL, "--device", "toy:1", "--json")
    devices = {op["type"]: op["device"] for op in json.loads(done.stdout)["ops"]}
    assert (done.exit_code, devices["conv2d"], devices["relu"]) == (1, "cpu", "toy:1")
    assert "not on the op list" in cli("check", MODEL, "--device", "toy:1").stdout


@pytest.mark.parametrize("args", [[], [MODEL]])
def test_the_demo(args):
    done = python(ROOT / "examples" / "demo.py", *args)
    rows = {words[0].split(":")[0]: words for words in map(str.split, done.stdout.splitlines()) if words}
    for device in ("cpu", "opencl"):
        assert rows[device][1:3] == rows["reference"][1:3] and rows[device][-1] == "nothing"
        assert float(rows[device][-2]) < 1e-5


def test_a_model_without_outputs_is_refused(tmp_path):
    program = oarlock.load(MODEL)
    program.outputs = []
    oarlock.save(program, tmp_path)
    done = cli("run", tmp_path)
    assert done.exit_code == 2 and "has no outputs" in done.stderr


def test_plugins_explains_a_broken_tools_plugin():
    start = "import sys; sys.modules['oarlock_tools.plugin'] = None; from oarlock_tools.cli import main; main()"
    rows = json.loads(python("-c", start, "plugins", "--json").stdout)
    assert [row["name"] for row in rows if row["problems"]] == ["tools"]
    done = python("-c", start, "run", MODEL)
    assert done.returncode == 2 and "see `oarlock plugins`" in done.stderr


def test_run_loads_no_other_tool():
    start = "import sys; from oarlock_tools.cli import main; main(standalone_mode=False); print(*sys.modules)"
    loaded = set(python("-c", start, "run", MODEL, "-d", "reference").stdout.split())
    assert "oarlock_tools.commands.run" in loaded
    assert not loaded & {"rich", "llvmlite", "pyopencl", "oarlock_tools.diffing", "oarlock_tools.placement"}


def test_deny_goes_wherever_device_does():
    target = "--device", "toy", "--deny", "relu,softmax"
    assert json.loads(cli("run", MODEL, *target, "--json").stdout)["fallback"] == ["relu", "softmax"]
    assert {gap["name"] for gap in json.loads(cli("check", MODEL, *target, "--json").stdout)["missing"]} == {
        "relu",
        "softmax",
    }
    assert list(json.loads(cli("ops", "relu", "tanh", *target, "--json").stdout)) == ["tanh"]
    assert json.loads(cli("conform", "--only", "relu", *target, "--json").stdout)["passed"] == 0
    assert "on the deny list" in cli("diff", MODEL, *target).stderr
