"""Background work stands aside for a visitor's request, but not for ever."""

from passlens.ir.hlo import HloModule
from passlens.passes import Context
from passlens.ui import foreground
from passlens.ui.foreground import FOREGROUND
from passlens.ui.jobs import BackgroundJob

PATIENCE = 30


def started_job():
    def work(context):
        context.quietly().report("Working")
        return "done"

    return BackgroundJob(Context(HloModule("HloModule m\nENTRY e {\n  ROOT one = f32[] constant(1)\n}\n")), work)


def test_a_job_waits_until_the_request_is_answered(monkeypatch):
    monkeypatch.setattr(foreground, "_LONGEST_SECONDS", 10 * PATIENCE)
    with FOREGROUND.request():
        job = started_job()
        assert not job.finished.wait(0.3)
    assert job.finished.wait(PATIENCE) and job.value == "done"


def test_a_request_that_waits_for_the_job_gets_it(monkeypatch):
    monkeypatch.setattr(foreground, "_LONGEST_SECONDS", 0.05)
    with FOREGROUND.request():
        assert started_job().finished.wait(PATIENCE)
