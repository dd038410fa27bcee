import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
import ocr_models
from oarlock import OarlockError, Session, lang, ops
from oarlock_opencl import discovery, geometry
from oarlock_opencl.device import OpenCLDevice
from oarlock_opencl.driver import cl
from oarlock_opencl.programs import Builder
from oarlock_tools.cli import main
from support import build, noise, python, sessions_using


@pytest.fixture
def device():
    """A newly opened device, which sessions use."""
    opened = OpenCLDevice(oarlock.Place("opencl"), discovery.devices()[0])
    with sessions_using(opened):
        yield opened


@pytest.fixture
def calls(monkeypatch):
    """The names of the kernels that are launched, and "wait" for each blocking copy."""
    seen, launch, copy = [], cl.enqueue_nd_range_kernel, cl.enqueue_copy

    def copying(queue, target, source, **options):
        if isinstance(target, np.ndarray) or isinstance(source, np.ndarray):
            seen.append("wait" if options.get("is_blocking", True) else "transfer")
        return copy(queue, target, source, **options)

    monkeypatch.setattr(
        cl,
        "enqueue_nd_range_kernel",
        lambda q, k, *sizes: seen.append(k.function_name.split("_")[1]) or launch(q, k, *sizes),
    )
    monkeypatch.setattr(cl, "enqueue_copy", copying)
    return seen


class FakeDevice(SimpleNamespace):
    __hash__ = object.__hash__


def pretend(monkeypatch, *platforms):
    def device(name, kind, extensions="", unified=False, version="3.0"):
        about = {
            "vendor": "Acme",
            "global_mem_size": 2**31,
            "platform": SimpleNamespace(name="P"),
            "profile": "FULL_PROFILE",
            "version": f"OpenCL {version} Acme",
        }
        about |= dict.fromkeys(discovery._LIMITS, 256) | {"driver_version": "1"}
        flags = {"available": True, "compiler_available": True, "host_unified_memory": unified}
        return FakeDevice(name=name, type=getattr(cl.device_type, kind), extensions=extensions, **about, **flags)

    found = [SimpleNamespace(get_devices=lambda each=each: [device(*about) for about in each]) for each in platforms]
    monkeypatch.setattr(cl, "get_platforms", lambda: found)
    monkeypatch.setattr(discovery, "devices", discovery.devices.__wrapped__)


def test_devices_of_every_platform_are_listed_gpus_first_and_chosen_by_name(monkeypatch):
    pretend(monkeypatch, [("Core", "CPU", "cl_khr_fp64"), ("Iris", "GPU", "cl_khr_fp16", True)], [("Radeon", "GPU")])
    rows = [
        row for row in json.loads(CliRunner().invoke(main, ["devices", "--json"]).stdout) if "opencl" in row["name"]
    ]
    assert [row["description"].split(",")[0] for row in rows] == ["Radeon", "Iris", "Core"]
    assert (rows[1]["description"], rows[1]["details"]["extensions"]) == (
        "Iris, Acme, GPU, 2.0 GiB, P",
        ["cl_khr_fp16"],
    )
    assert Session(build(ops.relu, x=(1,)), "opencl:iris").device == "opencl:1"
    for name, dtypes in {"opencl": oarlock.FLOATS - {"float64"}, "opencl:2": oarlock.FLOATS}.items():
        programs = {dtype: build(ops.softmax, x=((2, 3), dtype)) for dtype in oarlock.FLOATS}
        assert {
            dtype for dtype, program in programs.items() if not oarlock.check(program, name).ops[0].fallback_reason
        } == dtypes


@pytest.mark.parametrize("platforms", [[], [[("Old", "GPU", "", False, "1.1")]]])
def test_without_a_usable_driver_the_message_says_what_to_install(monkeypatch, platforms):
    pretend(monkeypatch, *platforms)
    with pytest.raises(OarlockError, match=r"no OpenCL driver was found.*pocl"):
        Session(build(ops.relu, x=(1,)), "opencl")


def test_float16_is_computed_as_float32():
    x, weight = noise(5, 7, dtype="float16"), noise(7, 3, dtype="float16")
    (result,) = Session(build(lambda x: ops.relu(x) @ weight, x=(x.shape, "float16")), "opencl", fallback=False).run(
        {"x": x}
    )
    assert result.dtype == np.float16
    assert_allclose(result, np.maximum(x, 0).astype(float) @ weight, rtol=2e-3, atol=2e-3)


def test_a_run_waits_once_and_a_chain_is_one_kernel(calls):
    weight = noise(6, 6)
    session = Session(build(lambda x: ops.sigmoid(ops.relu(x @ weight + 1) * x) - x / 2, x=(-1, 6)), "opencl")
    x = noise(9, 6)
    session.run({"x": x})
    calls.clear()
    (result,) = session.run({"x": x})
    assert calls == ["transfer", "product", "elements", "wait"]
    assert_allclose(result, 1 / (1 + np.exp(-np.maximum(x @ weight + 1, 0) * x)) - x / 2, atol=1e-5)


