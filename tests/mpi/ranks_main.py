"""What a test job runs: `ranks_main.py '[[FUNCTION, ARGUMENT...], ...]'`. A failed assertion ends it."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np

import oarlock
import oarlock_mpi as mpi
import oarlock_training as training
from oarlock import OarlockError, OpRole, ops
from oarlock_mpi import ranks
from oarlock_optim import Optimizer, make_config

ADAM = make_config("adam", learning_rate=0.01, lr_decay_a=1e-4, decay=0.01)


def refused(words, function, *args, **options):
    try:
        function(*args, **options)
    except OarlockError as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"not refused: {words}")


def mine(batch):
    return {name: np.split(rows, mpi.size())[mpi.rank()] for name, rows in batch.items()}


def regression(optimizer=None):
    rng = np.random.default_rng(0)
    with oarlock.Builder() as builder:
        x, y = builder.input("x", [-1, 4]), builder.input("y", [-1, 3])
        w, b = (builder.parameter(name, rng.random(shape, np.float32)) for name, shape in [("w", (4, 3)), ("b", 3)])
        builder.output(loss := ops.mean(ops.square(x @ w + b - y)))
    if optimizer:
        optimizer.minimize(builder.program, loss)
    else:
        oarlock.append_backward(builder.program, loss)
    return builder.program


def batch(step):
    rng = np.random.default_rng(step)
    return {"x": rng.standard_normal((8, 4), np.float32), "y": rng.standard_normal((8, 3), np.float32)}


def train(program, steps=6, device="reference", feed=mine):
    session = oarlock.Session(program, device, fallback=False)
    for step in range(steps):
        session.run(feed(batch(step)))
    return session


def follow_paddle(case, program):
    """Train on shares of Paddle's batches, and compare with its single process."""
    spec = json.loads((case / "case.json").read_text())
    first, batches, expected = (dict(np.load(case / f"{name}.npz")) for name in ("init", "batches", "expected"))
    params = {name: value + value.dtype.type(mpi.rank()) for name, value in first.items()}  # only rank 0's are right
    session = oarlock.Session(program, "reference", params=params)
    for step in range(spec["steps"]):
        session.run(mine({name: x[step] for name, x in batches.items()}), [spec["loss"]][: mpi.rank() % 2])
    for name in spec["parameters"]:
        np.testing.assert_allclose(session.params[name], expected[name], spec["rtol"], spec["atol"], err_msg=str(case))


def collectives():
    rank, size = mpi.rank(), mpi.size()
    for device, dtype in ("reference", "float16"), ("reference", "int64"), ("xpu:1", "float32"):
        with oarlock.Builder() as builder:
            x = builder.input("x", [-1, 2], dtype)
            x = x + x
            total = ops.c_allreduce_sum(x)
            builder.output(total + total, ops.c_broadcast(x, root=size - 1), ops.c_allgather(x, nranks=size))
            builder.output(ops.barrier(x), ops.c_allreduce_sum(x, np.array([False])))
        if rank == 0:  # the others would be out of step if this communicated
            oarlock.check(builder.program, device)
        session = oarlock.Session(builder.program, device, fallback=False)
        each = [np.arange(6, dtype=dtype).reshape(3, 2) + other for other in range(size)]
        expected = [2 * sum(each), each[-1], np.concatenate(each), each[rank], each[rank]]
        for found, half in zip(session.run({"x": each[rank]}), expected, strict=True):
            np.testing.assert_array_equal(found, 2 * half, strict=True)
    return session


def averaging(folder):
    refused("float32[2, 2]", collectives().run, {"x": np.ones((mpi.rank() + 1, 2), np.float32)})
    cases = [case for case in sorted(Path(folder).iterdir()) if case.name != "convnet_momentum"]
    assert len(cases) == 7
    for case in cases:
        program = oarlock.load(case / "train.pdmodel")
        mpi.data_parallel(program, bucket_bytes=600)
        follow_paddle(case, program)

    clip = training.clipping.by_global_norm(0.3)
    optimizer = training.Momentum(training.schedules.cosine(0.1, 9), clip=clip, weight_decay=0.1)
    program = regression(optimizer)
    mpi.data_parallel(program)
    found, expected = train(program, device="xpu:1"), train(regression(optimizer), feed=dict)
    for name, value in expected.params.items():
        np.testing.assert_allclose(found.params[name], value, 1e-5, 1e-6)

    program = regression(training.Momentum(0.1, momentum=0.5 if mpi.rank() == 1 else 0.9))
    mpi.data_parallel(program)
    refused("different programs", oarlock.Session, program, "reference")
    refused("cannot write", mpi.save_checkpoint, Path(folder, "missing", "file"), found)


