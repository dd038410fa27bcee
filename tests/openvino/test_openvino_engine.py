"""The engine in a session: subgraphs, weights, threads, the cache of models, and telemetry."""

import argparse
import gc
import json
import random
import tarfile
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oarlock
import run_cases
from oarlock import FallbackError, FallbackWarning, OarlockError, Session, ops
from oarlock_openvino import cache
from support import ROOT, build, noise, python

ENGINE = "openvino:min_ops=1"


@pytest.fixture
def models(monkeypatch):
    """For each model that is compiled, a weak reference and whether it is dynamic."""
    made = []

    class Watched(cache.Model):
        def __init__(self, subgraph, resolve, varying, *rest):
            super().__init__(subgraph, resolve, varying, *rest)
            made.append((weakref.ref(self), bool(varying)))

    monkeypatch.setattr(cache, "Model", Watched)
    return made


def run(function, **feeds):
    program = build(function, **{name: (x.shape, x.dtype.name) for name, x in feeds.items()})
    return Session(program, "reference", engine=ENGINE).run(feeds)


def test_mul_flattens_both_sides(models):
    x, y = noise(2, 3, 4), noise(4, 5, 6, seed=1)
    [found] = run(lambda x, y: ops.mul(x, y, x_num_col_dims=2, y_num_col_dims=1), x=x, y=y)
    assert_allclose(found, np.einsum("abk,kcd->abcd", x, y), 1e-5, 1e-6)
    assert len(models) == 1


@pytest.mark.parametrize(
    ("shape", "axis", "aligned"), [((3,), 1, (3, 1)), ((4, 1), 2, (4,)), ((2, 1), 0, (2, 1, 1)), ((3, 4), -1, (3, 4))]
)
def test_the_elementwise_axis(models, shape, axis, aligned):
    x, y = noise(2, 3, 4), noise(*shape, seed=1)
    assert_allclose(run(lambda x, y: ops.elementwise_sub(x, y, axis=axis), x=x, y=y)[0], x - y.reshape(aligned), 1e-6)
    assert len(models) == 1


def test_a_numpy_only_op_makes_two_subgraphs(models):
    @oarlock.operator
    def bessel(op):
        """The modified Bessel function of order 0."""
        op.input("X", "Any.")
        op.output("Out", "Like X.").like("X")

    @bessel.kernel("reference", dtypes=oarlock.FLOATS)
    def forward(x):
        return np.i0(x)

    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_operators(self):
            return [bessel]

    oarlock.register(Plugin())
    program, x = build(lambda x: ops.relu(ops.bessel(ops.tanh(x * x + x)) * x + x), x=(-1, 3)), noise(2, 3)
    assert oarlock.check(program, "cpu", engine="openvino").subgraphs == 2
    [found] = Session(program, "cpu", engine="openvino").run({"x": x})
    assert_allclose(found, np.maximum(np.i0(np.tanh(x * x + x)) * x + x, 0), 1e-5)
    assert len(models) == 2


def test_a_weight_that_changes_is_never_stale(models):
    with oarlock.Builder() as builder:
        weight = builder.parameter("w", np.float32([1, 2]))
        builder.output(builder.append("assign", {"Out": weight}, X=(weight + weight) * weight + weight))
    session = Session(builder.program, "reference", engine=ENGINE)
    assert [session.run()[0].tolist() for _ in range(2)] == [[3, 10], [21, 210]]
    assert len(models) == 1


def test_sessions_with_other_weights_share_no_model(models):
    with oarlock.Builder() as builder:
        builder.output(builder.input("x", (2,)) * builder.parameter("w", np.float32([1, 2])))
    for weight in ([1, 2], [3, 4]):
        session = Session(builder.program, "reference", engine=ENGINE, params={"w": np.float32(weight)})
        assert session.run({"x": np.ones(2, "float32")})[0].tolist() == weight


def image_program():
    with oarlock.Builder() as builder:
        x, weight = builder.input("x", (-1, 3, -1, -1)), builder.parameter("w", noise(3, 3, 3, 3))
        y = ops.relu(ops.conv2d(x, weight, strides=[2, 2], paddings=[1, 1]))
        y = ops.pool2d(y, pooling_type="avg", ksize=[3, 3], strides=[2, 2], paddings=[1, 1])
        y = ops.nearest_interp_v2(y, scale=[2.0, 2.0], interp_method="nearest", align_corners=False)
        y = ops.bilinear_interp_v2(ops.conv2d_transpose(y, weight), scale=[1.5, 1.5], align_corners=False)
        builder.output(ops.softmax(ops.reshape2(ops.flip(y, axis=[3]), shape=[0, 3, -1]) * 0.1))
    return builder.program


def test_threads_share_a_session_and_new_shapes_share_a_model(models):
    program = image_program()
    session, plain = Session(program, "reference", engine=ENGINE, threads=1), Session(program, "reference")
    feeds = [{"x": noise(2, 3, 9 + n % 12, 30 - n % 12, seed=n)} for n in range(48)]
    with ThreadPoolExecutor(4) as pool:
        for feed, [found] in zip(feeds, pool.map(session.run, feeds), strict=True):
            assert_allclose(found, plain.run(feed)[0], 1e-3, 1e-6)
    assert [dynamic for _, dynamic in models[:3]] == [False, False, True]
    assert len(models) < 8


