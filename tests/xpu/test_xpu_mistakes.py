"""Planted mistakes and injected faults: each is named, and afterwards the session works or says why it cannot."""

import threading
import types

import numpy as np
import pytest

import oarlock
import oarlock_xpu
from oarlock import OarlockError, ops, testing
from oarlock_ops.kernels import elementwise, normalization
from oarlock_xpu import Region
from support import build, noise

X = noise(4, 8)
SOFTMAX = np.exp(X) / np.exp(X).sum(-1, keepdims=True)


def softmax(core, call):
    powers = core.apply(elementwise.exp, core.load(Region.of(call.inputs[0])))
    total = core.reduce("add", powers, (len(powers.shape) - 1,))
    core.store(Region.of(call.outputs[0]), core.apply(elementwise.divide, powers, total))


@pytest.fixture
def planted():
    """The cards have no softmax kernel of their own. This one runs the last program in the list."""
    programs = [softmax]

    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_kernels(self, backend):
            kernel = oarlock_xpu.kernel("softmax", lambda core, call: programs[-1](core, call), ["float32"])
            return [kernel] if backend == "xpu" else []

    oarlock.register(Plugin())
    return programs


def session():
    """A softmax with a kernel before and after it, so that it has neighbours in the arena."""
    program = build(lambda x: ops.abs(ops.softmax(x + np.ones(8, "float32"))), x=(-1, 8))
    return oarlock.Session(program, "xpu:1", fallback=False)


def assert_works(session):
    np.testing.assert_allclose(session.run({"x": X})[0], SOFTMAX, rtol=1e-5)


def zeros(core):
    return core.fill((), 0, "float32")


def writes_past_its_output(core, call):
    core.store(Region.of(call.outputs[0], (33,)), zeros(core))


def writes_before_its_output(core, call):
    core.store(Region(call.outputs[0], (2,), (-1,)), zeros(core))


def writes_its_input(core, call):
    core.store(Region.of(call.inputs[0]), zeros(core))


def writes_a_neighbour(core, call):
    core.store(Region.of(call.outputs[0]._replace(offset=call.outputs[0].offset + 4)), zeros(core))


def reads_past_its_input(core, call):
    core.load(Region.of(call.inputs[0])._replace(start=1))


def skips_a_row(core, call):
    core.store(Region.of(call.outputs[0], (3, 8)), zeros(core))


def reads_its_output_first(core, call):
    core.load(Region.of(call.outputs[0]))


def adds_to_its_output(core, call):
    core.scatter(Region.of(call.outputs[0]), core.fill((1, 1), 0, "int32"), zeros(core), 1, "add")


def overflows(core, call):
    for _ in range(3):
        core.fill((2**18,), 0, "float32")


def keeps_a_tile(core, call):
    with core.frame():
        tile = zeros(core)
    core.store(Region.of(call.outputs[0]), tile)


