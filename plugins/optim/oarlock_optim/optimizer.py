"""An optimizer over a borrowed array."""

from __future__ import annotations

import math
import threading

import numpy as np

from oarlock import Array, OarlockError
from oarlock_optim.config import read_config
from oarlock_optim.messages import FLOAT_CODES
from oarlock_optim.state import State, read_state, write_state

# Elements updated at a time: the dozen passes of a formula then stay in the cache, and the scratch space stays small.
BLOCK = 1 << 15


class Optimizer:
    """Updates `weights`, a writable C-contiguous float32 or float64 array, in place.

    `config` is a serialized `OptimizerConfig`, as from `make_config`. A `state` is passed to `restore`. Bad input to
    any method raises `OarlockError` and changes nothing. Calls from several threads take turns.
    """

    def __init__(self, config: bytes, weights: Array, state: bytes | None = None) -> None:
        if not isinstance(weights, np.ndarray):
            raise OarlockError(f"the weights must be a NumPy array, found {type(weights).__name__}")
        if weights.dtype not in FLOAT_CODES:
            raise OarlockError(f"the weights must be float32 or float64, found {weights.dtype}")
        if not (weights.flags.c_contiguous and weights.flags.writeable):
            raise OarlockError("the weights are updated in place, so they must be writable and C-contiguous")
        self._config = read_config(config, weights.dtype)
        self._weights = weights
        flat = np.asarray(weights).reshape(-1)
        slots = [np.zeros(flat.size, flat.dtype) for _ in self._config.rule.slots]
        self._state: State | None = State([flat, *slots], self._config.schedule, 0)
        self._scratch = np.empty((3, min(flat.size, BLOCK)), flat.dtype)
        self._lock = threading.Lock()
        if state is not None:
            self.restore(state)

    @property
    def weights(self) -> Array:
        """The borrowed array itself."""
        with self._lock:
            self._live()
            return self._weights

    @property
    def steps(self) -> int:
        """How many updates were made, counting those of a restored state."""
        return self._live().steps

    @property
    def clip_norm(self) -> float:
        """The config's limit on a gradient's norm, or 0 if it has none."""
        return self._config.clip_norm

    def update(self, gradient: Array) -> None:
        """Take one step. `gradient` has the shape and dtype of the weights, is finite, and is left as it is."""
        with self._lock, np.errstate(all="ignore"):
            state = self._live()
            flat = self._flatten(gradient)
            peak = max(float(flat.max(initial=0)), -float(flat.min(initial=0)))
            if not math.isfinite(peak):
                index = int(np.argmin(np.isfinite(flat)))
                raise OarlockError(f"the gradient must be finite, but element {index} is {flat[index]}")
            shrink = self._shrink(flat, peak)
            t = state.steps + 1
            rate = state.schedule.rate(t)
            for start in range(0, flat.size, BLOCK):
                p, *slots = (tensor[start : start + BLOCK] for tensor in state.tensors)
                x, y, clipped = self._scratch[:, : p.size]
                g = self._clamp(flat[start : start + BLOCK], clipped)
                if shrink < 1:
                    g = np.multiply(g, shrink, out=clipped, dtype=np.float64)
                self._config.rule.apply(p, g, slots, rate, t, x, y)
            state.steps = t

    def get_state(self) -> bytes:
        """Return the weights, accumulators, step count and rate settings, from which a run continues bit for bit."""
        with self._lock:
            return write_state(self._live(), self._config.rule)

    def restore(self, state: bytes) -> None:
        """Go back to a state. It overwrites the weights, and its rate settings replace those of the config."""
        with self._lock:
            weights = self._live().tensors[0]
            restored = read_state(state, self._config, weights)
            weights[:] = restored.tensors[0]
            restored.tensors[0] = weights
            self._state = restored

    def release(self) -> None:
        """Wait for a running call, then free the accumulators and let go of the weights. Later use is an error."""
        with self._lock:
            self._state = None
            self._weights = self._scratch = np.empty((0, 0))

    def _live(self) -> State:
        state = self._state
        if state is None:
            raise OarlockError("the optimizer was released")
        return state

    def _flatten(self, gradient: Array) -> Array:
        weights = self._weights
        if not isinstance(gradient, np.ndarray):
            raise OarlockError(f"the gradient must be a NumPy array, found {type(gradient).__name__}")
        if gradient.dtype != weights.dtype:
            raise OarlockError(f"the gradient is {gradient.dtype}, but the weights are {weights.dtype}")
        if gradient.shape != weights.shape:
            raise OarlockError(f"the gradient has shape {gradient.shape}, but the weights {weights.shape}")
        flat = np.asarray(gradient).reshape(-1)
        return flat.copy() if np.may_share_memory(flat, weights) else flat

    def _clamp(self, block: Array, out: Array) -> Array:
        limit = self._config.clip_value
        return np.clip(block, -limit, limit, out=out) if limit else block

    def _shrink(self, gradient: Array, peak: float) -> float:
        """Return the factor that takes the clamped gradient's norm to `clip_norm`, or 1 if there is no such limit."""
        peak = min(peak, self._config.clip_value or peak)
        if not (self._config.clip_norm and peak):
            return 1.0
        # Dividing by the peak keeps the squares from overflowing. No BLAS: its sum depends on the number of threads.
        total = 0.0
        for start in range(0, gradient.size, BLOCK):
            block = gradient[start : start + BLOCK]
            x = self._scratch[0, : block.size]
            np.divide(self._clamp(block, x), peak, out=x)
            total += float(np.square(x, out=x).sum(dtype=np.float64))
        return self._config.clip_norm / peak / math.sqrt(total)
