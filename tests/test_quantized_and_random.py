"""What probes cannot show: how quantized models are stored, and the distributions of random numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from oarlock import OarlockError, ops, proto
from paddle_samples import combined
from support import build, noise

INTEGERS = np.array([[127, -64, 0], [1, 2, -127]], "int8")
SCALES = np.float32([[0.5, 2]])


def dequantizing(folder, **stored):
    """Save a model that declares float32 weights and a vector of scales, and replace its weights as Paddle does."""
    declared = {"w": noise(2, 3), "scale": noise(2), "zero": np.zeros(2, "int32"), "bias": noise(3)}
    with oarlock.Builder() as builder:
        w, scale, zero, bias = (builder.parameter(*item) for item in declared.items())
        builder.output(ops.dequantize_linear(w, scale, zero)[0] + bias)
    oarlock.save(builder.program, folder)
    (folder / "model.pdiparams").write_bytes(combined(declared | {"bias": np.zeros(3, "float32")} | stored))
    return oarlock.load(folder)


def test_int8_weights_and_reshaped_scales_load_and_save(tmp_path):
    program = dequantizing(tmp_path, w=INTEGERS, scale=SCALES)
    oarlock.save(program, tmp_path)
    for each in program, oarlock.load(tmp_path):
        assert each.params["w"].dtype == "int8"
        assert_allclose(oarlock.Session(each, "reference").run({})[0], INTEGERS * SCALES.T / 127, 1e-6)


@pytest.mark.parametrize(
    "stored", [{"bias": INTEGERS[0]}, {"bias": noise(1, 3)}, {"scale": noise(3)}, {"w": INTEGERS.T}], ids=str
)
def test_other_mismatches_are_still_refused(tmp_path, stored):
    with pytest.raises(OarlockError, match="mismatch"):
        dequantizing(tmp_path, **stored)


def test_a_channel_wise_quantizer_reads_its_stored_scales(tmp_path):
    with oarlock.Builder() as builder:
        x, scales = builder.input("x", (2, 2)), builder.parameter("scales", SCALES[0])
        builder.output(ops.fake_channel_wise_quantize_abs_max(x, scales, is_test=True)[0])
    oarlock.save(builder.program, tmp_path)
    (found,) = oarlock.Session(oarlock.load(tmp_path), "reference").run({"x": np.float32([[0.1, 1], [0.1, 1]])})
    assert found.tolist() == [[25, 127], [6, 64]]


def test_training_a_quantizer_over_a_range_is_refused():
    with pytest.raises(OarlockError, match="is_test=False"):
        ops.fake_quantize_range_abs_max(noise(2), np.float32([1]))


def test_bfloat16_weights_load_from_a_protobuf_model(tmp_path):
    weight = np.array([1.5, -3, 2.0**100], "bfloat16")
    with oarlock.Builder() as builder:
        builder.output(ops.cast(builder.parameter("w", weight), in_dtype=22, out_dtype=5))
    oarlock.save(builder.program, tmp_path)
    assert (tmp_path / "model.pdiparams").read_bytes().endswith(bytes.fromhex("c03f 40c0 8071"))
    assert oarlock.Session(oarlock.load(tmp_path), "reference").run({})[0].tolist() == [1.5, -3, 2**100]


def test_sync_batch_norm_is_batch_norm(tmp_path):
    statistics = np.float32([1, 2]), np.float32([4, 16])
    program = build(lambda x: ops.batch_norm(x, None, None, *statistics, is_test=True, epsilon=0.0)[0], x=(1, 2))
    oarlock.save(program, tmp_path)
    desc = proto.ProgramDesc.FromString((tmp_path / "model.pdmodel").read_bytes())
    (op,) = (op for op in desc.blocks[0].ops if op.type == "batch_norm")
    op.type = "sync_batch_norm"
    (tmp_path / "model.pdmodel").write_bytes(desc.SerializeToString())
    (found,) = oarlock.Session(oarlock.load(tmp_path), "reference").run({"x": np.float32([[3, 0]])})
    assert_allclose(found, [[1, -0.5]])


def test_the_distributions_have_their_quantiles():
    uniform = ops.uniform_random(shape=[40000], min=2.0, max=6.0, seed=1)
    assert_allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [2, 3, 4, 6], atol=0.03)
    normal = ops.gaussian_random(shape=[40000], mean=1.0, std=2.0, seed=1)
    assert_allclose(np.quantile(normal, [0.02275, 0.15866, 0.5, 0.84134, 0.97725]), [-3, -1, 1, 3, 5], atol=0.08)


@pytest.mark.parametrize("draw", [ops.uniform_random, ops.gaussian_random])
def test_only_a_seed_repeats_the_numbers(draw):
    program = build(lambda x: tuple(draw(x, seed=seed) for seed in (0, 0, 5)), x=((1,), "int64"))
    session = oarlock.Session(program, "reference")
    first, second = (session.run({"x": np.array([50], "int64")}) for _ in range(2))
    assert (first[0] != first[1]).any() and (first[0] != second[0]).any()
    assert_array_equal(first[2], second[2])


def test_fractional_pooling_draws_an_offset_on_each_run():
    session = oarlock.Session(
        build(lambda x: ops.fractional_max_pool2d(x, output_size=[1, 5]), x=(1, 1, 1, 7)), "reference"
    )
    runs = [session.run({"x": np.arange(7, dtype="float32").reshape(1, 1, 1, 7)}) for _ in range(60)]
    assert all((out == mask).all() for out, mask in runs)
    assert len({mask.tobytes() for _, mask in runs}) > 1
