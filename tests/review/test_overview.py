"""The overview: what the passes contribute, how it is gathered, and `summary`."""

import json
from dataclasses import dataclass, replace

import pytest

from passlens import api
from passlens.analysis.cost.collectives import COLLECTIVES
from passlens.cli.main import main
from passlens.ir import File
from passlens.passes import _memory, _profile, _timing
from passlens.passes._base import REGISTRY
from passlens.review.listing import listing_of
from passlens.review.overview import gather
from support import CORPUS, needs_corpus
from support.modules import TRITON_LOG
from support.programs import MODEL, MODEL_CODE, MODEL_TIMES, write_model
from support.traces import trace

MIB = 1 << 20


@pytest.fixture
def model(tmp_path):
    return api.load(write_model(tmp_path / "dump"))


def shares(overview, title, by):
    [found] = [each for each in overview.breakdowns if (each.title, each.by) == (title, by)]
    return {share.label: share.value for share in found.shares}


def figures(overview):
    return {figure.key: (figure.value, figure.provenance) for figure in overview.figures}


def printed(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        main(["summary", *map(str, words)])
    output = capsys.readouterr()
    return ended.value.code, output.out + output.err


def test_time_goes_to_the_users_lines_with_a_loops_rounds_counted(model):
    overview = api.summary(model)
    # The loop's 10 rounds take 30 µs each, and line 5's op lies in a library that it calls.
    assert shares(overview, "Time", "line") == pytest.approx({"model.py:3": 300, "model.py:5": 70, "model.py:6": 20})
    assert shares(overview, "Time", "scope") == pytest.approx({"blocks": 300, "head": 70, "step()": 20})
    assert figures(overview)["step_us"] == (pytest.approx(390), "measured")
    assert overview.headline.startswith("step on an H200 SXM: 390 µs a step (measured), ")


def test_without_a_trace_times_are_simulated_and_one_line_says_how_to_get_one():
    overview = api.summary(api.loads(MODEL))
    assert {each.provenance for each in overview.breakdowns} == {"simulated"}
    assert "a step if on " in overview.headline  # nothing names its card
    assert [missing.command for missing in overview.missing] == [
        "passlens capture -o dump --for-profile -- python train.py",
        "passlens capture -o dump -- python train.py",
        "passlens PATH --attach /home/a/model.py",
    ]


def test_a_sum_that_is_mostly_estimated_is_not_called_measured():
    overview = api.summary(replace(api.loads(MODEL), attachments=[trace([("sum", 0.5, "jit_step")])]))
    assert figures(overview)["step_us"][1] == "simulated"
    assert "is estimated" in overview.breakdowns[0].note


def test_the_peak_adds_up_and_names_arguments(model):
    overview = api.summary(model)
    by_line = shares(overview, "Memory at the peak", "line")
    assert sum(by_line.values()) == figures(overview)["peak_bytes"][0] == api.run("buffers", model).result["peak_bytes"]
    assert by_line["argument x"] == 4 * MIB


def test_a_conditional_counts_its_longest_branch_only():
    text = """HloModule m, is_scheduled=true
    slow { a = f32[8] parameter(0)
      ROOT long = f32[8] negate(a) }
    quick { b = f32[8] parameter(0)
      ROOT short = f32[8] abs(b) }
    ENTRY e { p = pred[] parameter(0)
      x = f32[8] parameter(1)
      ROOT c = f32[8] conditional(p, x, x), true_computation=slow, false_computation=quick }"""
    context = replace(api.loads(text), attachments=[trace([("long", 900), ("short", 5)])])
    times = shares(api.summary(context), "Time", "op")
    assert times["long"] == 900 and "short" not in times
    assert sum(times.values()) == pytest.approx(api.run("latency", context).detail.step_us)


@pytest.mark.parametrize("sample", ["sharded_collectives", "host_offload"])
def test_waits_for_transfers_are_part_of_the_step(sample):
    context = api.load(f"sample:{sample}")
    overview, detail = api.summary(context), api.run("latency", context).detail
    assert figures(overview)["step_us"][0] == pytest.approx(detail.step_us)
    under_way = sum(shares(overview, "Communication", "kind").values())
    blocking = sum(row.best_us for row in detail.rows if row.is_plotted and row.kind in COLLECTIVES)
    assert under_way == pytest.approx(blocking + sum(transfer.us * transfer.runs for transfer in detail.transfers))


def test_it_grows_pass_by_pass_and_the_findings_come_last():
    states = list(gather(api.load("sample:wasted_donation")))
    assert not states[0].figures and [state.is_whole for state in states].count(True) == 1
    assert states[-2].figures and not states[-2].findings
    assert "wasted-donation" in [finding.rule for finding in states[-1].findings]


def test_findings_and_figures_share_their_work(model, monkeypatch):
    calls = []
    for owner, name in ((_timing, "estimate_all"), (_memory, "Assigner"), (_profile, "ProfileSearch")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, _real=real, _name=name, **k: calls.append(_name) or _real(*a, **k))
    api.summary(model)
    assert sorted(calls) == ["Assigner", "ProfileSearch", "estimate_all"]


def test_shared_work_is_not_handed_to_another_module_or_profile(model):
    before = figures(api.summary(model))["step_us"][0]
    doubled = trace([(name, 2 * us, "jit_step") for name, us in MODEL_TIMES.items()])
    assert figures(api.summary(replace(model, attachments=[doubled])))["step_us"][0] == pytest.approx(2 * before)
    smaller = model.changed_to(model.module.reread(MODEL.replace("1024,1024", "1024,512")))
    assert shares(api.summary(smaller), "Memory at the peak", "line")["argument x"] == 2 * MIB


def test_only_questions_that_the_input_can_answer_are_asked(model):
    asked = [question.pass_name for question in api.summary(model).questions]
    assert asked[:2] == ["latency", "buffers"]
    assert not {"cudnn", "fusion-log", "timeline", "compare", "task-partition"} & set(asked)


def test_compile_time_is_only_what_the_dump_records(tmp_path):
    folder = write_model(tmp_path / "dump")
    assert "compile_us" not in figures(api.summary(api.load(folder)))
    runs = [("algsimp", 0, 100), ("fusion", 100, 700), ("algsimp", 700, 750)]
    record = 'pass_metadata {{ pass_name: "{}" start_timestamp_usec: {} end_timestamp_usec: {} }}\n'
    (folder / "module_0001.metadata.textproto").write_text("".join(record.format(*run) for run in runs))
    overview = api.summary(api.load(folder))
    assert [*shares(overview, "Compile time", "pass").items()] == [("fusion", 600), ("algsimp", 150)]
    assert figures(overview)["compile_us"] == (750, "recorded")


@pytest.mark.parametrize(("backend", "is_offered"), [("gpu", True), ("cpu", False)])
def test_pass_times_are_offered_only_where_xla_would_record_them(tmp_path, backend, is_offered):
    for name in ("0000.main.after_dce.before_next.txt", f"{backend}_after_optimizations.txt"):
        (tmp_path / f"module_0001.jit_step.{name}").write_text(MODEL)
    (tmp_path / "module_0001.jit_step.debug_options").write_text("")
    assert any("how long the compile took" in what for what, _ in api.summary(api.load(tmp_path)).missing) == is_offered


def test_a_kernel_has_its_target_and_its_ops():
    overview = api.summary(api.loads(TRITON_LOG))
    assert overview.headline.startswith("k for sm_90: ") and figures(overview)["num_warps"] == (4, "recorded")
    assert shares(overview, "Ops", "kind")["ttg.convert_layout"] == 1


def test_stablehlo_has_its_estimates_by_line_and_the_way_to_more():
    overview = api.summary(
        api.loads("""module @jit_f { func.func public @main(%x: tensor<4xf32>) -> tensor<4xf32> {
          %0 = stablehlo.negate %x : tensor<4xf32> loc("f.py":3:1)
          %1 = stablehlo.abs %0 : tensor<4xf32> loc("f.py":3:9)
          return %1 : tensor<4xf32> loc("f.py":4:1)
        } }""")
    )
    assert [*shares(overview, "Time", "line")] == ["f.py:3"]
    assert sum("This is StableHLO" in missing.what for missing in overview.missing) == 1


def test_each_line_has_its_margins_and_its_ops(model):
    margins, [file] = listing_of(model)
    assert [margin.title for margin in margins] == ["Time", "Memory at the peak"]
    assert file.text == MODEL_CODE.split("\n")
    assert (file.lines[3].ops[0], file.lines[3].values[0]) == ("mixed", 300)
    assert file.lines[5].ops == ["logits", "inner"]  # the kernel, and then what is fused into it


@pytest.fixture
def plugin(monkeypatch):
    def register(*parts):
        @dataclass(frozen=True)
        class Mine(api.Pass):
            question = "Mine?"

            def run(self, context):
                return api.Trace(context.module, context.module, [])

            def overview(self, context):
                for part in parts:
                    yield from part(context) if callable(part) else [part]

        Mine.name = "mine"
        monkeypatch.setitem(REGISTRY, "mine", Mine)

    return register


def test_a_plugin_adds_a_figure_a_panel_a_margin_and_a_question(plugin, model):
    def widths(context):
        return api.Costs(context, "Width", "count", {context.module.op("logits"): 7}, "simulated").breakdowns()

    plugin(api.Figure("width", 7, "7 wide", "simulated", "Width"), widths, api.Missing("No ruler.", "buy one"))
    overview = api.summary(model)
    assert overview.headline.endswith("7 wide (simulated)")
    assert [(each.title, each.pass_name) for each in overview.breakdowns][-1] == ("Width", "mine")
    assert ("Mine?", "mine") in overview.questions and ("No ruler.", "buy one") in overview.missing
    assert listing_of(model).files[0].lines[5].values[-1] == 7


def test_a_fallback_gives_way(plugin):
    plugin(api.Breakdown("Communication", "kind", "bytes", 5, [api.Share("mine", 5)], "simulated"))
    assert shares(api.summary(api.load("sample:sharded_collectives")), "Communication", "kind") == {"mine": 5}


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ("text", "must give Figure, Breakdown, Table or Missing, not str"),
        (api.Figure("k", float("nan"), "p", "simulated"), "must be a finite number"),
        (api.Figure("k", 1, "p", "guessed"), "provenance is 'guessed'"),
        (api.Breakdown("T", "line", "miles", 1, [], "simulated"), "unit of the breakdown 'T' is 'miles'"),
        (api.Breakdown("T", "line", "us", 1, [("a", 1)], "simulated"), "must hold Share, not tuple"),
        (api.Breakdown("T", "line", "us", 1, [api.Share("a", 1, "op")], "simulated"), "a tuple of op names"),
        (api.Table("T", (api.Column("n", "count"),), [(1,)]), "provenance of the table 'T' is None"),
    ],
)
def test_a_plugins_mistake_is_named_and_costs_nothing_else(plugin, model, part, cause):
    plugin(part)
    overview = api.summary(model)
    assert cause in dict(overview.skipped)["the figures of mine"]
    assert "step_us" in figures(overview)