MISTAKES = [
    (writes_past_its_output, r"out of bounds: it writes element 32 of output 0 \(float32\[4, 8\]\)"),
    (writes_before_its_output, "out of bounds: it writes element -1 of output 0"),
    (writes_its_input, "stray write: it writes input 0"),
    (writes_a_neighbour, "stray write: it writes a tensor at byte"),
    (reads_past_its_input, "out of bounds: it reads element 32 of input 0"),
    (skips_a_row, r"it left 8 elements of output 0 .* unwritten, the first at \[3, 0\]"),
    (reads_its_output_first, "it reads 32 elements of output 0 .* before they are written"),
    (adds_to_its_output, "it reads 4 elements of output 0 .* before they are written"),
    (overflows, "scratchpad overflow"),
    (keeps_a_tile, "use after release"),
    (lambda core, call: np.asarray(call.inputs[0].memory), "host access"),
    (lambda core, call: call.inputs[0].numpy(), "host access"),
    (lambda core, call: np.asarray(zeros(core)), "host access"),
    (lambda core, call: core.fill((), 0, "float64"), "this chip has no float64"),
    (lambda core, call: core.apply(normalization.softmax, zeros(core)), "the vector unit computes elementwise"),
    (lambda core, call: core.store(Region.of(call.outputs[0]), X), "the units work on tiles"),
    (lambda core, call: 1 if zeros(core) else 0, "host access"),
    (lambda core, call: zeros(core) == 0, "host access"),
    (lambda core, call: core.load(Region.of(call.inputs[0]))[3:7], "out of bounds: 3:7 of a tile's axis of size 4"),
    (lambda core, call: core.load(Region.of(call.inputs[0]))[None, :, [0, 0]], "a tile is indexed by slices"),
    (lambda core, call: core.reduce("sum", zeros(core), ()), "expected a mode among add, .*found 'sum'"),
    (
        lambda core, call: core.matmul(*(core.fill(shape, 1, "float32") for shape in [(1, 3), (3, 1), (4, 8)])),
        r"cannot add \[1, 3\] times \[3, 1\] to \[4, 8\]",
    ),
]


@pytest.mark.parametrize(("program", "message"), MISTAKES)
def test_a_kernels_mistake_is_named_and_the_session_recovers(planted, program, message):
    running = session()
    assert_works(running)  # which leaves the right answer in the arena
    planted.append(program)
    with pytest.raises(OarlockError, match=f"softmax.*: kernel 'softmax' on xpu:1: {message}"):
        running.run({"x": X})
    planted.pop()
    assert_works(running)


@pytest.mark.parametrize(
    "kernel",
    [
        oarlock.Kernel.from_numpy("softmax", lambda x, **args: SOFTMAX, ["float32"]),
        oarlock.Kernel("softmax", lambda call: call.inputs[0].memory[0], ["float32"]),
        oarlock.Kernel("softmax", lambda call: lambda: call.inputs[0].memory[0], ["float32"]),
    ],
    ids=["numpy", "when bound", "when launched"],
)
def test_a_kernel_that_was_written_for_the_host_is_named(kernel):
    kernels = oarlock.hookimpl(lambda backend: [kernel] if backend == "xpu" else [])
    oarlock.register(types.SimpleNamespace(OARLOCK_API=1, oarlock_kernels=kernels), "for the host")
    with pytest.raises(OarlockError, match=r"^op 1 \(softmax\): kernel 'softmax' on xpu:1: host access"):
        oarlock.Session(build(lambda x: ops.softmax(ops.abs(x)), x=(4, 8)), "xpu:1").run({"x": X})


@pytest.mark.parametrize(("shape", "dtype"), [((4, 8), "int32"), ((2, 4, 8), "float32")])
def test_a_copy_within_a_card_neither_converts_nor_broadcasts(shape, dtype):
    card = oarlock_xpu.open_card("xpu:1")
    with pytest.raises(OarlockError, match=rf"expected {dtype}.*found float32\[4, 8\]"):
        card.copy(card.empty(shape, dtype), card.upload(X))


def test_conformance_names_a_wrong_kernel(planted):
    planted.append(lambda core, call: core.store(Region.of(call.outputs[0]), core.load(Region.of(call.inputs[0]))))
    results = list(testing.conform("xpu:0", only=["softmax", "relu"]))
    assert {result.name for result in results if result.status == "failed"} == {"softmax"}


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("compute", "kernel '.*' on xpu:1: missing wait: the compute stream reads memory that the dma stream still"),
        ("dma", "missing wait: the dma stream reads memory that the compute stream still writes, in .*kernel 'abs'"),
    ],
)
def test_a_driver_that_forgets_to_wait(monkeypatch, stream, message):
    running = session()
    assert_works(running)
    with monkeypatch.context() as patch:
        patch.setattr(getattr(oarlock_xpu.open_card("xpu:1"), stream), "wait_for", lambda event: None)
        with pytest.raises(OarlockError, match=message):
            running.run({"x": X})
    assert_works(running)