@pytest.mark.parametrize("outputs", [1, 8])
def test_a_convolution_with_very_few_outputs_leaves_its_activation_to_another_kernel(device, outputs):
    bound, bind = [], device.bind_kernel
    device.bind_kernel = lambda kernel, call: bound.append(kernel.name) or bind(kernel, call)
    weight, bias, x = noise(outputs, 4, 1, 1), noise(outputs, 1, 1), noise(5, 4, 1, 1)
    program = build(lambda x: ops.relu(ops.conv2d(x, weight) + bias), x=x.shape)
    (result,) = Session(program, "opencl", fallback=False).run({"x": x})
    assert "fused_conv2d" in bound and ("relu" in bound) == (outputs == 1)
    assert_allclose(result, np.maximum(np.einsum("nihw,oihw->nohw", x, weight) + bias, 0), atol=1e-5)


def test_new_widths_build_no_program(device):
    session = Session(oarlock.load(ocr_models.fetch()["rec"]), "opencl", fallback=False)
    session.run({"x": noise(1, 3, 48, 320)})
    built = len(device.programs)
    for width in range(8, 58):
        assert session.run({"x": noise(1 + width % 3, 3, 48, width)})[0].shape[0] == 1 + width % 3
    assert len(device.programs) == built > 0


def test_programs_come_from_the_disk_cache_unless_it_is_damaged(device, monkeypatch, tmp_path):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    from_source, program = [], cl.Program
    monkeypatch.setattr(
        cl, "Program", lambda context, *rest: from_source.append(len(rest) == 1) or program(context, *rest)
    )

    def build_anew():
        builder, source = (
            Builder(device.context, lang.KernelCache("opencl")),
            lang.Source("idle", "kernel void idle(long x) {}"),
        )
        assert builder.load(source) or builder.build([source])
        return from_source[-1]

    assert [build_anew(), build_anew()] == [True, False]
    entry = max(tmp_path.rglob("*.bin"), key=lambda path: path.stat().st_size)
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [build_anew(), build_anew()] == [True, False]
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-cl-fast-relaxed-math")
    assert [build_anew(), build_anew()] == [True, False]
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(entry))  # no folder can be made there
    assert build_anew()


def test_a_driver_that_cannot_divide_its_cores_runs_on_all_and_says_so(device, monkeypatch):
    if device.queue.device.max_compute_units == 1 or discovery.kind_of(device.queue.device) != "CPU":
        pytest.skip("there are no cores to divide")
    monkeypatch.setattr(cl, "device_partition_property", SimpleNamespace(EQUALLY=1))  # which no driver knows
    with pytest.warns(oarlock.OarlockWarning, match="cannot keep to 1 threads"):
        (result,) = Session(build(ops.relu, x=(2,)), "opencl", threads=1).run({"x": np.float32([-1, 2])})
    assert result.tolist() == [0, 2]


def test_a_failed_build_is_a_clear_error(device):
    with pytest.raises(OarlockError, match=r"failed to build the kernel broken: .*undeclared"):
        device.compile(lang.Source("broken", "kernel void broken() { nothing = 1; }"))


def test_the_pool_reuses_buffers_up_to_its_cap(device):
    pool = device.buffers
    pool.cap, handle = 3000, device.allocate(1000).buffer.int_ptr
    assert device.allocate(990).buffer.int_ptr == handle
    held = [device.allocate(1000) for _ in range(5)]
    assert (pool.total, pool.kept) == (5 * 1024, 0)
    held.clear()
    assert pool.total == pool.kept == 2 * 1024


def test_out_of_memory_is_a_clear_error_that_harms_nothing(device):
    session = Session(build(ops.relu, x=(-1,)), "opencl")
    device.buffers._capacity, device.buffers._largest = 2**20, 2**21
    for size, message in (2**17 + 2**16, "cannot give"), (2**20, "at most 2,097,152 bytes at a time"):
        with pytest.raises(OarlockError, match=f"out of memory.*{message}"):
            session.run({"x": np.ones(size, "float32")})
    assert session.run({"x": np.float32([-1, 2])})[0].tolist() == [0, 2]


