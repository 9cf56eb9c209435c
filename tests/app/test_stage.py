"""What the workbench is told of a run, with no browser: names, search, runs of steps, evidence and headlines."""

import pytest

from passlens import api
from passlens.ir import Step, Trace
from passlens.ir.inputs import open_path
from passlens.ir.samples import all_samples
from passlens.passes import Context, run_pass
from passlens.review.fixes import fixes_for
from passlens.review.resolver import opening_options
from passlens.viz.stage import Stage, findings
from support.modules import UPDATE
from support.programs import MODEL

NAMED = r"""HloModule m
ENTRY main {
  params__embed__.1 = f32[8] parameter(0), metadata={op_name="params[\'embed\']"}
  x.1 = f32[8] parameter(1), metadata={op_name="x"}
  ROOT product = f32[8] multiply(params__embed__.1, x.1), metadata={op_name="jit(f)/transpose(jvp(mlp))/mul"}
}"""


def staged(text, *steps, **fields):
    context = api.loads(text)
    return Stage(context, Trace(context.module, context.module, steps, **fields))


def found(stage, query):
    return [op["name"] for op in stage.search(None, query)["results"]]


@pytest.mark.parametrize(
    ("text", "query", "names"),
    [
        (NAMED, "params['embed']", ["params__embed__.1"]),
        (NAMED, 'PARAMS["embed"]', ["params__embed__.1"]),
        (NAMED, "mlp/mul", ["product"]),
        (NAMED, "multiply", ["product"]),
        (MODEL, "model.py:6", ["sum"]),
        (MODEL, "model.py:60", []),
        (MODEL, "head.py:90", []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_search_finds_an_op_by_what_is_shown_of_it(text, query, names):
    assert found(staged(text), query) == names


def test_search_finds_names_inside_computations_the_entrys_first():
    bodies = [f"f{k} {{\n  {name} = f32[] parameter(0)\n}}\n" for k, name in enumerate(("Gate.1", "up.2", "a.gate.3"))]
    stage = staged("HloModule m\n" + "".join(bodies) + "ENTRY e {\n  ROOT gate.4 = f32[] constant(0)\n}\n")
    assert found(stage, "GATE.") == ["gate.4", "Gate.1", "a.gate.3"]
    assert found(stage, "PARAM") == ["Gate.1", "up.2", "a.gate.3"]


def test_a_step_speaks_of_an_argument_by_the_users_name_and_is_found_by_its_words():
    stage = staged(NAMED, Step("r", "info", ("params__embed__.1", "x.1"), "params__embed__.1 outlives x.1 and max.1."))
    assert stage.step_page(0)[0]["message"] == "params['embed'] outlives x and max.1."
    assert stage.search(None, "Outlives")["steps"] == [(0, "params['embed'] outlives x and max.1.")]


def test_a_filter_matches_numbers_as_shown_and_the_users_names():
    context = api.loads(NAMED)
    stage = Stage(context, run_pass("alias", context))
    inputs = stage.head()["tables"].index("Inputs")
    assert [stage.table_page(inputs, 0, holding=text)["total"] for text in ("32 B", "33", "['embed']")] == [2, 0, 1]


def test_only_runs_of_one_rule_and_one_verdict_fold_and_only_in_a_long_list():
    kinds = [("a", "passed")] * 6 + [("a", "refused")] * 2 + [("b", "refused")] * 5
    steps = [Step(rule, verdict, (), "") for rule, verdict in kinds]
    assert staged(NAMED, *steps).head()["likeRuns"] == [(0, 6), (8, 5)]
    assert staged(NAMED, *steps[:8]).head()["likeRuns"] == []


def test_evidence_is_the_step_of_the_findings_rule_then_a_refusal():
    steps = [
        Step("fine", "passed", ("x.1",), ""),
        Step("other", "refused", ("product",), ""),
        Step("wasted", "refused", ("product",), ""),
    ]
    stage = staged(NAMED, *steps)
    assert [stage.step_about(["x.1", "product"], rule) for rule in ("wasted", "unknown")] == [2, 1]
    assert [stage.step_about(names) for names in (["x.1"], ["gone"])] == [0, None]


def test_in_a_history_the_evidence_is_the_pass_that_made_the_op():
    context = api.load("sample:where_did_this_copy_come_from")
    stage = Stage(context, run_pass("timeline", context, {"kind": "copy"}))
    assert "copy-insertion" in stage.steps[stage.step_about(["copy.3"], "large-copy")].message


def test_the_rest_of_a_long_summary_becomes_the_first_note():
    head = staged(NAMED, summary="It takes 1.5 ms at x.1. That is slow.", notes=["A note."]).head()
    assert (head["summary"], head["notes"]) == ("It takes 1.5 ms at x.1.", ["That is slow.", "A note."])
    head = staged(NAMED, summary="All of it. And more.", headline="In short.").head()
    assert (head["summary"], head["notes"]) == ("In short.", ["All of it. And more."])


@pytest.mark.parametrize("sample", [each for each in all_samples() if each.pass_name], ids=lambda each: each.name)
def test_a_samples_result_is_one_short_sentence_and_its_tables_can_be_shown(sample):
    context = Context.of(open_path(sample.path))
    options = {**opening_options(sample.pass_name, context), **sample.options}
    stage = Stage(context, run_pass(sample.pass_name, context, options))
    head = stage.head()
    assert 0 < len(head["summary"]) <= 110 and ". " not in head["summary"]
    assert all(stage.table_page(index, 0)["columns"] for index in range(len(head["tables"])))


def test_a_fix_that_works_says_that_the_kernel_is_specialized():
    context = api.load("sample:not_specialized_8_warps")
    assert "ws_matmul is specialized" in fixes_for(context, run_pass("task-partition", context))[0].outcome


def test_a_list_that_is_cut_has_its_whole_count(monkeypatch):
    monkeypatch.setattr(findings, "_MOST_LISTED", 0)
    listed = findings.findings_of(api.loads(UPDATE))
    assert listed["findings"] == [] and listed["findingCount"] > 0
