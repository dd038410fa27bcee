"""The kernel cache's limit, and filling it ahead of time."""

import os
import re

import pytest

import oarlock
from oarlock import lang
from support import DIGITS, python


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path))
    return tmp_path


def test_the_entries_used_longest_ago_go_first(folder, monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_MB", "1")
    caches, seen = [lang.KernelCache(name) for name in ("one", "two")], set()
    for n in range(6):
        caches[n % 2].write(str(n), bytes(300_000))
        (path,) = set(folder.rglob("*.bin")) - seen
        seen.add(path)
        os.utime(path, (1000 + n if n else 2000, 1000 + n))
    caches[0].trim()
    assert [n for n in range(6) if caches[n % 2].read(str(n))] == [0, 4, 5]


def test_a_limit_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("OARLOCK_CACHE_MB", "1G")
    with pytest.raises(oarlock.OarlockError, match="OARLOCK_CACHE_MB"):
        lang.KernelCache("any")


def test_a_package_that_does_not_exist_is_named():
    with pytest.raises(oarlock.OarlockError, match="'no_such_package'"):
        lang.routines_of("no_such_package")


def test_a_routines_version_follows_its_packages_source(tmp_path):
    code, versions = "from oarlock import lang; print(lang.routines_of('mine')(print).version)", set()
    for text in "A = 1", "A = 2", "A = 1":
        (tmp_path / "mine.py").write_text(text)
        versions.add(python("-c", code, path=tmp_path, check=True).stdout)
    assert len(versions) == 2


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_after_warm_no_run_compiles_even_on_a_lesser_processor(folder, monkeypatch, device):
    said = python("-m", "oarlock", "warm", DIGITS / "model", "-d", device, check=True).stdout
    assert re.search(rf"[1-9]\d* kernels for {device}", said) and str(folder) in said
    entries = set(folder.rglob("*.bin"))
    for lanes in "", "4":
        monkeypatch.setenv("OARLOCK_CPU_LANES", lanes)
        python("-m", "oarlock", "run", DIGITS / "model", "-d", device, check=True)
    assert set(folder.rglob("*.bin")) == entries
