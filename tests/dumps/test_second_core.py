"""A fork shares long work, and no answer depends on it."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from passlens.analysis.blame import blame
from passlens.analysis.diff import step_results
from passlens.ir import second_core
from passlens.ir.inputs import open_path
from passlens.ir.second_core import allowing_forks, on_two_cores
from passlens.passes import Context
from passlens.viz.report import contents, report_html, runs_of

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning"),
]
HERE = os.getpid()


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(second_core, "_SECONDS_ALONE", -1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})


@pytest.fixture
def fork_first(monkeypatch):
    """The fork does every job but the first, however busy the machine is."""
    result = second_core._Fork.result

    def after_the_fork(fork, position):
        if fork._pid:
            os.waitid(os.P_PID, fork._pid, os.WEXITED | os.WNOWAIT)
        return result(fork, position)

    monkeypatch.setattr(second_core._Fork, "result", after_the_fork)


def who(job):
    return job, os.getpid() == HERE


def test_results_come_in_order_from_both(fork_first):
    with allowing_forks():
        assert list(on_two_cores(who, "abc")) == [("a", True), ("b", False), ("c", False)]


def test_the_jobs_that_a_busy_fork_has_yet_to_reach_are_done_here():
    begun, released = os.pipe(), os.pipe()

    def work(job):
        if job == "c":
            os.write(begun[1], b".")
            os.read(released[0], 1)
        elif job == "a":
            os.read(begun[0], 1)
        elif job == "d":
            os.write(released[1], b".")
        return who(job)

    with allowing_forks():
        assert [job for job, is_here in on_two_cores(work, "abcde") if not is_here] == ["c"]
    for end in (*begun, *released):
        os.close(end)


def test_nothing_forks_unasked_or_on_another_thread(fork_first):
    alone = [("a", True), ("b", True)]
    assert list(on_two_cores(who, "ab")) == alone
    with allowing_forks(), ThreadPoolExecutor() as threads:
        assert threads.submit(list, on_two_cores(who, "ab")).result() == alone


def test_an_error_in_the_fork_is_raised_here_in_its_turn(fork_first):
    with allowing_forks():
        results = on_two_cores(lambda job: 6 // job, [1, 2, 0, 3])
        assert [next(results), next(results)] == [6, 3]
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_stopping_early_ends_the_fork():
    reading, writing = os.pipe()
    with allowing_forks():
        results = on_two_cores(time.sleep, [0, 600])
        next(results)
        results.close()
    os.close(writing)
    assert os.read(reading, 1) == b""  # which would wait, were the fork still holding its end
    os.close(reading)


@pytest.fixture
def dump(tmp_path):
    passes = [f"{k:04}.pipeline.after_pass-{k}.before_pass-{k + 1}" for k in range(3)]
    for size, stage in enumerate(("before_optimizations", *passes, "cpu_after_optimizations"), 1):
        ops = "".join(f"  v{k + 1} = f32[4] negate(v{k})\n" for k in range(size))
        text = f"HloModule m\n\nENTRY main {{\n  v0 = f32[4] parameter(0)\n{ops}}}\n"
        (tmp_path / f"module_0000.m.{stage}.txt").write_text(text)
    return tmp_path


def test_a_timeline_is_the_same(dump, fork_first):
    def timeline():
        return [(vars(result.diff), result.op_counts) for _, result in step_results(open_path(dump).program())]

    alone = timeline()
    with allowing_forks():
        assert timeline() == alone and len(alone) == 5


def test_a_blame_is_the_same(dump, fork_first):
    alone = blame(open_path(dump).program(), 4, "v2")
    with allowing_forks():
        assert blame(open_path(dump).program(), 4, "v2") == alone and alone.created_by == "pass-0"


@pytest.mark.parametrize("most_markup", [1, contents.MOST_SNAPSHOT_MARKUP])
def test_a_report_is_the_same_also_where_its_room_runs_out(dump, fork_first, monkeypatch, most_markup):
    monkeypatch.setattr(contents, "MOST_SNAPSHOT_MARKUP", most_markup)

    def report():
        return report_html(runs_of(Context.of(open_path(dump)), ["timeline"]))

    alone = report()
    with allowing_forks():
        assert report() == alone
