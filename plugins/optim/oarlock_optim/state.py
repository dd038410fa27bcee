"""Writing and reading the state messages. Users store them, so whatever was once written must stay readable."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import EncodeError

from oarlock import Array, OarlockError
from oarlock_optim.config import Config, Schedule, read_schedule
from oarlock_optim.messages import ELEMENT_TYPES, FLOAT_CODES, message_class, parse
from oarlock_optim.rules import Rule

# By element size: the fewest digits that give every value back exactly.
_FORMATS = {4: b"%.9g", 8: b"%.17g"}
# `float` also takes spaces and underscores, which no writer produces.
_CHARACTERS = b"0123456789+-.eEinfa"
# Protobuf's limit, and that of the C API's `int`.
_MOST_BYTES = 2**31 - 1
_BATCH = 1 << 16


@dataclass
class State:
    tensors: list[Array]  # Flat: the weights, then the rule's slots.
    schedule: Schedule
    steps: int


def write_state(state: State, rule: Rule) -> bytes:
    message = message_class(f"{rule.name}OptimizerState")(optimizer=rule.name, num_sample_passed=state.steps)
    message.lr_state.learning_rate = state.schedule.learning_rate
    if state.schedule.linear:
        message.lr_state.lr_decay_a = state.schedule.lr_decay_a
        message.lr_state.lr_decay_b = state.schedule.lr_decay_b
    for name, values in zip(("parameter", *rule.slots), state.tensors, strict=True):
        tensor, text = getattr(message, name), _FORMATS[values.itemsize]
        tensor.data_type = FLOAT_CODES[values.dtype]
        for start in range(0, values.size, _BATCH):
            tensor.content.extend([text % value for value in values[start : start + _BATCH].tolist()])
    too_large = "the state would pass 2 GiB; split the weights between several optimizers"
    try:
        data: bytes = message.SerializeToString()
    except EncodeError as error:
        raise OarlockError(too_large) from error
    if len(data) > _MOST_BYTES:
        raise OarlockError(too_large)
    return data


def read_state(data: bytes, config: Config, weights: Array) -> State:
    """Parse a state into new arrays, and check that it belongs to this config and to weights like these."""
    rule = config.rule
    message = parse(f"{rule.name}OptimizerState", data, "state")
    if message.HasField("optimizer"):
        writer = message_class("OptimizerConfig").Optimizer.Name(message.optimizer)
        if writer != rule.name:
            raise OarlockError(f"the state was written by {writer}, but the config is for {rule.name}")

    names = ("parameter", *rule.slots)
    expected = {*names, "lr_state", "num_sample_passed"}
    found = {field.name for field, _ in message.ListFields()} - {"optimizer"}
    if missing := sorted(expected - found):
        raise OarlockError(f"the state is cut or another optimizer's: it lacks {', '.join(missing)}")
    if extra := sorted(found - expected):
        raise OarlockError(f"the state is another optimizer's: it has {', '.join(extra)}, and the config uses none")

    steps = message.num_sample_passed
    if not (steps.is_integer() and 0 <= steps <= 2**53):
        raise OarlockError(f"the state's num_sample_passed must be a count, found {steps}")
    rates, linear = message.lr_state, config.schedule.linear
    if linear and not (rates.HasField("lr_decay_a") or rates.HasField("lr_decay_b")):
        raise OarlockError("the state has a constant learning rate, but the config has a linear one")
    if not linear and (rates.lr_decay_a or rates.lr_decay_b):
        raise OarlockError("the state has a linear learning rate, but the config has a constant one")

    tensors = [_read_tensor(getattr(message, name), name, weights, name in rule.squares) for name in names]
    return State(tensors, read_schedule(rates, linear, weights.dtype, "state"), int(steps))


def _read_tensor(tensor: Any, name: str, weights: Array, squares: bool) -> Array:
    if tensor.HasField("data_type") and (dtype := ELEMENT_TYPES[tensor.data_type]) != weights.dtype:
        raise OarlockError(f"the state's {name} is {dtype}, but the weights are {weights.dtype}")
    if len(tensor.content) != weights.size:
        raise OarlockError(f"the state's {name} has {len(tensor.content)} elements, but the weights {weights.size}")
    values = np.empty(weights.size, weights.dtype)
    try:
        for start in range(0, values.size, _BATCH):
            texts = tensor.content[start : start + _BATCH]
            joined = b"".join(texts)
            if joined.translate(None, _CHARACTERS):
                raise ValueError
            batch = values[start : start + _BATCH]
            with np.errstate(all="ignore"):
                batch[:] = list(map(float, texts))
            if np.count_nonzero(np.isinf(batch)) != joined.count(b"inf"):
                raise ValueError
    except ValueError as error:
        raise OarlockError(f"the state's {name} has an element that is not a {weights.dtype} number") from error
    if squares and (values < 0).any():
        raise OarlockError(f"the state is corrupt or another optimizer's: its {name} has a negative element")
    return values
