"""A model means what the release that wrote it meant, also after `save`, and no attribute is dropped unseen."""

import tarfile

import numpy as np
import pytest

import oarlock
import run_cases
from oarlock import AttrType, OarlockError, TypedAttr, ops, proto
from oarlock_paddle import attributes, declarations
from oarlock_paddle.writer import gradients
from oarlock_paddle.writer.equivalents import EQUIVALENTS
from support import ROOT, build, noise

ARCHIVES = sorted((ROOT / "tests" / "data" / "releases").glob("3*.tar.xz"))
FOR_PADDLE_3 = "the saved model is for Paddle 3"


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return sorted(folder.iterdir())


def check(program, case):
    fetch = list(program.outputs)
    if case.name == "ties":
        fetch += [grad for _, grad in oarlock.append_backward(program, fetch[0], ["x"])]
    found = oarlock.Session(program, "reference").run(run_cases.arrays(case / "inputs.npz"), fetch)
    for got, (name, want) in zip(found, run_cases.arrays(case / "expected.npz").items(), strict=True):
        run_cases.compare(f"{case.name} {name}", got, want, rtol=1e-5, atol=1e-6)


def load_with_gradient(path):
    program = oarlock.load(path)
    for variable in program.blocks[0].variables.values():  # an exported .pdmodel stops them all
        variable.stop_gradient = False
    return program


@pytest.mark.filterwarnings(f"ignore:{FOR_PADDLE_3}")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_releases_own_exports(tmp_path, archive):
    for case in unpack(archive, tmp_path):
        check(load_with_gradient(case), case)
        try:
            oarlock.save(oarlock.load(case), case)
        except OarlockError as error:
            assert "json" in archive.name and "Paddle 2.6.2 has no equivalent" in str(error)
        else:
            check(load_with_gradient(case), case)


def version_of(folder):
    return proto.ProgramDesc.FromString((folder / "model.pdmodel").read_bytes()).version.version


def test_a_pdmodel_keeps_its_release_only_if_paddle_2_cannot_run_it(tmp_path):
    unpack(ARCHIVES[0].with_name("3.1.1-pdmodel.tar.xz"), tmp_path)
    oarlock.save(oarlock.load(tmp_path / "slices"), tmp_path / "slices")
    assert version_of(tmp_path / "slices") == 2_006_002

    program = oarlock.load(tmp_path / "pooled")
    with oarlock.Builder(program) as builder:  # an op that is added follows Paddle 2.6.2, in any program
        builder.output(ops.round(builder.variable("x")))
    with pytest.warns(oarlock.OarlockWarning, match=f"{FOR_PADDLE_3}.*ceil_mode"):
        oarlock.save(program, tmp_path / "pooled")
    assert version_of(tmp_path / "pooled") == 3_001_001
    x = np.full(10, 0.5, "float32")
    pooled, _, rounded = oarlock.Session(oarlock.load(tmp_path / "pooled"), "reference").run({"x": x})
    assert pooled.shape == (1, 1, 5, 5) and (rounded == 1).all()


def test_saving_considers_every_op_that_releases_define_differently():
    versioned = {name for name, info in oarlock.op_info_map().items() if "op_version" in info.attrs}
    in_the_gradient_only = {name.removesuffix("_grad") for name in gradients._SHARE_TIES}
    assert {name for name in versioned if not name.endswith("_grad")} <= EQUIVALENTS.keys() | in_the_gradient_only


def test_a_training_program_that_the_first_release_saved_goes_on_training(tmp_path):
    """It is `sum(gather(w, [-1]) ** 2) + sum(thresholded_relu(w, 1.5, 7))`, with Paddle 3's switches, under SGD."""
    unpack(ARCHIVES[0].with_name("oarlock-0.1.tar.xz"), tmp_path)
    session = oarlock.Session(oarlock.load(tmp_path), "reference")
    assert session.run()[0] == 9 + 7 + 2 + 3
    assert session.params["w"].tolist() == [1, 1.75, 1.25]


@pytest.fixture
def written(tmp_path):
    """Load a program from a file of some release, in which its last op has more attributes."""

    def load(program, release, **attrs):
        oarlock.save(program, tmp_path)
        desc = proto.ProgramDesc.FromString((tmp_path / "model.pdmodel").read_bytes())
        desc.version.version = release
        op = [op for op in desc.blocks[0].ops if op.type != "fetch"][-1]
        for name, value in attrs.items():
            kind, field = {bool: ("BOOLEAN", "b"), int: ("INT", "i"), float: ("FLOAT", "f"), str: ("STRING", "s")}[
                type(value)
            ]
            op.attrs.add(name=name, type=AttrType[kind], **{field: value})
        (tmp_path / "model.pdmodel").write_bytes(desc.SerializeToString())
        return oarlock.load(tmp_path)

    return load


