"""A saved model names the packages of its foreign ops. Each package is really installed, in a folder of its own."""

import shutil

import pytest

import oarlock
from oarlock import proto
from support import DIGITS, install, python, write_plugin

PLUGIN = """
import oarlock
OARLOCK_API = 1

def times(name, factor):
    op = oarlock.operator(lambda op: (op.input("X", ""), op.output("Out", "").like("X")), name=name)
    op.kernel("reference", dtypes=oarlock.FLOATS)(lambda x: x * factor)
    op.gradient(lambda x, out, grad: grad * factor)
    return op

OPS = [times("twice", 2), times("thrice", 3)]

@oarlock.hookimpl
def oarlock_operators():
    return OPS
"""
SAVE = """
import sys, numpy as np, oarlock
from oarlock import Block, Op
with oarlock.Builder() as builder:
    w = builder.parameter("w", np.float32([5]))
    y = oarlock.ops.twice(w)
    oarlock.append_backward(builder.program, y)
    z = oarlock.ops.scale(y)
    yes = builder.parameter("yes", np.array([True]), stop_gradient=True)
    builder.output(z, builder.variable("w@GRAD"))
program = builder.program
program.blocks.append(Block(0, ops=[Op("thrice", {"X": [y.name]}, {"Out": [z.name]})]))
attrs = {"sub_block": 1, "is_scalar_condition": True}
program.blocks[0].ops.append(Op("conditional_block", {"Cond": ["yes"]}, {"Out": [z.name]}, attrs))
oarlock.save(program, sys.argv[1])
"""
RUN = """
import sys, oarlock
program = oarlock.load(sys.argv[1], any_provider=len(sys.argv) > 2)
print(*oarlock.Session(program, "reference").run({}))
"""


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    found = {}
    for key, about in {"same": ("acme-ops", "1.2"), "newer": ("Acme_Ops", "2.0"), "other": ("rival", "1.2")}.items():
        source, found[key] = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
        install(found[key], write_plugin(source, "times", PLUGIN, *about))
    return found


@pytest.fixture(scope="module")
def model(sites, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    done = python("-c", SAVE, folder, path=sites["same"])
    assert done.returncode == 0, done.stderr
    return folder


def test_it_loads_in_a_fresh_process_with_no_import(sites, model):
    done = python("-c", RUN, model, path=sites["same"])
    assert (done.stdout, done.stderr) == ("[30.] [2.]\n", "")


def test_without_the_package_the_error_names_each_op_with_it(model):
    with pytest.raises(oarlock.OarlockError) as caught:
        oarlock.load(model)
    for op_type in "twice", "twice_grad", "thrice":
        assert f"'{op_type}' (from the package 'acme-ops', version '1.2')" in str(caught.value)


def test_another_version_gets_a_warning(sites, model):
    done = python("-c", RUN, model, path=sites["newer"])
    assert done.stdout == "[30.] [2.]\n"
    assert done.stderr.count(": OarlockWarning: ") == 1 and "version '1.2') is now version '2.0'" in done.stderr


def test_another_package_is_used_only_on_request(sites, model):
    done = python("-m", "oarlock", "run", model, path=sites["other"])
    assert done.returncode == 2 and "'acme-ops'" in done.stderr and "installed one is from 'rival'" in done.stderr
    assert python("-c", RUN, model, "any", path=sites["other"]).stdout == "[30.] [2.]\n"


def test_registered_ops_stand_in_with_a_warning(model):
    exec(PLUGIN, names := {})
    for op in names["OPS"]:
        oarlock.register(op)
    with pytest.warns(oarlock.OarlockWarning, match="is now a registered op"):
        assert oarlock.load(model).providers["twice"] == ("acme-ops", "1.2")


def test_built_in_ops_are_not_recorded(tmp_path):
    oarlock.save(oarlock.load(DIGITS / "model"), tmp_path)
    assert oarlock.load(tmp_path).providers == {}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("\x1b[2Jx\n1\r\ntwice", r"'\\x1b\[2Jx', version '1\\r'"),
        ("no fields", "damaged: bad record"),
        ("x" * 5000 + "\n1\ntwice", "damaged: bad record"),
    ],
    ids=["control codes", "cut", "long"],
)
def test_a_record_is_untrusted(model, tmp_path, record, message):
    file = shutil.copytree(model, tmp_path / "copy") / "model.pdmodel"
    desc = proto.ProgramDesc.FromString(file.read_bytes())
    (pair,) = [pair for pair in desc.op_version_map.pair if pair.op_name.endswith("\ntwice")]
    pair.op_name = f"oarlock.provider\n{record}"
    file.write_bytes(desc.SerializeToString())
    with pytest.raises(oarlock.OarlockError, match=message) as caught:
        oarlock.load(file)
    assert str(caught.value).isprintable() and len(str(caught.value)) < 1000
