"""Runs a program's blocks: segments of kernels, lowered on first need, with control ops between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oarlock.compiler.checking import CheckedProgram, Node, needed_nodes, read_before_written
from oarlock.compiler.engines import NotCompiled
from oarlock.compiler.lowering import Lowering, op_dtype, sort_arguments
from oarlock.compiler.placement import Origin
from oarlock.compiler.report import OpPlacement, Transfer
from oarlock.compiler.segments import SegmentLowering, graph_input, sketch
from oarlock.dtypes import Array, to_array
from oarlock.errors import OarlockError, blame
from oarlock.kernels.graph import Graph
from oarlock.kernels.stored import read_only, to_host
from oarlock.kernels.values import TensorType, Value
from oarlock.locks import Locked
from oarlock.opmaker.maker import GRAD
from oarlock.program.model import VarKind
from oarlock.runtime.memory import Arena
from oarlock.runtime.stage import Plan, Resources, Stage
from oarlock.stopping import check_stop

# How many lowerings of one segment are kept. More than one is needed only where a rank or a branch depends on a size.
MAX_VARIANTS = 8

Variables = dict[str, Any]


class _Segment(NamedTuple):
    stage: Stage
    end: int
    #: The variables that nothing after it reads.
    spent: list[str]


class _BlockCode:
    """The ops of one block that some results need, and the segments made of them so far."""

    def __init__(self, nodes: list[Node], wanted: Collection[str], persistables: Collection[str]) -> None:
        self.nodes = needed_nodes(nodes, wanted, persistables)
        self.last_reader = {name: position for position, node in enumerate(self.nodes) for name in node.reads}
        self.wanted = {*wanted, *(name for node in self.nodes for name in node.writes if name in persistables)}
        self.segments: dict[int, list[_Segment]] = {}

    def needed_from(self, position: int, name: str) -> bool:
        return name in self.wanted or self.last_reader.get(name, -1) >= position


class Executor(Locked):
    """Computes one set of variables. `placed` is told of the ops of each new segment before it runs."""

    def __init__(
        self,
        program: CheckedProgram,
        fetch: Collection[str],
        resources: Resources,
        constants: Mapping[str, Array],
        placed: Callable[[list[OpPlacement]], None],
    ) -> None:
        super().__init__()
        self.constants = constants
        self._surveyed: list[OpPlacement] = []
        self._guessed = False
        #: The copies that the survey met, and where it left each variable.
        self.transfers: list[Transfer] = []
        self.subgraphs = 0
        self._homes = {
            name: str(resources.target.place) for name in program.state if not resources.target.type.host_memory
        }
        self._program, self._resources, self._placed = program, resources, placed
        self._lowering = Lowering(resources.target.registry)
        self._blocks: dict[int, _BlockCode] = {}
        #: For each block that has a gradient block, the variables which that reads.
        self._saved = {
            forward: read_before_written(program.blocks[index]) for index, forward in program.forward_blocks.items()
        }
        for index, nodes in program.blocks.items():
            written = {name for node in nodes for name in node.writes}
            if index in program.forward_blocks:
                inner = program.variables[program.forward_blocks[index]]
                wanted = {name for name in written if name.endswith(GRAD) and name.removesuffix(GRAD) not in inner}
            else:
                wanted = written - (program.variables[index].keys() - self._saved.get(index, ()))
            self._blocks[index] = _BlockCode(nodes, wanted if index else fetch, program.persistables)
        writers = Counter([*program.inputs, *program.persistables])
        writers.update(name for node in program.nodes() for name in node.writes)
        # What an op without inputs writes, and no other, stays a constant in later segments if it is one in its own.
        sources = (node for node in program.nodes() if not node.reads and not node.is_control)
        self._literal_names = {name for node in sources for name in node.writes if writers[name] == 1}
        self._literals: dict[str, Array] = {}
        code = self._blocks[0]
        unwritten = code.wanted.difference(*(node.writes for node in code.nodes))
        #: The inputs that a run needs.
        self.inputs = [name for name in (*read_before_written(code.nodes), *unwritten) if name in program.inputs]

    def survey(self, strict: bool, shapes: Mapping[str, tuple[int, ...]] | None = None) -> None:
        """Lower every block for `shapes` or made-up ones, so that faults and fallback are known before anything runs.

        Unless `strict`, a fault that may be due to those sizes is left for a run to confirm.
        """
        state = [self._program.persistables[name] for name in self._program.state]
        declared = [*self._program.inputs.values(), *(item for item in state if item.kind == VarKind.TENSOR)]
        try:
            self.run({x.name: TensorType((shapes or {}).get(x.name, x.shape), x.dtype) for x in declared}, arena=None)
        except OarlockError:
            if strict or not self._guessed:
                raise
        self._placed(self._surveyed)

    def run(self, variables: Variables, arena: Arena | None, block: int = 0) -> None:
        """Run a block, updating `variables`. With no arena it is a dry run, on `TensorType`s, which only lowers."""
        code, position = self._blocks[block], 0
        check_stop()  # a loop's body may be empty
        while position < len(code.nodes):
            node = code.nodes[position]
            if node.is_control and node.operator.execute:
                with blame(str(node)):
                    attrs = {name: node.attrs[name] for name in node.operator.attr_names}
                    if arena is None:
                        self._report({node: Origin(str(node), None)}, dry=True)
                        self._guessed = True
                    node.operator.execute(_Scope(self, node, variables, arena), **attrs)
                position += 1
                continue
            if arena is None:
                segment, results = self._lower(code, position, variables, guessing=True)
                self.transfers += segment.stage.transfers(self._homes)
                self.subgraphs += segment.stage.subgraphs
            else:
                planned = arena.recorder.timed(self._plan, "build", "lower and plan") if arena.recorder else self._plan
                segment, plan = planned(code, position, variables)
                try:
                    results = segment.stage.run(plan, arena, variables)
                except NotCompiled:
                    code.segments.pop(position, None)
                    continue
            for name in segment.spent:
                variables.pop(name, None)
            variables.update(results)
            position = segment.end

    def run_inner(self, variables: Variables, arena: Arena | None, block: int) -> Variables | None:
        """Run a block in a scope of its own. Return what its gradient reads, outer variables as they began."""
        local = self._program.variables[block]
        inner = {name: held for name, held in variables.items() if name not in local or local[name].persistable}
        before = {name: inner[name] for name in self._saved.get(block, ()) if name in inner}
        self.run(inner, arena, block)
        written = {name: inner[name] for name in self._blocks[block].wanted if name in inner}
        variables.update({name: x for name, x in written.items() if name not in local or local[name].persistable})
        if block not in self._saved:
            return None
        return {name: written[name] for name in self._saved[block] if name in written} | before

    def run_gradient(self, variables: Variables, arena: Arena | None, block: int) -> Variables:
        self.run(variables, arena, block)
        return {name: variables[name] for name in self._blocks[block].wanted if name in variables}

    def call(self, node: Node, arena: Arena | None, op_type: str, inputs: Mapping[str, list[Any]], attrs: Any) -> Any:
        """Run one op for a control op, and return its first output."""
        operator, origin = self._lowering.registry.operators[op_type], Origin(op_type, op_type)
        graph, variables = Graph(self._lowering, guessing=arena is None), dict[str, Any]()

        def value(held: Any) -> Value:
            name = str(len(variables))
            variables[name] = held
            return graph_input(graph, name, held)

        with graph.recording(origin) as calls:
            values = {slot: list(map(value, tensors)) for slot, tensors in inputs.items()}
            named = {slot: x if operator.info.inputs[slot].is_list else x[0] for slot, x in values.items()}
            outputs = self._lowering.call(operator, sort_arguments(operator, (), {**named, **attrs}))
        origin.dtype, result = op_dtype(operator, values, outputs), next(iter(outputs.values()))[0]
        stage = Stage(self._resources, graph, calls, {"result": result}, use_engine=False)
        self._report({node: origin}, dry=arena is None)
        return sketch(result) if arena is None else stage.run_once(arena, variables)["result"]

    def _report(self, origins: Mapping[Node, Origin], dry: bool) -> None:
        positions, found = {origin: node.index for node, origin in origins.items()}, []
        for node, origin in origins.items():
            fused = tuple(sorted(positions[other] for other in origin.fused if other is not origin))
            found.append(
                OpPlacement(node.block, node.index, node.operator.type, origin.dtype, tuple(origin.uses), fused)
            )
        (self._surveyed.extend if dry else self._placed)(found)

    def _find(self, code: _BlockCode, position: int, variables: Variables) -> tuple[_Segment, Plan] | None:
        for segment in code.segments.get(position, ()):
            if plan := segment.stage.plan(variables):
                return segment, plan
        return None

    def _plan(self, code: _BlockCode, position: int, variables: Variables) -> tuple[_Segment, Plan]:
        if found := self._find(code, position, variables):
            return found
        with self._lock:
            if not self._find(code, position, variables):  # another thread may have been first
                self._lower(code, position, variables, guessing=False)
            if found := self._find(code, position, variables):
                return found
        raise OarlockError(
            f"from {code.nodes[position]} on, some shape rule gives different answers for the same input"
        )

    def _lower(self, code: _BlockCode, start: int, variables: Variables, guessing: bool) -> tuple[_Segment, Variables]:
        """Add a segment, and return it with the types of its results."""
        persistables = self._program.persistables
        lowered = SegmentLowering(self._lowering, variables, self.constants, self._literals, persistables, guessing)
        try:
            end = lowered.lower(code.nodes, start)
            results = {name: value for name, value in lowered.written.items() if code.needed_from(end, name)}
            final = end == len(code.nodes) and code is self._blocks[0]
            for_host = results.keys() - persistables.keys() if final else ()
            stage = Stage(self._resources, lowered.graph, lowered.calls, results, for_host)
        finally:
            self._guessed |= guessing and lowered.graph.tape.branched
        self._report(lowered.origins, guessing)
        for name, value in results.items():
            if name in self._literal_names and value.constant is not None:
                self._literals[name] = value.constant
        segment = _Segment(stage, end, [name for name in stage.inputs if not code.needed_from(end, name)])
        code.segments[start] = [segment, *code.segments.get(start, [])][:MAX_VARIANTS]
        return segment, {name: sketch(value) for name, value in results.items()}


@dataclass
class _Scope:
    _executor: Executor
    _node: Node
    _variables: Variables
    _arena: Arena | None

    @property
    def dry(self) -> bool:
        return self._arena is None

    def inputs(self, slot: str) -> list[str]:
        return list(self._node.inputs.get(slot, ()))

    def outputs(self, slot: str) -> list[str]:
        return list(self._node.outputs.get(slot, ()))

    def get(self, name: str) -> Any:
        return self._variables.get(name, self._executor.constants.get(name))

    def set(self, name: str, held: Any) -> None:
        self._variables[name] = read_only(to_array(held)) if isinstance(held, np.ndarray | np.generic) else held

    def read(self, held: Any) -> Array:
        if not hasattr(held, "dtype"):
            raise OarlockError("it reads a variable that nothing has written, or that is not a tensor")
        return read_only(to_host(held))

    def call(self, op_type: str, inputs: Mapping[str, list[Any]], **attrs: Any) -> Any:
        return self._executor.call(self._node, self._arena, op_type, inputs, attrs)

    def run_block(self, index: int) -> Variables | None:
        return self._executor.run_inner(self._variables, self._arena, index)

    def run_gradient_block(self, index: int, variables: Mapping[str, Any]) -> Variables:
        return self._executor.run_gradient(dict(variables), self._arena, index)
