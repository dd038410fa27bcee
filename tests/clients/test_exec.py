"""`oarlock exec` and `install()`: what `import paddle` finds."""

import os
import textwrap

import pytest

import ocr_models
from support import DIGITS, ROOT, python

PREDICT = f"""
from paddle import inference
config = inference.Config({str(DIGITS / "model")!r})
config.enable_custom_device("npu")
print(inference.create_predictor(config).session.device)
"""


def run(*args, **options):
    return python("-m", "oarlock", "exec", *args, **options)


def before_path(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


@pytest.fixture
def script(tmp_path):
    def write(text, name="client.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    return write


@pytest.mark.parametrize("ending", ["sys.exit(7)", "sys.exit('said')", "import oarlock; oarlock.load('gone')"])
@pytest.mark.parametrize("start", [["client.py"], ["-m", "client"]])
def test_a_script_runs_as_under_python(script, tmp_path, start, ending):
    script(f"import sys, warnings\nprint(__name__, sys.argv, sys.path[0], input())\nwarnings.warn('w')\n{ending}")
    args, options = [*start, "--device", "x", "-h", "--", "-m", "a b"], {"cwd": tmp_path, "input": "typed\n"}
    ours, theirs = run(*args, **options), python(*args, **options)
    assert "typed" in theirs.stdout
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)


def test_the_names_that_clients_touch(script):
    done = run(
        script("""
        import importlib.util, multiprocessing
        assert importlib.util.find_spec("paddle") and importlib.util.find_spec("paddle.inference")
        import paddle, paddle.inference, oarlock, pytest
        from paddle.inference import Config, PrecisionType, create_predictor

        def child():
            assert paddle.inference.Config is Config

        if __name__ == "__main__":
            assert paddle.get_device() == paddle.device.get_device() == "cpu" and paddle.__version__ >= "3"
            for module in paddle, paddle.device:
                assert module.is_compiled_with_cuda() is module.is_compiled_with_rocm() is False
            assert not hasattr(paddle, "to_tensor")
            import paddle.nn.functional as F
            from paddle.vision.transforms import Compose

            class Mine(paddle.nn.Layer):
                pass

            from typing import List, Optional, Union, get_args

            assert get_args(Optional[paddle.Tensor])[0] is paddle.Tensor
            assert len(get_args(Union[paddle.Tensor, List[paddle.nn.Layer], list[int], "Mine"])) == 4
            assert not isinstance(1, paddle.Tensor) and paddle.distributed.get_rank() == 0
            assert paddle.utils.try_import("json").loads("1") == 1
            for line, name in {
                "Mine()": "paddle.nn.Layer",
                "F.relu(1)": "paddle.nn.functional.relu",
                "Compose([])": "paddle.vision.transforms.Compose",
                "paddle.device.cuda.device_count()": "paddle.device.cuda.device_count",
                "paddle.io.FLAG == 1": "paddle.io.FLAG",
                "paddle.fluid.Executor().run": "paddle.fluid.Executor.run",
                "import paddle.other": "paddle.other",
            }.items():
                with pytest.raises(oarlock.OarlockError, match=f"^{name} is not available: this is Oarlock"):
                    exec(line)
            process = multiprocessing.get_context("spawn").Process(target=child)
            process.start()
            process.join()
            assert process.exitcode == 0
        """)
    )
    assert done.returncode == 0, done.stderr


def test_the_device_option_overrides_the_script(script):
    assert "unknown device 'npu'" in run(script(PREDICT)).stderr
    assert run("--device", "reference", script(PREDICT)).stdout == "reference\n"
    for args in ["--device", "nothing", script(PREDICT)], ["nothing.py"]:
        done = run(*args)
        assert done.returncode == 2 and "nothing" in done.stderr and "Traceback" not in done.stderr


def test_another_paddle_is_hidden_only_on_request(script, tmp_path):
    script("print('real')", "site/paddle.py")
    path, install = before_path(tmp_path / "site"), "import oarlock_paddle.inference as i; i.install('reference')\n"
    assert python("-c", "import oarlock_paddle.inference, paddle", path=path).stdout == "real\n"
    assert run("-d", "reference", script(PREDICT), path=path).stdout == "reference\n"
    assert python("-c", install * 2 + PREDICT, path=path).stdout == "reference\n"
    assert "imported already" in python("-c", "import paddle\n" + install, path=path).stderr


def test_unmodified_rapidocr_reads_a_page():
    example, path = ROOT / "examples" / "read_page.py", before_path(ocr_models.client())
    assert "No module named 'paddle'" in python(example, path=path).stderr
    done = run(example, path=path)
    assert done.returncode == 0, done.stderr
    found = [line.split(" ", 1)[1] for line in done.stdout.splitlines()]
    assert found == ["Harbour Rowing Club", "Boats leave the dock at 7:45", "Invoice 20318 total 96.50"]
