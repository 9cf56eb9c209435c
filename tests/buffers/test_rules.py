"""Each rule of the manual's page on buffers, with proof that its case fails without it."""

import pytest

from passlens.analysis.buffers import heap, merging, reuse, sharing, simulate, simulated, values
from passlens.analysis.buffers.plan import MemoryPlan
from passlens.analysis.buffers.recorded import _explain
from passlens.ir.hlo import HloModule
from passlens.passes import run_pass
from passlens.passes.buffers import steps
from support import run_on_text
from support.rules import bites, documented_rules, proven_rules

KIB = 1024
TOTAL = 'ROOT out = f32[] custom-call({}), custom_call_target="total"'


def text_of(entry, others="", header=""):
    """`A` stands for an array of 1 KiB, and the input x is one."""
    text = f"HloModule m, is_scheduled=true{header}\n{others}\nENTRY main {{\nx = A parameter(0)\n{entry}\n}}"
    return text.replace("A", "f32[256]")


def plan_of(*parts, **named):
    return simulate(HloModule(text_of(*parts, **named)))


def fate(plan, name, *index):
    block = plan.by_position.get((name, index))
    return block and (block.rule, block.partner and block.partner.op)


@bites("parameter", merging.Merging.__post_init__, "value.end = self._end", "pass")
@bites("output", merging.Merging._settle_outputs, "self._buffer[value].live_out = True", "pass")
def test_a_parameter_is_held_to_the_end_and_an_output_has_its_own_allocation():
    plan = plan_of("a = f32[4] slice(x)\n ROOT y = f32[8] broadcast(a)")
    assert (plan.by_position["x", ()].end, fate(plan, "y"), plan.output_bytes) == (3, ("output", None), 32)


@bites("constant", merging.Buffer.is_constant, '== "constant"', '== ""')
def test_a_constant_is_no_temporary():
    plan = plan_of(f"c = A constant({{...}})\n {TOTAL.format('c')}")
    assert (fate(plan, "c"), plan.temp_bytes) == (("constant", None), 0)


@bites("alias", merging.Merging._settle_outputs, 'self._merge(parameter, value, "alias")', "pass")
def test_an_aliased_output_is_in_its_input():
    plan = plan_of("ROOT y = A negate(x)", header=", input_output_alias={ {}: (0, {}) }")
    assert (fate(plan, "y"), plan.peak_bytes) == (("alias", "x"), KIB)


@bites("alias", merging.Merging._alias_hazard, "read.end < written.start", "True")
def test_an_alias_over_a_live_input_needs_a_copy():
    plan = plan_of("ROOT y = A reverse(x)", header=", input_output_alias={ {}: (0, {}) }")
    assert [copy.rule for copy in plan.copies] == ["alias"]


@bites("in-place", values.Dataflow._in_place, "self.sharing.in_place(op)", "()")
def test_an_update_is_in_its_operand():
    plan = plan_of(f"a = A negate(x)\n u = f32[4] slice(x)\n b = A dynamic-update-slice(a, u)\n {TOTAL.format('b')}")
    assert fate(plan, "b") == ("in-place", "a")


@bites("loop", values.Dataflow._loop, 'Bond(inside, after, "loop"), ', "")
def test_a_loop_keeps_its_state_in_one_place():
    plan = plan_of(
        f"a = A copy(x)\n w = A while(a), condition=more, body=body\n {TOTAL.format('w')}",
        "more { c = A parameter(0)\n ROOT go = pred[] constant(true) }\n"
        "body { s = A parameter(0)\n ROOT next = A negate(s) }",
    )
    assert fate(plan, "next") == ("loop", "s")


@bites("branch", values.Dataflow._conditional, "if each is not value", "if False")
def test_branches_leave_their_result_in_one_place():
    plan = plan_of(
        "p = pred[] parameter(1)\n ROOT c = A conditional(p, x, x), true_computation=yes, false_computation=no",
        "yes { a = A parameter(0)\n ROOT b = A negate(a) }\n no { d = A parameter(0)\n ROOT e = A abs(d) }",
    )
    assert fate(plan, "e") == ("branch", "b")


@bites("take-over", simulated.Assigner._chains, "if dies and", "if False and")
def test_an_elementwise_result_takes_over_its_operand():
    assert fate(plan_of(f"a = A reverse(x)\n b = A negate(a)\n {TOTAL.format('b')}"), "b") == ("take-over", "a")


