import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oarlock
from native_libraries import compile_library
from oarlock import OarlockError
from oarlock_core import registry
from oarlock_native import load_op_library
from support import ROOT, build, install, python


def library(more=""):
    return f"""#include <oarlock_op.h>
    static void one(PD_Call *call) {{ *(double *)pd_tensor(call, "Out")->data = 1; }}
    static PD_OpInfo *add(PD_Call *library, const char *type) {{
      PD_OpInfo *op = pd_op(library, type, "");
      pd_input(op, "X", 0, ""), pd_output(op, "Out", 0, ""), op->kernels[PD_FLOAT64] = one;
      return op;
    }}
    PD_LIBRARY(library) {{ add(library, "good"); {more}; }}"""


REFUSED = {
    "version 99": "int PD_OarlockAbiVersion(void) { return 99; }",
    "symbol PD_OarlockAbiVersion.*Paddle": "void PD_GetOpInfoMap(void) {}",
    "symbol PD_GetGradOpDescStrs": "int PD_OarlockAbiVersion(void) { return 1; }"
    "void PD_GetOpInfoMap(void) {} void PD_InitDevicesPool(void) {}",
    "'good' twice": library('add(library, "good")'),
    "'relu' is claimed by": library('add(library, "relu")'),
    "not a serialized OpProto": library('add(library, "bad")->proto.size -= 2'),
    "null pointer": library('add(library, "bad")->proto.data = NULL'),
    "count of ops": library("library->op_count = -1"),
    "too many ops": library('for (int i = 0; i < 1100; i++) add(library, "bad")'),
    "'bad': it has no kernel": library('add(library, "bad")->kernels[PD_FLOAT64] = NULL'),
    "'a' must be of type INT": library('pd_attr(add(library, "bad"), "a", PD_ATTR_INT, "0.5", "")'),
    "'a' is not JSON": library('pd_attr(add(library, "bad"), "a", PD_ATTR_FLOAT, "1.f", "")'),
    "'X' repeats": library('pd_input(add(library, "bad"), "X", 0, "")'),
    "example has 'Z'": library(r'add(library, "bad")->example = "{\"Z\": [2]}"'),
    "no licence": library('pd_fail(library, "no licence")'),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refused_library_adds_nothing(message, tmp_path):
    before = oarlock.op_info_map().keys()
    with pytest.raises(OarlockError, match=f"bad.so.*{message}"):
        load_op_library(compile_library(REFUSED[message], tmp_path / "bad.so"))
    assert oarlock.op_info_map().keys() == before
    assert oarlock.ops.relu(np.float32(-1)) == 0


def test_files_that_are_no_library(tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    for name, message in ("text.so", "not a shared library"), ("absent.so", "no such file"), ("", "no such file"):
        with pytest.raises(OarlockError, match=f"{name}.*{message}"):
            load_op_library(tmp_path / name)


def test_loading_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OarlockError, match="relu"):
        load_op_library(compile_library(library('add(library, "relu")'), "ops.so"))
    assert load_op_library(compile_library(library(), "ops.so")) == ["good"]
    Path("link.so").symlink_to("ops.so")
    assert load_op_library(tmp_path / "ops.so") == load_op_library("link.so") == ["good"]
    with pytest.raises(OarlockError, match="'good' is claimed by"):
        load_op_library(shutil.copy("ops.so", "copy.so"))
    with pytest.raises(OarlockError, match="has changed"):
        load_op_library(compile_library(library('add(library, "more")'), "ops.so"))
    assert oarlock.ops.good(np.float64(0)) == 1


def test_the_plugin_loads_no_cffi():
    done = python("-c", "import sys, oarlock, oarlock_native; oarlock.op_info_map(); print('cffi' in sys.modules)")
    assert done.stdout == "False\n", done.stderr


def test_the_manual(tmp_path):
    text = (ROOT / "plugins/native/README.md").read_text(encoding="utf-8")
    (tmp_path / "growth.c").write_text("\n".join(re.findall(r"```c\n(.*?)```", text, re.DOTALL)))
    (script,) = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == re.findall(r"# (.*)", script), done.stderr


def test_the_example_package(tmp_path):
    site, project = tmp_path / "site", shutil.copytree(ROOT / "examples/c_package", tmp_path / "project")
    install(site, project)
    done = python("-m", "pytest", "-q", project / "tests", path=site, cwd=tmp_path)
    assert done.returncode == 0, done.stdout

    path = site / "oarlock_c_example/libops.so"
    load_op_library(path)
    with pytest.warns(oarlock.OarlockWarning, match="unit_rows"):
        oarlock.save(build(lambda x: oarlock.ops.unit_rows(x)[1], x=(-1, 2)), tmp_path / "model")
    script = f"""if True:
        import numpy as np, oarlock
        print(oarlock.Session(oarlock.load("model"), "reference").run({{"x": np.float32([[3, 4]])}})[0])
        import oarlock_native
        oarlock_native.load_op_library({str(path)!r})
        print(oarlock.provider("unit_rows"))"""
    done = python("-c", script, path=site, cwd=tmp_path)
    assert done.stdout.split() == ["[5.]", "oarlock-c-example"], done.stderr


@pytest.mark.parametrize(("kind", "name"), [("op", "relu"), ("kernel spec", "scan")])
def test_an_installed_library_with_a_taken_name_adds_nothing(kind, name, tmp_path, monkeypatch):
    path, module = compile_library(library(f'add(library, "{name}")'), tmp_path / "ops.so"), f"takes_{name}"
    (tmp_path / f"{module}.py").write_text(f"import oarlock_native\nplugin = oarlock_native.OpLibrary({str(path)!r})")
    (about := tmp_path / "taker-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: taker\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[oarlock]\ntaker = {module}:plugin\n")
    before = oarlock.op_info_map().keys(), oarlock.kernel_spec_map().keys()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_registry", None)
    assert (oarlock.op_info_map().keys(), oarlock.kernel_spec_map().keys()) == before
    assert oarlock.ops.cumsum(oarlock.ops.relu(np.float32([-1, 2, 3])), axis=0).tolist() == [0, 2, 5]
    (problem,) = [text for plugin in registry.registry().plugins for text in plugin.problems]
    assert problem.startswith(f"not loaded: the {kind} {name!r} is claimed by") and "taker" in problem