def in_pieces():
    ranks._MOST_ITEMS = 5
    collectives()
    program = regression(training.SGD(0.1))
    if (job := mpi.parameter_server(program)).is_server:
        job.serve()
    else:
        found, expected = train(program), train(regression(training.SGD(0.1)), feed=dict)
        np.testing.assert_allclose(found.params["w"], expected.params["w"], 1e-5, 1e-6)
    sys.modules["mpi4py.MPI"].Finalize()
    print("finalized")


def alone():
    oarlock.op_kernels("reference", only=["c_allreduce_sum", "barrier"])
    assert "mpi4py" not in sys.modules
    os.environ["OMPI_COMM_WORLD_SIZE"] = "2"
    refused("started 2 ranks", mpi.rank)
    del os.environ["OMPI_COMM_WORLD_SIZE"]
    collectives()
    program, plain = regression(training.Adam(0.1)), regression(training.Adam(0.1))
    mpi.data_parallel(program)
    np.testing.assert_equal(train(program).snapshot(), train(plain).snapshot())
    refused("distributed already", mpi.data_parallel, program)
    refused("no gradients", mpi.data_parallel, training.for_inference(plain, plain.outputs))
    for words, optimizer in [
        ("formula of the op adam", training.Adam(0.1)),
        ("not constant", training.SGD(training.schedules.cosine(0.1, 9))),
        ("clips or decays", training.SGD(0.1, clip=training.clipping.by_value(1))),
        ("no update ops", None),
        ("leaves no trainer", training.SGD(0.1)),
    ]:
        refused(words, mpi.parameter_server, regression(optimizer))


def serving(folder):
    for name in "mlp_sgd", "stop_gradient_nesterov", "gated_adadelta":
        program = oarlock.load(Path(folder, name, "train.pdmodel"))
        job = mpi.parameter_server(program, 2, block_size=50)
        job.serve() if job.is_server else follow_paddle(Path(folder, name), program)
        job.finish()

    for config in ADAM, make_config("adagrad", learning_rate=0.1, clip_norm=0.2):
        program = regression()
        job = mpi.parameter_server(program, 2, config, block_size=5)
        assert {OpRole.DIST, OpRole.RPC} <= {op.attrs.get("op_role") for op in program.blocks[0].ops}
        if job.is_server:
            job.serve()
            continue
        collectives()
        session, weights = train(program, device="xpu:1"), {name: x.copy() for name, x in regression().params.items()}
        optimizers = [Optimizer(config, weights[name]) for name in "wb"]
        for step in range(6):
            found = oarlock.Session(regression(), "reference", params=weights).run(batch(step), ["w@GRAD", "b@GRAD"])
            for optimizer, gradient in zip(optimizers, found, strict=True):
                optimizer.update(gradient)
        for name in "wb":
            np.testing.assert_allclose(session.params[name], weights[name], 1e-5, 1e-6)
        train(program, 0)
        refused("newer session", session.run, mine(batch(0)))
        refused("newer session", mpi.save_checkpoint, Path(folder, "stale"), session)
        job.finish()
        refused("has finished", session.run, mine(batch(0)))


def die(*args):
    os.kill(os.getpid(), signal.SIGKILL)


def resumable(servers, path, victim=None):
    """Train to step 9. Rank 0 as the victim dies while it writes the second checkpoint, and a server as it sends."""
    program, dies = regression(training.Adam(0.1)), mpi.rank() == victim
    if not servers:
        mpi.data_parallel(program)
    elif (job := mpi.parameter_server(program, servers, ADAM, block_size=5)).is_server:
        get_state = Optimizer.get_state
        Optimizer.get_state = lambda self: die() if dies and self.steps > 3 else get_state(self)
        return job.serve()
    params, extras = mpi.load_checkpoint(path, program) or (None, {"done": 0})
    session = oarlock.Session(program, "reference", params=params)
    for step in range(extras["done"] + 1, 10):
        session.run(mine(batch(step)))
        if step % 3 == 0:
            mpi.save_checkpoint(path, session, {"done": step})
            if dies:
                os.fsync = die
    unbroken = train(program, 0)
    for step in range(1, 10):
        unbroken.run(mine(batch(step)))
    for name in (name for name in session.params if "@STATE@" not in name):
        np.testing.assert_array_equal(session.params[name], unbroken.params[name], name)
    if mpi.rank() == 0:
        print("resumed from", extras["done"])
    return None


if __name__ == "__main__":
    for function, *arguments in json.loads(sys.argv[1]):
        globals()[function](*arguments)
