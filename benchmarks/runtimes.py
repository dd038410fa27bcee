"""How each runtime is configured. A loader imports its runtime itself, since no environment has them all."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

Feeds = dict[str, np.ndarray]
# Takes NumPy arrays and returns arrays that the caller owns, so every runtime's time includes both copies.
Predict = Callable[[Feeds], list[np.ndarray]]


def load_oarlock(model: Path, feeds: Feeds, threads: int, *, device: str, engine: str | None = None) -> Predict:
    import oarlock

    return oarlock.Session(oarlock.load(model), device=device, fallback=False, threads=threads, engine=engine).run


def load_paddle(model: Path, feeds: Feeds, threads: int, *, tuned: bool) -> Predict:
    from paddle import inference

    config = inference.Config(str(model), str(model.with_suffix(".pdiparams")))
    config.disable_gpu()
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    config.switch_ir_optim(tuned)
    if tuned:
        # The fastest settings found on 3.3.1. For a .pdmodel its new executor is slower, and its new IR fails on the
        # detector.
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)
        if model.suffix == ".pdmodel":
            config.enable_memory_optim()
    else:
        config.disable_mkldnn()
    predictor = inference.create_predictor(config)
    inputs = {name: predictor.get_input_handle(name) for name in feeds}
    outputs = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def predict(feeds: Feeds) -> list[np.ndarray]:
        for name, array in feeds.items():
            inputs[name].copy_from_cpu(array)
        predictor.run()
        return [handle.copy_to_cpu() for handle in outputs]

    return predict


def load_onnxruntime(model: Path, feeds: Feeds, threads: int, *, tuned: bool) -> Predict:
    import onnxruntime

    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.intra_op_num_threads = threads
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if tuned else levels.ORT_DISABLE_ALL
    return partial(onnxruntime.InferenceSession(model, options).run, None)


def openvino_request(model: Path, feeds: Feeds, threads: int, static: bool, **more: object):
    # Importing the model converter sends telemetry. OpenVINO carries on without it, and reads Paddle's files directly.
    sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    if static:
        graph.reshape({name: list(array.shape) for name, array in feeds.items()})
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    return core.compile_model(graph, "CPU", settings | more).create_infer_request()


def load_openvino(model: Path, feeds: Feeds, threads: int, *, static: bool) -> Predict:
    request = openvino_request(model, feeds, threads, static)
    return lambda feeds: list(request.infer(feeds, share_inputs=True).to_tuple())


# By runtime and variant. Every variant of a peer is measured, and it is reported at its best.
CONTENDERS = {
    "oarlock": {device: partial(load_oarlock, device=device) for device in ("cpu", "opencl")},
    "paddle": {"onednn": partial(load_paddle, tuned=True)},
    "openvino": {"static": partial(load_openvino, static=True), "dynamic": partial(load_openvino, static=False)},
    "onnxruntime": {"optimized": partial(load_onnxruntime, tuned=True)},
}
ENGINES = ["openvino"]
#: By a model's suffix: the format's own runtime, without its optimizations. It reads no other format.
ORACLES = {".pdmodel": ("paddle", "plain"), ".json": ("paddle", "plain"), ".onnx": ("onnxruntime", "plain")}
LOADERS = {(runtime, variant): load for runtime, loads in CONTENDERS.items() for variant, load in loads.items()}
LOADERS |= {
    ("oarlock", f"{device}+{engine}"): partial(load_oarlock, device=device, engine=engine)
    for device in CONTENDERS["oarlock"]
    for engine in ENGINES
}
LOADERS["paddle", "plain"] = partial(load_paddle, tuned=False)
LOADERS["onnxruntime", "plain"] = partial(load_onnxruntime, tuned=False)
