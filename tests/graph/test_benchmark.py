"""The benchmark's inputs and arithmetic. Nothing here is timed."""

import os
import runpy
import subprocess
import sys

import pytest

from passlens.analysis.diff import diff_modules
from passlens.benchmarks import shapes
from passlens.ir.hlo import HloModule
from passlens.ir.inputs import open_path
from passlens.passes import Context, run_pass
from support import ROOT

inputs = runpy.run_path(str(ROOT / "benchmarks" / "inputs.py"))
processes = runpy.run_path(str(ROOT / "benchmarks" / "processes.py"))


def benchmark(*arguments):
    command = [sys.executable, ROOT / "benchmarks" / "run.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_tenfold_module_has_ten_times_the_ops_and_layers(tmp_path):
    inputs["write_module"](tmp_path / "one.hlo", 2)
    assert benchmark("--large", tmp_path / "one.hlo", "--write-tenfold", tmp_path / "ten.hlo").returncode == 0
    one, ten = (HloModule((tmp_path / name).read_text()) for name in ("one.hlo", "ten.hlo"))
    assert one.diagnostics == ten.diagnostics == ()
    assert ten.op_count == 10 * one.op_count + 1
    assert [int(op.literal) for op in ten.entry.parameters] == list(range(10 * len(one.entry.parameters)))
    assert "layer19" in ten.text and "layer20" not in ten.text


def test_the_generated_dump_changes_from_pass_to_pass(tmp_path):
    inputs["write_dump"](tmp_path)
    snapshots = open_path(tmp_path).program().snapshots
    assert len(snapshots) == len(list(tmp_path.iterdir()))
    assert snapshots[3].load().text != snapshots[4].load().text


def test_without_a_peer_it_says_so_and_measures_passlens(tmp_path):
    inputs["write_module"](tmp_path / "one.hlo", 1)
    finished = benchmark("--large", tmp_path / "one.hlo", "--only", "graph", "--runs", "1", "--peer-python", "true")
    assert "No peer" in finished.stdout and "  passlens " in finished.stdout and "against" not in finished.stdout


def test_the_edited_module_differs_by_one_op(tmp_path):
    inputs["write_module"](tmp_path / "one.hlo", 1)
    inputs["write_edited"](tmp_path / "one.hlo", tmp_path / "edited.hlo")
    diff = diff_modules(*(HloModule((tmp_path / name).read_text()) for name in ("one.hlo", "edited.hlo")))
    assert [change.kind for change in (*diff.removed, *diff.added)] == ["multiply", "add"] and diff.size == 2


def test_a_command_that_fails_is_not_a_figure():
    with pytest.raises(processes["Failed"], match="broken"):
        processes["measure_in_turn"]({"a": [sys.executable, "-c", "raise SystemExit('broken')"]}, 1, os.environ)


def test_the_renamed_module_differs_in_nothing_else(tmp_path):
    inputs["write_module"](tmp_path / "one.hlo", 1)
    inputs["write_renamed"](tmp_path / "one.hlo", tmp_path / "renamed.hlo")
    old, new = (HloModule((tmp_path / name).read_text()) for name in ("one.hlo", "renamed.hlo"))
    diff = diff_modules(old, new)
    assert diff.is_empty and len(diff.renamed) == old.op_count


def test_each_hard_case_is_sound_and_gives_its_pass_work(tmp_path):
    for _, name, path, *_ in shapes.hard_cases(tmp_path, scale=0.01).values():
        context = Context.of(open_path(path))
        options = {"buffers": {"xla_seconds": 0}, "task-partition": {"propagate": True, "confirm": False}}
        assert context.module.diagnostics == ()
        assert len(run_pass(name, context, options.get(name)).steps) > context.module.op_count / 2
