import ast
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.build import build_wheel

import oarlock
import oarlock.testing
from oarlock_core import hooks
from oarlock_tools import scaffolds
from support import ROOT


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_awkward_names_give_clean_packages():
    names = {"op": ["q", "MyOp", "np", "oarlock", "json", "o" * 40], "device": ["my-chip", "3d", "class", "D" * 40]}
    for kind in names:
        for name in names[kind]:
            scaffolds.write_package(kind, name)
            assert f'"{name}"' in next(Path(name).glob(f"*/{'op' if kind == 'op' else 'plugin'}.py")).read_text()
    assert sorted(path.name for path in Path().iterdir()) == sorted([*names["op"], *names["device"]])
    for command in (["check"], ["format", "--check"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--no-cache", "."], check=True)


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("op", "my-op", "try my_op"),
        ("op", "3d", "starts with a digit"),
        ("op", "class", "keyword"),
        ("op", "annotations", "reserved"),
        ("op", "relu", "installed already, from oarlock"),
        ("op", "broadcast_to", "kernel spec"),
        ("op", "Tools", "oarlock_tools"),
        ("op", "o" * 41, "the limit is 40"),
        ("op", "../up", "not a path"),
        ("device", "reference", "installed already"),
        ("device", "host", "host's memory"),
        *(("device", name, "letters and digits") for name in ["", ".", "a:1", "a b", "é", "a_", 'a"', "a\n"]),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(kind, name, cause):
    with pytest.raises(oarlock.OarlockError, match=cause):
        scaffolds.write_package(kind, name)
    assert list(Path().iterdir()) == []


def test_an_existing_folder_is_left_alone():
    Path("mine").mkdir()
    with pytest.raises(oarlock.OarlockError, match="exists already"):
        scaffolds.write_package("op", "mine")
    assert list(Path().rglob("*")) == [Path("mine")]


def test_a_failed_write_leaves_nothing(monkeypatch):
    write = Path.write_text

    def fill_up(path, *args, **options):
        if path.name == "kernels.py":
            raise OSError(28, "No space left on device")
        write(path, *args, **options)

    monkeypatch.setattr(Path, "write_text", fill_up)
    with pytest.raises(oarlock.OarlockError, match="No space left"):
        scaffolds.write_package("device", "mine")
    assert list(Path().iterdir()) == []


def test_the_device_is_at_most_300_lines():
    scaffolds.write_package("device", "mine")
    assert 0 < sum(len(path.read_text().splitlines()) for path in Path().rglob("*.py")) <= 300


def test_the_wheel_has_the_templates(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        shipped = {name for name in wheel.namelist() if name.endswith(".in")}
    tools = ROOT / "plugins" / "tools"
    assert shipped == {path.relative_to(tools).as_posix() for path in tools.rglob("*.in")} != set()


def test_scaffolds_and_examples_use_public_names_only():
    scaffolds.write_package("op", "one")
    scaffolds.write_package("device", "two")
    public = {"oarlock": {*oarlock.__all__, "testing"}, "oarlock.testing": set(oarlock.testing.__all__)}
    folders = Path(), ROOT / "examples" / "op_package", ROOT / "examples" / "device_package"
    for path in (path for folder in folders for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) in public:
                assert node.attr in public[ast.unparse(node.value)], path
            if isinstance(node, ast.ImportFrom):
                assert not re.match(r"oarlock(_ops|_opencl)?\.", node.module), path


def test_the_reference_page_lists_every_hook_and_public_name():
    import oarlock_opencl

    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    public = {name for name in vars(hooks) if name.startswith("oarlock_")}
    public.update(oarlock.__all__, oarlock.testing.__all__, oarlock_opencl.__all__)
    public.update(oarlock.examples.__all__, oarlock.extend.__all__)
    assert set(re.findall(r"`(\w+)", first_cells)) == public
