"""The messages against bytes encoded here, from Paddle's field numbers."""

import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import compile_proto
from oarlock import OarlockError
from oarlock_optim import Optimizer, make_config


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def encode(fields):
    return b"".join(field(number, encode(v) if isinstance(v, dict) else v) for number, v in sorted(fields.items()))


def tensor(text, code=4):
    return field(1, code) + b"".join(field(2, word.encode()) for word in text.split(","))


def state(*tensors, more=None):
    return encode({**dict(enumerate(tensors, 1)), 101: {1: 0.5}, 104: 3.0, **(more or {})})


# Each with its number in the enum, and its number of tensors.
KINDS = [
    (make_config("sgd", learning_rate=0.5), 1, 1),
    (make_config("sgd", learning_rate=0.5, momentum=0.5), 1, 2),
    (make_config("adadelta", learning_rate=0.5), 2, 4),
    (make_config("adagrad", learning_rate=0.5), 3, 2),
    (make_config("adam", learning_rate=0.5), 4, 3),
]
ADAGRAD = KINDS[3][0]
TWO = tensor("1,2")


def test_the_descriptor_is_that_of_the_proto_file(tmp_path):
    compile_proto.compile_to(compile_proto.OPTIMIZER, tmp_path / "fresh")
    assert (tmp_path / "fresh").read_bytes() == compile_proto.OPTIMIZER.with_suffix(".desc").read_bytes()


@pytest.mark.parametrize(
    ("kind", "options", "fields"),
    [
        ("sgd", {"momentum": 0.1, "decay": 0.2, "nesterov": True}, {1: 1, 3: {21: 0.1, 23: 0.2, 24: 1}}),
        ("adadelta", {"epsilon": 0.1, "decay": 0.2, "rho": 0.3}, {1: 2, 4: {31: 0.1, 32: 0.2, 33: 0.3}}),
        ("adagrad", {"epsilon": 0.1, "decay": 0.2}, {1: 3, 5: {41: 0.1, 42: 0.2}}),
        (
            "adam",
            {"beta_1": 0.1, "beta_2": 0.2, "epsilon": 0.3, "decay": 0.4},
            {1: 4, 6: {41: 0.1, 42: 0.2, 43: 0.3, 44: 0.4}},
        ),
    ],
)
def test_configs_have_paddles_bytes(kind, options, fields):
    assert make_config(kind, learning_rate=0.5, **options) == encode({**fields, 11: 0, 12: {1: 0.5}})
    config = make_config(kind, learning_rate=0.5, lr_decay_a=0.6, lr_decay_b=0.7, clip_norm=8, clip_value=9, **options)
    assert config == encode({**fields, 11: 1, 13: {1: 0.5, 2: 0.6, 3: 0.7}, 101: 8.0, 102: 9.0})


def test_an_empty_config_is_sgd_at_rate_one():
    optimizer = Optimizer(b"", np.array([5.0]))
    optimizer.update(np.array([2.0]))
    assert optimizer.weights == 3


@pytest.mark.parametrize("config", [b"\xff", ADAGRAD[:-1], encode({1: 9}), encode({11: 2}), encode({1: b"Adam"}), "x"])
def test_a_bad_config_is_refused(config):
    with pytest.raises(OarlockError, match="the config"):
        Optimizer(config, np.ones(2))


@pytest.mark.parametrize(
    ("dtype", "code", "text"),
    [
        ("float32", 4, "0.100000001,-inf,9.99999972e-10"),
        ("float64", 5, "0.10000000000000001,-inf,1.0000000000000001e-09"),
    ],
)
def test_states_have_paddles_bytes_with_every_digit(dtype, code, text):
    config = make_config("sgd", learning_rate=0.5, lr_decay_a=0.25)
    weights = np.array([0.1, -np.inf, 1e-9], dtype)
    data = Optimizer(config, weights).get_state()
    assert data == encode({1: tensor(text, code), 100: 1, 101: {1: 0.5, 2: 0.25, 3: 0.0}, 104: 0.0})
    assert Optimizer(config, np.zeros_like(weights), data).weights.tobytes() == weights.tobytes()