@bites("take-over", sharing._passes_through, "if not (keeps_places", "if False and not (keeps_places")
def test_a_fusion_that_moves_elements_takes_over_nothing():
    plan = plan_of(
        f"a = A negate(x)\n b = A fusion(a), kind=kLoop, calls=f\n {TOTAL.format('b')}",
        "f { p = A parameter(0)\n ROOT r = A reverse(p) }",
    )
    assert plan.temp_bytes == 2 * KIB


@pytest.mark.parametrize(("others", "temporaries"), [("v, p", 2), ("p, v", 1)])
def test_a_fused_sort_takes_over_only_the_operand_that_it_returns_first(others, temporaries):
    plan = plan_of(
        f"a = A negate(x)\n b = A fusion(a, x), kind=kCustom, calls=f\n {TOTAL.format('b')}",
        f"f {{ p = A parameter(0)\n v = A parameter(1)\n ROOT r = A sort({others}) }}",
    )
    assert plan.temp_bytes == temporaries * KIB


@bites("borrow", reuse.Lenders.borrow, "= self._in_space[space]", "= 0")
def test_a_temporary_borrows_an_output_that_is_not_written_yet():
    assert fate(plan_of("a = A reverse(x)\n b = f32[4] slice(a)\n ROOT y = A broadcast(b)"), "a") == ("borrow", "y")


@bites("best-fit", heap._place, "gaps.smallest(k, units[k]) if units[k] else (0, None)", "heap_size, None")
@bites("best-fit", heap._place, "Placement(k, bottom * alignment,", "Placement(k, bottom,")
def test_a_temporary_goes_to_an_aligned_gap():
    plan = plan_of(f"a = f32[250] slice(x)\n b = f32[75] slice(a)\n c = f32[150] pad(b)\n {TOTAL.format('c')}")
    assert [plan.by_position[name, ()].offset for name in "abc"] == [0, KIB, 0]


@bites("heap-size", heap.best_heap, "best.size - 1", "0")
def test_the_order_that_gives_the_smaller_heap_is_kept():
    assert heap.best_heap([heap.Request(3, [(1, 1)]), heap.Request(2, [(0, 5)])], 2).size == 5


@bites("table", simulated.Assigner._fill_heap, "size = offset + chain[0].size", "pass")
def test_a_tuple_has_a_table_after_the_heap():
    plan = plan_of(f"a = A negate(x)\n t = (A, A) tuple(a, x)\n {TOTAL.format('t')}")
    assert (fate(plan, "t"), plan.temp_bytes) == (("table", None), KIB + 16)


@bites("peak", MemoryPlan.peak_tick, "self.temporaries.index(max(self.temporaries))", "0")
def test_the_peak_is_where_most_temporaries_are_live():
    last = run_on_text("buffers", text_of(f"a = A negate(x)\n b = A abs(x)\n {TOTAL.format('a, b')}")).steps[-1]
    assert (last.rule, last.subjects) == ("peak", ("b",))
    assert last.message.startswith("The peak is 3 KiB")


ASSIGNMENT = """allocation 0: size 1024, parameter 0, shape |f32[256]| at ShapeIndex {}:
 value: <0 x @0> (size=1024,offset=0): f32[256]{0}
allocation 1: size 4, output shape is |f32[]|, maybe-live-out:
 value: <2 out @0> (size=4,offset=0): f32[]
allocation 2: size 1024, preallocated-temp:
 value: <1 a @0> (size=1024,offset=512): f32[256]{0}
"""


@bites("heap", _explain, '("heap", None)', '("borrow", owner)')
@bites("slice", MemoryPlan.misplaced, "if not 0 <=", "if False and not 0 <=")
def test_a_recorded_temporary_is_in_the_heap_unless_the_dump_is_damaged(small_dump):
    context = small_dump(module=text_of(f"a = A negate(x)\n {TOTAL.format('a')}"), assignment=ASSIGNMENT)
    rules = [step.rule for step in run_pass("buffers", context).steps if step.subjects == ("a",)]
    assert rules[:2] == ["heap", "slice"]


def test_every_documented_rule_has_a_case():
    assert set(steps.RULE_TITLES) == documented_rules("buffers.md") <= proven_rules(globals())
