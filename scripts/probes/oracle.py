"""Runs probes on Paddle's plain executor, in child processes, since bad arguments can crash it."""

from __future__ import annotations

import zlib  # noqa: F401  Paddle 2.6.2 bundles a zlib that clashes with Python's unless Python's loads first.

# isort: split
import os
import pickle
import re
import signal
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", FLAGS_use_mkldnn="0", GLOG_minloglevel="2", FLAGS_enable_pir_api="0")

import numpy as np
import paddle  # type: ignore[import-not-found]

import oarlock
from probes.notation import RELEASES, Probe, Var, names
from probes.recordings import Result

RELEASE: str = paddle.__version__
_SECONDS_PER_PROBE = 10

if RELEASE not in RELEASES:
    raise SystemExit(f"probes need one of the releases {RELEASES} of Paddle, found {RELEASE}")
paddle.enable_static()
_PROTOS = paddle.base.framework.OpProtoHolder.instance().op_proto_map


def _to_array(tensor: Any) -> oarlock.Array:
    if 0 in tensor.shape():  # it may have no memory, which NumPy would take for float64[0]
        return np.empty(tensor.shape(), oarlock.dtype_from_code(int(tensor._dtype())))
    return np.array(tensor)


def _run(probe: Probe) -> Result:
    proto, program = _PROTOS[probe.op], paddle.static.Program()
    block = program.global_block()

    def declare(name: str, **kind: Any) -> Any:
        return block.create_var(name=name, persistable=True, **kind)

    for name, x in probe.tensors.items():
        declare(name, shape=x.array.shape, dtype=x.array.dtype)
    slots = probe.outputs or [slot.name for slot in proto.outputs if not (slot.intermediate or slot.extra)]
    bound = [slot.name for slot in proto.outputs if slot.name in slots or slot.extra or not slot.dispensable]
    outputs = {slot: [*map(declare, probe.output_names(slot))] for slot in bound}
    inputs = {slot: [*map(block.var, names(slot, len(xs)))] for slot, xs in probe.inputs.items()}
    attrs: dict[str, Any] = dict(probe.attrs)
    for name, value in probe.attrs.items():
        if isinstance(value, Var):
            held = [*map(block.var, names(name, len(value.tensors)))]
            attrs[name] = held if value.is_list else held[0]
    if unknown := inputs.keys() - {slot.name for slot in proto.inputs}:  # `append_op` would drop them
        raise KeyError(f"no such input: {sorted(unknown)}")
    op = block.append_op(type=probe.op, inputs=inputs, outputs=outputs, attrs=attrs)
    for name in attrs.keys() - {attr.name for attr in proto.attrs}:
        op._set_attr(name, attrs[name])
    fetch = [name for slot in slots for name in probe.output_names(slot)]
    feed = {name: x.array.copy() for name, x in probe.tensors.items()}
    scope = paddle.static.Scope()
    fetched = paddle.static.Executor(paddle.CPUPlace()).run(program, feed, fetch, scope=scope, return_numpy=False)
    if "use_mkldnn" in probe.attrs:  # the scope has oneDNN's own layout
        return dict(zip(fetch, map(_to_array, fetched), strict=True))
    return {name: _to_array(scope.find_var(name).get_tensor()) for name in fetch}  # fetching can lose an empty shape


def _reason(error: Exception) -> str:
    """Return Paddle's message without its stack traces and hints."""
    text = " ".join(re.split(r"\n    (?=\w+Error: )|Error Message Summary:\s*-*", str(error))[-1].split())
    return re.split(r"\[Hint|\(at /", text)[0][:200]


def _in_child(probes: Sequence[Probe]) -> Iterator[Result]:
    """Yield the results up to the first crash."""
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        try:
            warnings.simplefilter("ignore")
            paddle.disable_signal_handler()
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            with open(sink, "wb") as pipe:
                for probe in probes:
                    signal.alarm(_SECONDS_PER_PROBE)
                    try:
                        result = _run(probe)
                    except Exception as error:
                        result = _reason(error)
                    pickle.dump(result, pipe)
                    pipe.flush()
        finally:
            os._exit(0)
    os.close(sink)
    with open(source, "rb") as results:
        while results.peek(1):
            yield pickle.load(results)
    os.waitpid(child, 0)


def run_all(probes: Sequence[Probe]) -> list[Result]:
    results: list[Result] = []
    while len(results) < len(probes):
        # A probe is blamed only if it crashes a fresh process: an earlier one may have damaged the heap.
        # oneDNN keeps its kernels by the names of their variables, so each of its probes needs a fresh one too.
        rest = probes[len(results) :]
        results += list(_in_child(rest[:1] if "use_mkldnn" in rest[0].attrs else rest)) or ["it crashes or hangs"]
    return results


def declaration_faults(op: str) -> Iterator[str]:
    """Yield what Paddle's definition of an op has that ours lacks, and the defaults that differ."""
    info, proto = oarlock.op_info_map().get(op), _PROTOS.get(op)
    if RELEASES[0] != RELEASE:  # a test goes through the later attributes, which `paddle_declarations.py` records
        return
    if info is None or proto is None:
        yield f"{'Oarlock' if info is None else 'Paddle'} has no such op"
        return
    if RELEASES[0] != RELEASE:  # tests/formats has the later attributes, from `paddle_declarations.py`
        return
    for ours, theirs in (info.inputs, proto.inputs), (info.outputs, proto.outputs), (info.attrs, proto.attrs):
        for item in theirs:
            if item.name not in ours and not (item.extra or item.quant or item.name.startswith(("use_", "mkldnn_"))):
                yield f"{item.name} is not declared"
    for name, default in paddle.base.core.get_op_attrs_default_value(op.encode()).items():
        if name in info.explicit_attrs and name in info.defaults:
            mine = np.asarray(info.defaults[name])
            if not np.array_equal(mine.astype(np.float32) if mine.dtype.kind == "f" else mine, default):
                yield f"{name} defaults to {info.defaults[name]!r}, in Paddle to {default!r}"