def test_the_command_prints_each_line_with_its_code(tmp_path, capsys):
    folder = write_model(tmp_path / "dump")
    status, text = printed(capsys, folder, "--top", 1)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    start = lines.index("Time, by line: 390 µs (measured)")
    assert (status, lines[start + 1 : start + 3]) == (0, ["300 µs 77% model.py:3 x = mix(x)", "90 µs 23% the rest"])
    described = json.loads(printed(capsys, folder, "--json")[1])
    assert described["figures"]["step_us"] == {"value": 390, "provenance": "measured", "pass": "latency"}
    assert described["breakdowns"][0]["shares"][0]["source"] == {
        "file": "/home/a/model.py",
        "line": 3,
        "function": "step",
    }


def test_a_file_that_is_no_profile_is_an_error(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("hello")
    status, text = printed(capsys, write_model(tmp_path / "dump"), "--profile", tmp_path / "notes.txt")
    assert status == 2 and "notes.txt is not a profile" in text


def test_a_partial_module_gets_no_figure_that_needs_all_of_it():
    overview = api.summary(replace(api.loads(MODEL[: MODEL.index("  ROOT sum")]), attachments=[File.of("a.py", b"")]))
    assert not {"step_us", "peak_bytes"} & figures(overview).keys()
    assert overview.findings[0].rule == "invalid-module"


@needs_corpus
def test_a_real_model_is_charged_to_its_authors_lines_and_not_to_flax():
    overview = api.summary(api.load(CORPUS / "real/gpt.tar.xz"))
    assert figures(overview)["peak_bytes"] == (2_710_263_016, "recorded")
    assert figures(overview)["step_us"] == (pytest.approx(17_000, rel=0.02), "measured")
    assert shares(overview, "Memory at the peak", "line")["gpt.py:27"] == pytest.approx(1 << 30, rel=0.01)
    assert all(label.startswith(("gpt.py:", "(no")) for label in shares(overview, "Time", "line"))
    assert "GPT/CheckpointBlock_*/gate" in shares(overview, "Time", "scope")


def test_a_run_of_kernels_shows_what_is_wrong_with_any_of_them():
    context = api.load("sample:autotuned_matmul")
    assert "spills" not in [finding.rule for finding in api.check(context)]
    (spill,) = api.summary(context).findings
    assert (spill.rule, spill.module) == ("spills", "matmul (128x256x32, 4 warps, 2 stages)")