def test_recurring_shapes_get_static_models_of_which_few_are_kept(models, monkeypatch):
    monkeypatch.setattr(cache, "PAYBACK", 0)
    session = Session(build(lambda x: ops.relu(x) + x, x=(-1, -1)), "reference", engine=ENGINE)
    for shape in [(1, 23), (12, 3), *((n, 2) for n in range(2, 10)), (1, 23)]:
        for seed in range(2):
            x = noise(*shape, seed=seed)
            assert_allclose(session.run({"x": x})[0], np.maximum(x, 0) + x)
    gc.collect()
    static = [model() for model, dynamic in models if not dynamic]
    assert (len(static), len(list(filter(None, static)))) == (11, cache.CAPACITY)


def test_options():
    program, x = build(lambda x: ops.relu(x), x=(2,)), {"x": np.float32([-1, 2])}
    with pytest.raises(OarlockError, match="precision must be one of f32, bf16, f16, found 'f8'"):
        Session(program, engine="openvino:precision=f8")
    with pytest.raises(OarlockError, match="unknown option 'speed'"):
        Session(program, engine="openvino:speed=1")
    with pytest.warns(FallbackWarning, match=r"cannot compile [^/]*ABACUS.*devices: CPU"):
        assert Session(program, "reference", engine=f"{ENGINE},abacus").run(x)[0].tolist() == [0, 2]
    with pytest.raises(FallbackError, match="ABACUS"):
        Session(program, "reference", fallback=False, engine=f"{ENGINE},abacus").run(x)


@pytest.mark.filterwarnings("ignore:openvino cannot compute this run")
@pytest.mark.parametrize("archive", ["ops-legacy", "ops-pir"])
def test_a_share_of_the_op_cases(tmp_path, archive):
    with tarfile.open(ROOT / "tests" / "data" / "cases" / f"{archive}.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    cases, taken = random.Random(0).sample(sorted(tmp_path.glob("*/case.json")), 100), 0
    for case in cases:
        options = argparse.Namespace(device="reference", engine=ENGINE, no_fallback=False)
        run_cases.check_model(case.parent, json.loads(case.read_text()), options)
        taken += oarlock.check(oarlock.load(case.parent), "reference", engine=ENGINE).subgraphs > 0
    assert taken >= 70


FORK = """
import os, signal, sys, threading, warnings

import numpy as np
import oarlock

with oarlock.Builder() as builder:
    x = builder.input("x", (-1, 512))
    builder.output(oarlock.ops.relu(x @ builder.parameter("w", np.ones((512, 512), "float32"))))


def check(session, rows=256):
    assert (session.run({"x": np.ones((rows, 512), "float32")})[0] == 512).all()


def in_a_child(told):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            check(session)
            check(session, rows=3)
        # Once or twice, by whether the child found a compiled request that no other thread had borrowed.
        assert bool(caught) == told and all("`spawn`" in str(item.message) for item in caught), caught
        session.close()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0


def keep_busy():
    while not done:
        check(session)


session, done = oarlock.Session(builder.program, "reference", engine="openvino:min_ops=1", threads=2), False
in_a_child(told=False)
check(session)
in_a_child(told=True)
(thread := threading.Thread(target=keep_busy, daemon=True)).start()
in_a_child(told=True)
done = True
thread.join()
"""


def test_a_forked_child_gets_right_results_and_exits():
    done = python("-c", FORK)
    assert done.returncode == 0, done.stderr


TELEMETRY = """
import sys
from unittest import mock

import numpy as np
import oarlock

# A stand-in that records events and sends none.
telemetry = sys.modules["openvino_telemetry"] = mock.MagicMock()
sys.modules["openvino_telemetry.backend"] = telemetry.backend
sys.addaudithook(lambda event, args: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))

if sys.argv[1] == "before":
    import openvino
    assert telemetry.mock_calls, "the stand-in must notice the converter"
    telemetry.reset_mock()

with oarlock.Builder() as builder:
    builder.output(oarlock.ops.relu(builder.input("x", (2,))))
assert oarlock.check(builder.program, "reference", engine="openvino:min_ops=1").subgraphs == 1
assert ("openvino" in sys.modules) == (sys.argv[1] == "before")
session = oarlock.Session(builder.program, "reference", fallback=False, engine="openvino:min_ops=1")
assert session.run({"x": np.float32([-1, 2])})[0].tolist() == [0, 2]
assert "openvino" in sys.modules and not telemetry.mock_calls

from openvino import convert_model
import openvino.tools.ovc
assert convert_model is openvino.tools.ovc.convert_model
"""


@pytest.mark.parametrize("user_imports", ["before", "after"])
def test_no_telemetry_and_the_converter_still_loads(user_imports):
    done = python("-c", TELEMETRY, user_imports)
    assert done.returncode == 0, done.stderr
