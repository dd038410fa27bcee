import pickle
import signal
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oarlock
import oarlock_training as training
from oarlock import OarlockError, ops
from oarlock_training import load_checkpoint, save_checkpoint, schedules
from support import ROOT, python
from training_samples import FEEDS, assert_same_bits, regression, trained

ADAM = training.Adam(schedules.warm_up(schedules.cosine(0.1, 6), 2))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    program, path = regression(ADAM), tmp_path_factory.mktemp("checkpoints") / "good"
    save_checkpoint(path, trained(program), {"epoch": 3})
    return program, path


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_resumed_run_continues_bit_for_bit(device, tmp_path):
    dropout = device == "reference"
    feeds = [feed | ({"seed": np.int32([step])} if dropout else {}) for step, feed in enumerate(FEEDS)]
    session = trained(regression(ADAM, dropout=dropout), feeds[:3], device)
    save_checkpoint(tmp_path / "run", session, {"done": np.int64(3), "note": "naïve"})
    for feed in feeds[3:]:
        session.run(feed)

    program = regression(ADAM, dropout=dropout)
    params, extras = load_checkpoint(tmp_path / "run", program)
    assert extras == {"done": 3, "note": "naïve"}
    assert_same_bits(trained(program, feeds[3:], device, params).params, session.params)


def test_a_checkpoint_is_of_one_instant(tmp_path):
    with oarlock.Builder() as builder:
        for index in range(20):
            counter = builder.parameter(f"counter{index}", np.zeros(50_000, np.float32))
            builder.append("assign", {"Out": counter}, X=ops.scale(counter, bias=1.0))
    session, stop = oarlock.Session(builder.program, "reference"), threading.Event()

    def train():
        while not stop.wait(1e-4):
            session.run()

    trainer = threading.Thread(target=train)
    trainer.start()
    try:
        for _ in range(20):
            save_checkpoint(tmp_path / "run", session)
            assert len({x[0] for x in load_checkpoint(tmp_path / "run", builder.program).params.values()}) == 1
    finally:
        stop.set()
        trainer.join()


KILLED_WRITER = """
import os, resource, signal, sys
from oarlock_training import Adam, save_checkpoint
from training_samples import regression, trained

session = trained(regression(Adam(0.1)))
# Once a file reaches 200 bytes, the write is interrupted and the process killed, with no chance to clean up.
signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
save_checkpoint(sys.argv[1], session, {"epoch": 4})
"""


def test_a_killed_writer_leaves_the_previous_checkpoint(saved, tmp_path):
    program, good = saved
    (path := tmp_path / "run").write_bytes(good.read_bytes())
    done = python("-B", "-c", KILLED_WRITER, path, path=ROOT / "tests")
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert [draft.stat().st_size for draft in tmp_path.glob(".oarlock-*")] == [200]
    assert load_checkpoint(path, program).extras == {"epoch": 3}


@given(st.data())
def test_any_cut_or_changed_byte_is_found(saved, data):
    program, good = saved
    content, path = bytearray(good.read_bytes()), good.with_name("bad")
    position = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(content[:position])
    with pytest.raises(OarlockError, match=r"bad': it is truncated"):
        load_checkpoint(path, program)
    content[position] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    with pytest.raises(OarlockError, match=r"damaged|truncated|version|not an Oarlock checkpoint"):
        load_checkpoint(path, program)


def test_foreign_and_mismatched_files_name_the_cause(saved, tmp_path):
    program, good = saved
    (tmp_path / "pickle").write_bytes(pickle.dumps(program.params))
    (tmp_path / "newer").write_bytes(good.read_bytes().replace(b"\n\x01", b"\n\x02", 1))
    for path, other, cause in [
        (tmp_path / "pickle", program, "not an Oarlock checkpoint"),
        (tmp_path / "newer", program, "format version 2"),
        (tmp_path / "absent", program, "No such file"),
        (tmp_path, program, "not a regular file"),
        (good, regression(training.Momentum(0.1)), r"it lacks '.\.Velocity'"),
        (good, regression(training.SGD(0.1)), r"no persistable '.\.Moment1'"),
        (good, regression(ADAM, "float64"), r"'w' is float32\[4, 3\], expected float64\[4, 3\]"),
    ]:
        with pytest.raises(OarlockError, match=cause):
            load_checkpoint(path, other)


def test_extras_that_are_not_json_leave_no_file(tmp_path):
    with pytest.raises(OarlockError, match="JSON: found a set"):
        save_checkpoint(tmp_path / "run", trained(regression(), []), {"seen": {1}})
    assert list(tmp_path.iterdir()) == []
