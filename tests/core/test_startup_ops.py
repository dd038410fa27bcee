import numpy as np
import pytest

import oarlock
import oarlock_training as training
from oarlock import OarlockError, Op


@pytest.fixture
def program():
    with oarlock.Builder() as builder:
        builder.output(builder.input("x", [2]) * builder.parameter("w", np.float32([1, 2])))
    builder.program.startup.append(Op("scale", {"X": ["w"]}, {"Out": ["w"]}, {"scale": 3.0}))
    return builder.program


@pytest.mark.parametrize("device", ["reference", "xpu:1"])
def test_they_run_once_on_the_given_weights(program, device):
    session = oarlock.Session(program, device, fallback=False, params={"w": np.float32([2, 5])})
    for _ in range(2):
        assert session.run({"x": np.float32([1, 2])})[0].tolist() == [6, 30]
    assert program.params["w"].tolist() == [1, 2]


def test_they_cannot_read_an_input(program):
    program.startup[0].inputs["X"] = ["x"]
    with pytest.raises(OarlockError, match=r"start-up.*scale.*'x' before anything has written it"):
        oarlock.Session(program, "reference")


def test_they_are_never_dropped_in_silence(program, tmp_path):
    with pytest.raises(OarlockError, match=r"start-up ops.*scale"):
        oarlock.save(program, tmp_path)
    with pytest.raises(OarlockError, match="start-up op scale"):
        training.split(program)
    with pytest.raises(OarlockError, match="start-up ops"):
        training.for_inference(program, program.outputs)
    cut = training.for_inference(program, program.outputs, oarlock.Session(program, "reference").params)
    assert cut.params["w"].tolist() == [3, 6] and not cut.startup
