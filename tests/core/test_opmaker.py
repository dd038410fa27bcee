import numpy as np
import pytest

import compile_proto
import oarlock
from oarlock import AttrType, OarlockError, OpRole, TypedAttr, proto


@oarlock.operator
def sample(op):
    """A sample."""
    op.input("X", "x").duplicable()
    op.input("Bias", "b").dispensable().extra()
    op.input("Range", "r").quant()
    op.output("Out", "o")
    op.output("Cache", "c").intermediate()
    op.attr("count", int, "c").greater_than(0)
    op.attr("mode", str, "m").default("a").one_of("a", "b")
    op.attr("sizes", list[int], "s").default([1]).at_least(1).support_tensor()
    op.attr("even", AttrType.LONG, "e").default(0).satisfies(lambda n: n % 2 == 0, "even").extra()
    op.attr("rate", float, "r").default(1).at_most(1).quant()
    op.attr("flag", bool, "f").default(False)


def test_proto_is_a_real_message():
    message = proto.OpProto.FromString(sample.info.proto.SerializeToString())
    assert (message.type, message.comment) == ("sample", "A sample.")
    flags = ("duplicable", "dispensable", "intermediate", "extra", "quant")
    found = {var.name: [flag for flag in flags if getattr(var, flag)] for var in (*message.inputs, *message.outputs)}
    assert found == {
        "X": ["duplicable"],
        "Bias": ["dispensable", "extra"],
        "Range": ["quant"],
        "Out": [],
        "Cache": ["intermediate"],
    }
    assert [(a.type, a.extra, a.quant, a.support_tensor) for a in message.attrs[2:5]] == [
        (3, False, False, True),
        (9, True, False, False),
        (1, False, True, False),
    ]


def test_common_attributes_follow_the_explicit_ones():
    common = sample.info.proto.attrs[len(sample.info.explicit_attrs) :]
    assert [(attr.name, attr.type, sample.info.defaults[attr.name]) for attr in common] == [
        ("op_role", 0, 4096),
        ("op_role_var", 5, ()),
        ("op_namescope", 2, ""),
        ("op_callstack", 5, ()),
        ("op_device", 2, ""),
        ("with_quant_attr", 6, False),
    ]
    assert all(attr.extra for attr in common)
    assert sorted(OpRole) == [0, 1, 2, 4, 8, 16, 18, 256, 257, 4096]


def test_checker_fills_defaults_and_converts():
    given = {"count": np.int64(2), "flag": TypedAttr(AttrType.INT, 1), "rate": TypedAttr(AttrType.LONG, 0)}
    checked = sample.info.check_attrs(given)
    found = [checked[name] for name in ("count", "flag", "rate", "mode", "sizes")]
    assert repr(found) == "[2, True, 0.0, 'a', (1,)]"
    with pytest.raises(OarlockError, match="no attribute 'other'"):
        sample.info.check_attrs(given | {"other": 1})


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({"count": 0}, "'count' must be greater than 0, found 0"),
        ({"count": 1.5}, "'count' must be of type INT, found float 1.5"),
        ({"count": True}, "must be of type INT, found bool"),
        ({"count": 2**31}, "must be of type INT"),
        ({"count": TypedAttr(AttrType.VAR, "v")}, "must be of type INT, found VAR"),
        ({"mode": "c"}, "one of 'a', 'b', found 'c'"),
        ({"sizes": [1, 0]}, "at least 1 in each element"),
        ({"sizes": TypedAttr(AttrType.STRING, "12")}, "must be of type INTS, found STRING '12'"),
        ({"even": 3}, "must be even"),
        ({"even": float("nan")}, "must be of type LONG"),
        ({"rate": 2}, "at most 1"),
        ({"op_role": 3}, "'op_role' must be one of"),
    ],
)
def test_checker_refuses(attrs, message):
    with pytest.raises(OarlockError, match=message):
        sample.info.check_attrs({"count": 1, **attrs})


def test_an_attribute_without_a_default_is_required():
    with pytest.raises(OarlockError, match="'count' is missing"):
        sample.info.check_attrs({})


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda op: (op.input("X", ""), op.attr("X", int, "")), "'X' repeats"),
        (lambda op: op.attr("op_role", int, ""), "'op_role' repeats"),
        (lambda op: op.attr("a", int, "").default(1).default(2), "has a default already"),
        (lambda op: op.attr("a", int, "").default(0).greater_than(0), "greater than 0"),
        (lambda op: op.attr("a", dict, ""), "is not a type"),
        (lambda op: (op.input("Input", ""), op.output("Out", "").like("Imput")), "did you mean 'Input'"),
    ],
)
def test_a_bad_declaration_fails_when_the_op_is_defined(declare, message):
    with pytest.raises(OarlockError, match=f"op 'bad': .*{message}"):
        oarlock.operator(declare, name="bad")


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        (lambda x, *, count, mode, sizes: x, "ignores 'flag'"),
        (lambda x, *, cuont, **rest: x, "did you mean 'count'"),
        (lambda x, count: x, "must take 1 positional"),
    ],
)
def test_a_signature_must_match_the_declaration(signature, message):
    with pytest.raises(OarlockError, match=message):
        sample.signature(signature)


def test_op_info_map_has_every_plugins_ops():
    infos = oarlock.op_info_map()
    assert infos["toy_gate"].defaults["beta"] == 1
    assert [var.name for var in infos["conv2d"].proto.inputs] == ["Input", "Filter"]
    assert all(info.proto.IsInitialized() and info.comment for info in infos.values())


def test_the_descriptor_is_that_of_the_proto_file(tmp_path):
    compile_proto.compile_to(compile_proto.FRAMEWORK, tmp_path / "fresh")
    assert (tmp_path / "fresh").read_bytes() == compile_proto.FRAMEWORK.with_suffix(".desc").read_bytes()


def test_an_extra_attribute_that_only_the_gradient_takes_is_refused_at_once():
    @oarlock.operator
    def lopsided(op):
        """Passes X on."""
        op.input("X", "")
        op.output("Out", "").like("X")
        op.attr("boost", float, "").default(1.0).extra()

    lopsided.kernel("reference")(lambda x: x)
    with pytest.raises(oarlock.OarlockError, match="ignores 'boost': take each, as its other functions do"):
        lopsided.gradient(lambda x, out, grad, *, boost: grad * boost)