def test_work_is_deferred_and_a_result_needs_a_wait():
    card = oarlock_xpu.open_card("xpu:0")
    tensor = card.empty(X.shape, "float32")
    card.submit_upload(card.dma, tensor, X)
    download = card.submit_download(card.dma, tensor)
    assert (card.dma.pending, card.counters["host_bytes"]) == (2, 0)
    card.compute.synchronize()  # the wrong stream
    with pytest.raises(OarlockError, match="missing wait: the host reads its result"):
        download.result()
    card.dma.synchronize()
    np.testing.assert_array_equal(download.result(), X)


def test_memory_that_cannot_be_read():
    card, other = map(oarlock_xpu.open_card, ["xpu:0", "xpu:1"])
    with pytest.raises(OarlockError, match="before they are written"):
        card.read(card.empty((2,), "float32"))
    tensor = card.upload(X)
    with pytest.raises(OarlockError, match="out of bounds"):
        card.read(tensor._replace(offset=64))
    with pytest.raises(OarlockError, match="another card's memory"):
        other.read(tensor)
    with pytest.raises(OarlockError, match="host access"):
        tensor.memory[0]


def test_memory_released_while_a_kernel_is_queued():
    card = oarlock_xpu.open_card("xpu:0")
    x, out = card.upload(X), card.empty(X.shape, "float32")
    card.launch(softmax, oarlock.BoundCall(card, normalization.softmax, (x,), (out,), {}, "my op"))
    card.release(x.memory)
    with pytest.raises(OarlockError, match="my op: kernel 'softmax' on xpu:0: use after release: input 0"):
        card.synchronize()
    card.synchronize()


def test_a_thread_is_told_of_its_own_failures_only():
    card, seen = oarlock_xpu.open_card("xpu:0"), []
    x, out = card.upload(X), card.empty(X.shape, "float32")
    card.launch(skips_a_row, oarlock.BoundCall(card, normalization.softmax, (x,), (out,), {}, "my op"))
    other = threading.Thread(target=lambda: seen.append(card.read(x)))
    other.start()
    other.join()
    np.testing.assert_array_equal(seen, [X])
    with pytest.raises(OarlockError, match="unwritten"):
        card.synchronize()


@pytest.mark.parametrize(("after", "what"), [(0, "cannot put the weights on"), (1, "cannot allocate")])
def test_out_of_memory_passes(after, what):
    running = session()
    oarlock_xpu.inject_fault("xpu:1", "out_of_memory", after)
    with pytest.raises(OarlockError, match=rf"{what}.*xpu:1 is out of memory \(an injected fault\)"):
        running.run({"x": X})
    assert_works(running)


def test_a_full_card_still_runs_what_fits(chip_file):
    with oarlock_xpu.use_cards("generation1", chip_file(memory_bytes=2**14)):
        running = session()
        with pytest.raises(OarlockError, match=r"out of memory: .* of 16,384 are in use"):
            running.run({"x": noise(1000, 8)})
        assert_works(running)


def test_a_lost_card_stays_lost_until_it_is_reset(planted):
    running = session()
    assert_works(running)
    oarlock_xpu.inject_fault("xpu:1", "lost_device", after=1)
    with pytest.raises(OarlockError, match="kernel 'softmax' on xpu:1: the device was lost"):
        running.run({"x": X})
    for each in (running, session()):
        with pytest.raises(OarlockError, match=r"xpu:1 was lost.*oarlock_xpu.reset\('xpu:1'\)"):
            each.run({"x": X})
    np.testing.assert_array_equal(oarlock.copy_to(X, "xpu:0").numpy(), X)

    oarlock_xpu.reset("xpu:1")
    with pytest.raises(OarlockError, match="lost when xpu:1 was reset; make a new Session"):
        running.run({"x": X})
    assert_works(session())