def test_a_bad_index_or_divisor_is_an_error_for_that_run_alone():
    table = np.arange(12, dtype="int64").reshape(4, 3) + 2**60
    session = Session(
        build(lambda i, n: ops.gather(table, i) / n, i=((2,), "int64"), n=((1,), "int64")), "opencl", False
    )
    for index, divisor, message in (
        (2**40, 1, rf"\(gather\): index {2**40} is out of range .* size 4"),
        (0, 0, "by zero"),
    ):
        with pytest.raises(OarlockError, match=message):
            session.run({"i": np.array([1, index]), "n": np.array([divisor])})
        assert_array_equal(session.run({"i": np.array([3, 0]), "n": np.array([3])})[0], table[[3, 0]] // 3)


def test_random_masks_differ_unless_seeded():
    def masks(**attrs):
        session = Session(
            build(lambda x: ops.dropout(x, dropout_prob=0.25, **attrs), x=(-1,)), "opencl", fallback=False
        )
        return [session.run({"x": np.ones(10_000, "float32")})[0] for _ in range(2)]

    first, second = masks()
    assert abs(first.mean() - 0.75) < 0.03 and abs((first * second).mean() - 0.75**2) < 0.03
    assert_array_equal(*masks(fix_seed=True, seed=3))


def test_threads_share_a_session():
    weight = noise(6, 5)
    session = Session(build(lambda x: ops.relu(x @ weight), x=(-1, 6)), "opencl")
    feeds = [noise(1 + seed % 40, 6, seed=seed) for seed in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for x, (result,) in zip(feeds, pool.map(lambda x: session.run({"x": x}), feeds), strict=True):
            assert_allclose(result, np.maximum(x @ weight, 0), atol=1e-5)


def test_a_process_exits_cleanly_with_live_tensors_and_a_forked_child_is_told_to_spawn():
    code = """if True:
        import os, numpy as np, oarlock, oarlock_opencl.plugin
        device = oarlock.open_device("opencl")
        tensors = [device.upload(np.ones(10**6, "float32")) for _ in range(4)]
        if os.fork() == 0:
            oarlock.set_device_pool(oarlock.DevicePool(oarlock_opencl.plugin.oarlock_device_types()[0].open))
            for use in lambda: device.read(tensors[0]), lambda: oarlock.open_device("opencl"):
                try:
                    use()
                except oarlock.OarlockError as error:
                    print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    done = python("-W", "ignore::DeprecationWarning", "-c", code, timeout=60)
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.count("spawn") == 2


@pytest.mark.parametrize(("items", "local_bytes"), [(1024, 49152), (256, 32768), (100, 16384), (16, 8192)])
def test_tiles_respect_the_devices_limits(tmp_path, items, local_bytes):
    chosen = geometry.choose_geometry(True, 4, items, local_bytes, tmp_path)
    assert chosen.is_gpu and chosen.group_size <= items
    assert all(tile.items <= items and tile.local_bytes(8) <= local_bytes for tile in (chosen.large, chosen.small))


def test_tune_keeps_the_fastest_tile(device, monkeypatch, tmp_path):
    from oarlock_opencl import tuning

    device.cache_folder, device.geometry = tmp_path, geometry.Geometry(False, 2, 1, 0)
    monkeypatch.setattr(tuning, "_WORKLOADS", {"cpu_rows": [(6, 5, 3)], "winograd": [(6, 5, 3)]})
    monkeypatch.setattr(geometry, "CPU_ROWS", [6, 4])
    monkeypatch.setattr(tuning, "_best_seconds", lambda run: device.geometry.cpu_rows + device.geometry.winograd)
    results = json.loads(CliRunner().invoke(main, ["tune", "--device", "opencl", "--json"]).stdout)["results"]
    assert [(row["value"], "chosen" in row) for row in results] == [(6, False), (4, True), (True, False), (False, True)]
    tuned = geometry.choose_geometry(False, 2, 1, 0, tmp_path)
    assert (tuned.cpu_rows, tuned.winograd) == (4, False)
    (tmp_path / "tiles-cpu.json").write_text('{"cpu_rows": "1; evil()"}')
    assert geometry.choose_geometry(False, 2, 1, 0, tmp_path).cpu_rows == 6
    assert CliRunner().invoke(main, ["tune", "--device", "cpu"]).exit_code == 2


def test_several_outputs_take_one_wait(calls):
    session = Session(build(lambda x: (ops.relu(x), x + x, x * x), x=(2,)), "opencl")
    assert np.array(session.run({"x": np.float32([-1, 3])})).tolist() == [[0, 3], [-2, 6], [1, 9]]
    assert calls.count("wait") == 1


def test_integers_wrap_within_a_chain_and_wild_floats_convert_alike_everywhere():
    def model(n, x):
        return ops.less_than(n + 1, n), ops.cast(x, in_dtype=5, out_dtype=oarlock.dtype_code("int32"))

    session = Session(build(model, n=((1,), "int32"), x=(4,)), "opencl", fallback=False)
    wrapped, converted = session.run({"n": np.int32([2**31 - 1]), "x": np.float32([np.nan, 3e9, -np.inf, -2.7])})
    assert wrapped.item() and converted.tolist() == [-(2**31)] * 3 + [-2]


def test_the_fault_of_an_interrupted_run_does_not_reach_the_next(device, monkeypatch):
    session = Session(build(lambda i: ops.gather(noise(4), i), i=((1,), "int64")), "opencl")

    def interrupt(sources):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(device, "read_all", interrupt)
        session.run({"i": np.array([9])})
    assert session.run({"i": np.array([1])})[0] == noise(4)[1]


def test_groups_shrink_for_a_kernel_that_allows_only_small_ones(device, monkeypatch):
    device.geometry = geometry.Geometry(True, 2, 256, 32768)
    made = Builder._kernel
    monkeypatch.setattr(Builder, "_kernel", lambda *args: made(*args)._replace(group_limit=40))
    (result,) = Session(build(ops.softmax, x=(2, 70)), "opencl").run({"x": noise(2, 70)})
    assert device.geometry.group_size == 32
    assert_allclose(result, np.exp(noise(2, 70)) / np.exp(noise(2, 70)).sum(1, keepdims=True), rtol=1e-5)