def convolution():
    return build(lambda x: ops.conv2d(x, noise(2, 2, 1, 1)), x=(1, 2, 3, 3))


@pytest.mark.parametrize(
    ("release", "attrs"),
    [
        (2_006_002, {"a_tools_note": "anything", "Scale_in": 3.0, "fuse_relu": True, "use_mkldnn": True}),
        (0, {"a_tools_note": 1, "fuse_relu": False, "fuse_activation": "", "use_cudnn": True}),
        (4_000_000, {"use_onednn": True, "is_test": True, "fuse_relu": False, "workspace_size_MB": 512}),
    ],
)
def test_hints_and_notes_are_ignored(written, release, attrs):
    sessions = [oarlock.Session(x, "reference") for x in (convolution(), written(convolution(), release, **attrs))]
    np.testing.assert_array_equal(*(session.run({"x": noise(1, 2, 3, 3)}) for session in sessions))


@pytest.mark.parametrize(
    ("program", "release", "attrs"),
    [
        (convolution(), 3_003_002, {"a_new_option": True}),
        (convolution(), 2_006_002, {"fuse_activation": "relu"}),  # it counts only if oneDNN is turned on
        (convolution(), 2_006_002, {"fuse_activation": "elu", "use_mkldnn": True}),
        (convolution(), 2_006_002, {"fuse_residual_connection": True, "use_mkldnn": True}),
        (convolution(), 1_005_000, {"fuse_relu": True}),
        (build(ops.relu6, x=(2,)), 2_000_000, {"threshold": 4.0}),
        (build(lambda x: ops.matmul(x, x), x=(2, 2)), 2_006_002, {"Scale_out": 2.0, "use_mkldnn": True}),
    ],
)
def test_an_attribute_that_may_matter_is_refused(written, program, release, attrs):
    with pytest.raises(OarlockError, match=rf"op 0 \(.*attribute '{next(iter(attrs))}'"):
        written(program, release, **attrs)


def test_an_attribute_counts_from_the_release_that_added_it(written):
    programs = (written(build(ops.round, x=(1,)), release, decimals=1) for release in (2_006_002, 3_000_000))
    found = [oarlock.Session(program, "reference").run({"x": np.float32([0.26])})[0] for program in programs]
    np.testing.assert_allclose(found, [[0], [0.3]])


@pytest.mark.filterwarnings("ignore:Paddle 2.6.2 lacks")
def test_another_packages_op_takes_only_hints(written):
    @oarlock.operator
    def doubled(op):
        op.input("X", "")
        op.output("Out", "")

    doubled.signature(lambda x: x + x)
    oarlock.register(doubled)
    assert written(build(ops.doubled, x=(1,)), 2_006_002, use_mkldnn=False).blocks[0].ops[0].attrs == {}
    with pytest.raises(OarlockError, match="no attribute 'is_test'"):
        written(build(ops.doubled, x=(1,)), 2_006_002, is_test=True)


def test_another_formats_reader_gets_the_strict_rule(tmp_path):
    program = build(ops.relu, x=(1,))
    program.blocks[0].ops[0].attrs["use_cudnn"] = TypedAttr(AttrType.BOOLEAN, True)

    class Plugin:
        OARLOCK_API = 1

        @oarlock.hookimpl
        def oarlock_model_readers(self):
            return [oarlock.ModelReader("mine", lambda path: program)]

    oarlock.register(Plugin())
    (tmp_path / "model.mine").write_text("?")
    with pytest.raises(OarlockError, match=r"op 0 \(relu\): it has no attribute 'use_cudnn'"):
        oarlock.load(tmp_path / "model.mine")


def test_every_attribute_that_paddle_declares_is_honoured_or_accounted_for():
    left = [
        (op_type, name)
        for op_type, info in oarlock.op_info_map().items()
        if (declared := declarations.declaration(op_type))
        for name in {*declared.attrs, *declared.extra_attrs, *declared.later_attrs} - info.attrs.keys()
        if not (attributes.may_matter(name) or any(attributes.is_harmless(op_type, name, x) for x in (1, 6)))
    ]
    assert not left
