"""File permissions, the cache's place and owner, and a container's CPU quota."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import oarlock
import oarlock_training
from oarlock import _cores as cores
from support import DIGITS, build, noise, python


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("bits", [0o600, 0o640, 0o664])
def test_overwriting_keeps_permissions(tmp_path, bits):
    program = oarlock.load(DIGITS / "model")
    for _ in range(2):
        oarlock.save(program, tmp_path)
        oarlock_training.save_checkpoint(tmp_path / "checkpoint", oarlock.Session(program, "reference"))
        python("-m", "oarlock", "run", tmp_path, "-d", "reference", "-o", tmp_path / "out.npz", check=True)
        modes = [mode(path) for path in tmp_path.iterdir()]
        for path in tmp_path.iterdir():
            path.chmod(bits)
    assert modes == [bits] * 4


def test_a_new_file_of_a_private_model_is_private(tmp_path):
    oarlock.save(oarlock.load(DIGITS / "model"), tmp_path)
    (tmp_path / "model.pdmodel").unlink()
    (tmp_path / "model.pdiparams").chmod(0o600)
    oarlock.save(oarlock.load(DIGITS / "model"), tmp_path)
    assert mode(tmp_path / "model.pdmodel") == 0o600


def test_writers_to_one_folder_take_turns(tmp_path):
    programs = [build(lambda x, size=size: x @ noise(2, size), x=(1, 2)) for size in range(1, 9)]
    with ThreadPoolExecutor(8) as pool:
        for _ in range(5):
            list(pool.map(oarlock.save, programs, [tmp_path] * 8))
            assert oarlock.load(tmp_path).params
    assert sorted(os.listdir(tmp_path)) == ["model.pdiparams", "model.pdmodel"]


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path / "cache"))
    previous = os.umask(0)
    oarlock.write_cached(path := tmp_path / "cache" / "device" / "code", b"code")
    os.umask(previous)
    assert oarlock.read_cached(path) == b"code"
    return path


@pytest.mark.parametrize("bits", [0o757, 0o1777])
@pytest.mark.parametrize("level", range(3))
def test_what_others_can_write_is_not_read(entry, level, bits):
    [entry, *entry.parents][level].chmod(bits)
    assert oarlock.read_cached(entry) is None
    if level:
        with pytest.raises(oarlock.OarlockError, match="other users can write"):
            oarlock.write_cached(entry, b"more")


def test_what_another_user_owns_is_not_read(entry, monkeypatch):
    if os.geteuid() == 0:
        os.chown(entry, 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    assert oarlock.read_cached(entry) is None


def test_no_code_is_loaded_from_a_shared_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    cache = oarlock.lang.KernelCache("cpu")
    cache.write("a kernel", b"code")
    assert cache.read("a kernel") == b"code"
    tmp_path.chmod(0o777)
    assert cache.read("a kernel") is None


@pytest.mark.parametrize("xdg", ["", "relative"])
def test_with_no_home_the_cache_is_not_in_the_working_folder(monkeypatch, xdg):
    monkeypatch.delenv("OARLOCK_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert oarlock.cache_dir().is_absolute() and oarlock.cache_dir().name == f"oarlock-{os.geteuid()}"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/box", {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 1),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_cpu_quota_bounds_the_threads(tmp_path, monkeypatch, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16))
    assert oarlock.usable_cores() == expected

    device, asked = oarlock.open_device("reference"), []
    monkeypatch.setattr(device, "link", lambda launches, threads: asked.append(threads) or (lambda: None))
    oarlock.Session(build(oarlock.ops.relu, x=(1,)), "reference").run({"x": noise(1)})
    assert asked == [expected if expected < 16 else None]
