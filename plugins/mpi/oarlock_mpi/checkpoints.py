"""Checkpoints of a whole job. Rank 0 alone writes and reads one file, so it is whole whichever rank dies."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

import oarlock_training as training
from oarlock import Array, OarlockError, Program, Session
from oarlock_mpi.operators import check_ticket
from oarlock_mpi.ranks import world

SAVE = "save_checkpoint"


def send_states(states: list[bytes]) -> None:
    """Do a server's part of `save_checkpoint`."""
    for state in states:
        world().transfer(send=[(np.array([len(state)], np.int64), 0), (np.frombuffer(state, np.uint8), 0)])


def _receive_state(server: int) -> Array:
    length = np.empty(1, np.int64)
    world().transfer(receive=[(length, server)])
    state = np.empty(length[0], np.uint8)
    world().transfer(receive=[(state, server)])
    return state


def save_checkpoint(path: str | os.PathLike[str], session: Session, extras: Mapping[str, Any] | None = None) -> None:
    """Write rank 0's persistables and `extras`, and the servers' state. Every trainer calls this after the same step.

    It returns once the file is on disk, or raises `OarlockError` on every trainer.
    """
    ranks, fault = world(), None
    for name in ranks.states.keys() & session.params.keys():
        check_ticket(session.params[name])
    ranks.meet(SAVE)
    if ranks.rank == 0:
        states = {name: _receive_state(server) for name, server in ranks.states.items()}
        try:
            training.save_checkpoint(path, session.snapshot() | states, extras)
        except OarlockError as error:
            fault = str(error)
    ranks.meet("the end of save_checkpoint")
    if fault := ranks.share({}, fault)[1]:
        raise OarlockError(fault)


def load_checkpoint(path: str | os.PathLike[str], program: Program) -> training.Checkpoint | None:
    """Return rank 0's file on every trainer, or None if it has no such file. `program` is the rewritten one.

    Raises `OarlockError` on every trainer if the file is damaged or of another program.
    """
    ranks, params, note = world(), dict[str, Array](), dict[str, Any]()
    if ranks.rank == 0 and os.path.lexists(path):
        try:
            params, note["extras"] = training.load_checkpoint(path, program)
        except OarlockError as error:
            note["fault"] = str(error)
    ranks.meet("load_checkpoint")
    params, note = ranks.share(params, note)
    if "fault" in note:
        raise OarlockError(note["fault"])
    return training.Checkpoint(params, note["extras"]) if note else None
