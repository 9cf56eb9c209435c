"""Computations that differ only in names and metadata are parsed once, and no others are taken for them."""

import os
import sys
from collections import Counter

import pytest

from passlens.ir.hlo import HloModule, twins
from passlens.ir.second_core import allowing_forks

ADDER = """%sum.N (x.N: f32[], y.N: f32[]) -> f32[] {
  %x.N = f32[] parameter(0)
  %y.N = f32[] parameter(1)
  ROOT %total.N = f32[] add(%x.N, %y.N)
}
"""
LAYER = """%layer.N (a.N: f32[4], b.N: f32[4]) -> f32[] {
  %a.N = f32[4]{0} parameter(0)
  %b.N = f32[4]{0} parameter(1)
  %zero.N = f32[] constant(0)
  %less.N = f32[4]{0} subtract(%a.N, %b.N), metadata={op_name="layerN/sub" stack_frame_id=N}
  ROOT %all.N = f32[] reduce(%less.N, %zero.N), dimensions={0}, to_apply=%sum.N
}
"""


def module_of(*texts):
    parts = [text.replace("N", str(number)) for number, text in enumerate(texts)]
    entry = "ENTRY %main () -> f32[] {\n  ROOT %one = f32[] constant(1)\n}\n"
    return HloModule("HloModule m\n\n" + "\n".join([*parts, entry]))


def are_twins(module):
    return module.twin(module.region("layer.0")) is module.twin(module.region("layer.1"))


WHOLE = f"{ADDER}\n{LAYER}"


def test_names_and_metadata_make_no_difference():
    module = module_of(WHOLE, WHOLE)
    assert are_twins(module)
    assert module.op_counts == Counter(op.kind for op in module.walk())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("subtract(%a.N, %b.N)", "subtract(%b.N, %a.N)"),
        ("subtract(", "multiply("),
        ("constant(0)", "constant(1)"),
        ("%less.N = f32[4]{0}", "%less.N = f32[5]{0}"),
        ("dimensions={0}", "dimensions={}"),
        ("f32[] add(", "f32[] maximum("),
    ],
)
def test_anything_else_does_also_in_what_they_call(old, new):
    assert not are_twins(module_of(WHOLE, WHOLE.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("subtract(%a.N, %b.N)", "subtract(%a.N, %gone)", "less.1 uses gone, which layer.1 does not define"),
        ("to_apply=%sum.N", "to_apply=%gone", "all.1 calls gone, which is not in the module"),
        ("to_apply=%sum.N", "to_apply=%layer.N", "layer.1 calls itself: layer.1 -> layer.1"),
    ],
)
def test_a_fault_is_found_behind_a_sound_layer(old, new, message):
    assert [each.message for each in module_of(WHOLE, WHOLE.replace(old, new)).diagnostics] == [message]


def test_a_fault_that_twins_share_is_reported_for_each():
    broken = WHOLE.replace("to_apply=%sum.N", "to_apply=%gone")
    assert [each.message.split()[0] for each in module_of(broken, broken).diagnostics] == ["all.0", "all.1"]


def test_an_operand_without_its_percent_sign_is_not_taken_for_text():
    bare = WHOLE.replace("subtract(%a.N,", "subtract(a.0,")
    assert [each.message for each in module_of(bare, bare).diagnostics] == [
        "less.1 uses a.0, which layer.1 does not define"
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_second_core_finds_the_same_twins(monkeypatch):
    monkeypatch.setattr(twins, "_BATCH", 20)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    module = module_of(*[WHOLE, WHOLE.replace("subtract(", "multiply("), WHOLE.replace(" add(", " minimum(")] * 400)
    with allowing_forks():
        assert module.op_counts == Counter(op.kind for op in module.walk())
    assert len({module.twin(region) for region in module.regions}) == 2 + 3 + 1


@pytest.mark.parametrize("origin", ["jvp(jit(f))/a = b", "...qd,...kd->...qk/dot_general"])
def test_an_odd_origin_leaves_a_computation_to_the_fast_reader(origin):
    odd = WHOLE.replace("layerN/sub", origin)
    assert are_twins(module_of(odd, odd))