@pytest.mark.parametrize("named", [False, True], ids=["paddles", "ours"])
@pytest.mark.parametrize(
    ("options", "number", "slots", "step"),
    [
        ({"optimizer": "sgd"}, 1, [], 2),
        ({"optimizer": "sgd", "momentum": 0.5}, 1, ["-6"], 2 + 0.5 * 6 / 0.5),
        ({"optimizer": "adadelta", "rho": 0.5, "epsilon": 1}, 2, ["12", "35", "7"], 2 * 6 / 3),
        ({"optimizer": "adagrad", "epsilon": 1}, 3, ["1.1e+01"], 2 / 4),
        (
            {"optimizer": "adam", "beta_1": 0.5, "beta_2": 0.5, "epsilon": 1},
            4,
            ["8", "12"],
            (1 - 0.5**4) ** -0.5 * 5 / 3,
        ),
    ],
)
def test_stored_states_resume_with_their_own_rate_and_count(options, number, slots, step, named):
    stored = state(*map(tensor, ["10", *slots]), more={100: number} if named else {})
    optimizer = Optimizer(make_config(learning_rate=99, **options), np.zeros(1, "float32"), stored)
    optimizer.update(np.float32([2]))
    assert (optimizer.weights[0], optimizer.steps) == (pytest.approx(10 - 0.5 * step), 4)


def refuses(config, data, message="the state"):
    optimizer = Optimizer(config, np.float32([7, 8]))
    before = optimizer.get_state()
    with pytest.raises(OarlockError, match=message):
        optimizer.restore(data)
    assert optimizer.get_state() == before


@pytest.mark.parametrize(("config", "number", "count"), KINDS, ids=range(len(KINDS)))
def test_cut_and_foreign_states_change_nothing(config, number, count):
    whole = state(*[TWO] * count, more={100: number})
    for length in range(len(whole)):
        refuses(config, whole[:length])
    for other, _, other_count in KINDS:
        if other != config:
            refuses(config, Optimizer(other, np.float32([1, 2])).get_state())
        if other_count != count:
            refuses(config, state(*[TWO] * other_count))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (state(TWO, tensor("1")), "accum_gradient has 1 elements, but the weights 2"),
        (state(tensor("1,2,3"), TWO), "parameter has 3 elements"),
        (state(TWO, tensor("1,2", 5)), "is float64, but the weights are float32"),
        (state(TWO, tensor("1,-2")), "negative element"),
        *[(state(TWO, tensor(f"1,{text}")), "not a float32 number") for text in ("", "x", "1_0", "1e", "1e50")],
        *[(state(TWO, TWO, more={104: steps}), "must be a count") for steps in (-1.0, 0.5, np.inf, np.nan)],
        (state(TWO, TWO, more={101: {1: np.nan}}), "learning_rate must be finite"),
        (state(TWO, TWO, more={101: {1: 0.5, 2: 0.1}}), "has a linear learning rate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_corrupt_states_change_nothing(data, message):
    refuses(ADAGRAD, data, message)


def test_a_constant_rate_does_not_silently_replace_a_linear_one():
    refuses(make_config("sgd", learning_rate=1, lr_decay_a=0.1), state(TWO), "has a constant learning rate")


@given(st.integers(0, len(state(TWO, TWO)) - 1), st.integers(0, 255))
def test_a_damaged_state_is_read_or_refused_whole(position, byte):
    data = bytearray(state(TWO, TWO))
    data[position] = byte
    weights, optimizer = np.float32([77, 88]), None
    with contextlib.suppress(OarlockError):
        optimizer = Optimizer(ADAGRAD, weights, data)
    assert (weights.tolist() == [77, 88]) == (optimizer is None)
