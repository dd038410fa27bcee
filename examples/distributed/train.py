"""Trains a small regression on several ranks, by averaging gradients or with parameter servers."""

import argparse

import numpy as np

import oarlock
import oarlock_mpi
import oarlock_training as training
from oarlock import ops

BATCH = 48


def build():
    rng = np.random.default_rng(0)
    with oarlock.Builder() as builder:
        x, y = builder.input("x", [-1, 8]), builder.input("y", [-1, 1])
        hidden = ops.tanh(x @ builder.parameter("w1", rng.standard_normal((8, 32), np.float32) / 4))
        loss = ops.mean(ops.square(hidden @ builder.parameter("w2", np.zeros((32, 1), np.float32)) - y))
        builder.output(loss)
    training.Momentum(0.05).minimize(builder.program, loss)
    return builder.program


def share_of_batch(step):
    """Every rank draws the same batch, and takes its own rows."""
    x = np.random.default_rng(step).standard_normal((BATCH, 8), np.float32)[oarlock_mpi.rank() :: oarlock_mpi.size()]
    return {"x": x, "y": np.sin(x[:, :1]) + x[:, 1:2] / 2}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, default=0, help="how many ranks serve; with 0, gradients are averaged")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--device")
    parser.add_argument("--checkpoint", help="a file to resume from, and to write every 50 steps")
    args = parser.parse_args()

    program = build()
    if not args.servers:
        oarlock_mpi.data_parallel(program)
    elif (job := oarlock_mpi.parameter_server(program, args.servers, block_size=128)).is_server:
        job.serve()
        return
    if BATCH % oarlock_mpi.size():
        parser.error(f"{oarlock_mpi.size()} trainers cannot take equal shares of {BATCH} rows")

    saved = args.checkpoint and oarlock_mpi.load_checkpoint(args.checkpoint, program)
    params, extras = saved or (None, {"done": 0})
    session = oarlock.Session(program, args.device, params=params)
    for step in range(extras["done"] + 1, args.steps + 1):
        [loss] = session.run(share_of_batch(step))
        if step % 50 == 0:
            if args.checkpoint:
                oarlock_mpi.save_checkpoint(args.checkpoint, session, {"done": step})
            if oarlock_mpi.rank() == 0:
                print(f"step {step}: loss {loss.item():.4f} on rank 0's rows", flush=True)


if __name__ == "__main__":
    main()
