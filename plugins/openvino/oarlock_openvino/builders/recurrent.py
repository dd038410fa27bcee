"""Recurrent layers, as OpenVINO's sequence operations."""

from __future__ import annotations

import numpy as np

from oarlock import Array, Call, Value
from oarlock_openvino.builders.table import builds
from oarlock_openvino.network import Network, Node

# Which of the kernel's gates OpenVINO wants first, second, ...
_GATE_ORDER = {"lstm": [1, 0, 2, 3], "gru": [1, 0, 2], "tanh": [0], "relu": [0]}


def _changing_weights(call: Call) -> str | None:
    return None if all(x.constant is not None for x in call.operands[1:3]) else "the weights are not constant"


def _projection(net: Network, x: Value, columns: int) -> tuple[Value, Array, Array]:
    """Return a source, a matrix and a bias that make `x`: OpenVINO insists on projecting the input itself."""
    bias, call = np.zeros(columns, np.float32), net.producers.get(x)
    if call and call.spec.name == "add" and (added := call.operands[1].constant) is not None:
        bias, call = added, net.producers.get(call.operands[0])
    if call and call.spec.name == "matmul" and bias.shape in ((columns,), (1, 1, columns)):
        source, matrix = call.operands[0], call.operands[1].constant
        if matrix is not None and matrix.shape[1:] == (columns,) and matrix.ndim == 2:
            return source, matrix, bias.ravel()
    return x, np.eye(columns, dtype=np.float32), np.zeros(columns, np.float32)


@builds("recurrence", declines=_changing_weights)
def recurrence(
    net: Network, x: Value, weight: Value, bias: Value, state: Value, lengths: Value | None, *, cell: str, reverse: bool
) -> tuple[Node, Node]:
    ops, order = net.ops, _GATE_ORDER[cell]
    width, columns = net.fixed(weight.shape)
    source, matrix, input_bias = _projection(net, x, columns)

    def gates(array: Array | None) -> Array:
        rows = np.asarray(array).T
        return rows.reshape(len(order), width, *rows.shape[1:])[order].reshape(1, *rows.shape)

    biases = gates(input_bias) + gates(bias.constant)
    if cell == "gru":  # the reset gate scales the candidate's second bias
        cut = 2 * width
        biases = np.concatenate([biases[:, :cut], gates(input_bias)[:, cut:], gates(bias.constant)[:, cut:]], 1)
    weights = [net.constant(array, "float32") for array in (gates(matrix), gates(weight.constant), biases)]

    sequences = net.transpose(net[source], 1, 0, 2)
    batch, steps = (
        ops.gather(ops.shape_of(sequences, "i32"), net.constant([axis]), net.constant(0)) for axis in (0, 1)
    )
    counts = whole = ops.broadcast(steps, batch)
    if lengths is not None:
        counts = ops.minimum(ops.maximum(net[lengths], net.constant(1)), steps)
        net.require(ops.equal(counts, net[lengths]))
    # OpenVINO is much faster on whole sequences. So unless the last state is read, run on and mask the result.
    masked = lengths is not None and net.call.outputs[1] not in net.read
    if masked and reverse:
        sequences = ops.reverse_sequence(sequences, counts, 0, 1)
    held = net.transpose(net[state], 1, 0, 2)
    starts = ops.split(held, net.constant(1), 2).outputs() if cell == "lstm" else [held]
    direction = "reverse" if reverse and not masked else "forward"
    operands = (sequences, *starts, whole if masked else counts, *weights, width, direction)
    if cell == "lstm":
        layer = ops.lstm_sequence(*operands)
    elif cell == "gru":
        layer = ops.gru_sequence(*operands, linear_before_reset=True)
    else:
        layer = ops.rnn_sequence(*operands, activations=[cell])
    out, *ends = layer.outputs()
    out = ops.squeeze(out, net.constant([1]))
    if masked and reverse:
        out = ops.reverse_sequence(out, counts, 0, 1)
    if masked:
        positions = net.table(lambda steps: np.arange(steps, dtype=np.int32), x.shape[0])
        running = ops.less(net.reshape(positions, (1, -1, 1)), net.reshape(counts, (-1, 1, 1)))
        out = ops.select(running, out, net.constant(0, "float32"))
    return net.transpose(out, 1, 0, 2), net.transpose(ops.concat(ends, 1), 1, 0, 2)
