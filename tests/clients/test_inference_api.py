"""`paddle.inference`, as RapidOCR, PaddleOCR and PaddleX call it."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oarlock
import ocr_models
from oarlock_paddle import inference
from oarlock_paddle.inference import Config, DataType, PrecisionType, create_predictor
from support import build, noise

pytestmark = pytest.mark.filterwarnings("ignore::oarlock.FallbackWarning")
W = noise(3, 2)


@pytest.fixture
def paths(tmp_path):
    """A model of inputs z and a, and outputs z @ W and a * a."""
    oarlock.save(build(lambda z, a: (z @ W, a * a), z=(-1, 3), a=((-1,), "int64")), tmp_path)
    return str(tmp_path / "model.pdmodel"), str(tmp_path / "model.pdiparams")


def handles(predictor):
    inputs = map(predictor.get_input_handle, predictor.get_input_names())
    return *inputs, *map(predictor.get_output_handle, predictor.get_output_names())


def check(predictor, rows=2):
    z, a, product, square = handles(predictor)
    z.copy_from_cpu(noise(rows, 3))
    a.copy_from_cpu(np.arange(rows))
    assert predictor.run() is None
    np.testing.assert_allclose(product.copy_to_cpu(), noise(rows, 3) @ W, atol=1e-6)
    assert square.copy_to_cpu().tolist() == [n * n for n in range(rows)]


def refused(kind, match):
    return pytest.raises(kind, match=match, check=lambda error: isinstance(error, oarlock.OarlockError))


def test_handles_are_live_as_shapes_change(paths):
    predictor = create_predictor(Config(*paths))
    assert predictor.get_input_names() == ["z", "a"]
    z, a, product, square = handles(predictor)
    assert (z.shape(), product.shape(), a.type(), product.type()) == ([0], [0], DataType.INT64, DataType.FLOAT32)
    with refused(RuntimeError, "holds no data"):
        product.copy_to_cpu()
    for rows in 1, 4:
        z.reshape([9, 9])
        assert z.shape() == [9, 9]
        check(predictor, rows)
        assert isinstance(predictor.try_shrink_memory(), int)
        assert (z.shape(), product.shape(), square.copy_to_cpu().shape) == ([rows, 3], [rows, 2], (rows,))


def test_handles_copy_and_inputs_stay_set(paths):
    predictor = create_predictor(Config(*paths))
    check(predictor)
    _, a, _, square = handles(predictor)
    a.copy_from_cpu(given := np.array([3, 4]))
    given[:] = 0
    predictor.run()
    square.copy_to_cpu()[:] = 0
    assert square.copy_to_cpu().tolist() == [9, 16]
    a.share_external_data(given)
    given[:] = 5
    predictor.run()
    assert square.copy_to_cpu().tolist() == [25, 25]
    assert predictor.run([noise(1, 3), np.array([7])])[1].tolist() == [49]


def test_misuse_raises_what_paddle_raises(paths):
    config = Config(*paths)
    predictor = create_predictor(config)
    z, _, product, _ = handles(predictor)
    with refused(ValueError, "only one predictor"):
        create_predictor(config)
    check(create_predictor(Config(config)))
    for get in predictor.get_input_handle, predictor.get_output_handle:
        with refused(RuntimeError, "'nothing'"):
            get("nothing")
    with refused(TypeError, "NumPy array, found a list"):
        z.copy_from_cpu([1.0, 2.0, 3.0])
    with refused(RuntimeError, "no value is given"):
        predictor.run()
    with refused(ValueError, "LoD"):
        z.set_lod([[0, 2]])
    check(predictor)
    z.reshape([5, 3])
    with refused(RuntimeError, r"reshaped to \[5, 3\]"):
        predictor.run()
    z.copy_from_cpu(np.ones((2, 3), "uint8"))
    with refused(ValueError, "found uint8"):
        predictor.run()
    with refused(RuntimeError, "holds no data"):  # not the earlier run's result
        product.copy_to_cpu()


def test_ways_to_name_a_model(paths, tmp_path):
    check(create_predictor(Config(tmp_path)))
    check(create_predictor(Config(str(tmp_path), "model")))
    program, weights = (tmp_path / "model.pdmodel").read_bytes(), (tmp_path / "model.pdiparams").read_bytes()
    config = Config()
    config.set_model_buffer(program + b"slack", len(program), weights, len(weights))
    check(create_predictor(config))

    (tmp_path / "别处").mkdir()
    moved = shutil.move(paths[1], tmp_path / "别处" / "w.bin")
    (tmp_path / "model.pdiparams").write_bytes(b"a neighbour that must not be read")
    check(create_predictor(Config(paths[0], moved)))
    check(create_predictor(Config(shutil.copy(paths[0], tmp_path / "graph"), moved)))


def test_missing_and_swapped_files_are_named(paths):
    for arguments, cause in [
        (("gone.pdmodel", paths[1]), "gone.pdmodel"),
        ((paths[0], "gone.pdiparams"), "gone.pdiparams"),
        (paths[::-1], "swapped"),
        ((), "names no model"),
    ]:
        with refused(RuntimeError, cause):
            create_predictor(Config(*arguments))


def test_a_model_without_weights_needs_no_weights_file(tmp_path):
    oarlock.save(build(lambda x: x + x, x=(1,)), tmp_path)
    predictor = create_predictor(Config(tmp_path / "model.pdmodel", tmp_path / "absent.pdiparams"))
    assert predictor.run([np.float32([2])])[0].tolist() == [4]


def test_clones_run_at_once(paths):
    pool = inference.PredictorPool(Config(*paths), 3)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda n: [check(pool.retrieve(n), n + 1) for _ in range(20)], range(3)))
    assert [handles(pool.retrieve(n))[2].shape() for n in range(3)] == [[1, 2], [2, 2], [3, 2]]


def test_options_that_change_no_result_are_quiet(paths):
    config = Config(*paths)
    config.disable_gpu()
    config.set_cpu_math_library_num_threads(10)
    config.enable_memory_optim()
    config.disable_glog_info()
    config.delete_pass("unknown")
    config.switch_use_feed_fetch_ops(False)
    config.switch_ir_optim(False)
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    config.disable_mkldnn()
    config.enable_new_ir(True)
    config.enable_new_executor()
    config.set_optimization_level(3)
    config.pass_builder().delete_pass("x")
    config.enable_custom_passes([], True)
    config.enable_cinn()
    config.set_optim_cache_dir("x")
    config.exp_disable_mixed_precision_ops({"x"})
    config.set_trt_dynamic_shape_info({}, {}, {})
    config.enable_tuned_tensorrt_dynamic_shape("x", True)
    assert (config.ir_optim(), config.mkldnn_enabled(), config.cpu_math_library_num_threads()) == (False, False, 10)
    assert hasattr(Config, "set_mkldnn_cache_capacity") and not hasattr(config, "enable_ipu")
    check(create_predictor(config))


def test_options_that_would_change_results_are_not():
    for call in (
        lambda config: config.enable_mkldnn_bfloat16(),
        lambda config: config.enable_use_gpu(100, 0, PrecisionType.Half),
        lambda config: config.enable_custom_device("npu", 0, Config.Precision.Int8),
        lambda config: config.enable_tensorrt_engine(precision_mode=PrecisionType.Half),
    ):
        with pytest.warns(oarlock.OarlockWarning, match="own dtypes"):
            call(Config())
    with refused(RuntimeError, "enable_low_precision_io"):
        Config().enable_low_precision_io()


def test_a_cpu_is_no_gpu(paths, monkeypatch):
    kinds = [oarlock.DeviceInfo("a CPU"), oarlock.DeviceInfo("a GPU", is_gpu=True)]
    monkeypatch.setattr("oarlock_opencl.discovery.describe", lambda device: kinds[0])
    config = Config(*paths)
    config.enable_use_gpu(500, 0)
    with refused(RuntimeError, "opencl is a CPU.*--device opencl"):
        create_predictor(config)
    kinds.reverse()
    assert create_predictor(Config(config)).session.device == "opencl"
    kinds.reverse()
    monkeypatch.setenv("OARLOCK_PADDLE_DEVICE", "opencl")
    assert create_predictor(config).session.device == "opencl"


def test_devices(paths, monkeypatch):
    config = Config(*paths)
    config.enable_custom_device("bare")
    check(predictor := create_predictor(config))
    assert predictor.session.device == "bare"

    config = Config(*paths)
    config.enable_use_gpu(500, 99)
    with refused(RuntimeError, "opencl"):
        create_predictor(config)
    config.disable_gpu()
    assert create_predictor(Config(config)).session.device == "cpu"
    config.set_xpu_device_id(99)
    config.enable_xpu(1024)
    with refused(RuntimeError, "xpu"):
        create_predictor(config)
    monkeypatch.setenv("OARLOCK_PADDLE_DEVICE", "reference")
    assert create_predictor(config).session.device == "reference"


def test_the_classifier_gives_paddles_result():
    predictor = create_predictor(Config(ocr_models.fetch()["cls"], "inference"))
    assert predictor.get_output_names() == ["softmax_0.tmp_0"]
    (scores,) = predictor.run([np.ones((1, 3, 48, 192), "float32")])
    np.testing.assert_allclose(scores, [[0.5018571, 0.4981429]], rtol=1e-4, atol=1e-5)  # as for the op cases
