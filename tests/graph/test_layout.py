"""The layout process: when it is slow, dead or shared."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

from passlens.device.worker import Worker
from passlens.viz.graph import draw, layout, warm_up


def overlap(a, b):
    return a.x < b.x + b.width and b.x < a.x + a.width and a.y < b.y + b.height and b.y < a.y + a.height


def test_a_layout_that_runs_out_of_time_falls_back_to_rows(layered, monkeypatch):
    module = layered(4)
    usual = draw(module)
    with monkeypatch.context() as patch:
        patch.setattr(layout, "TIME_LIMIT", 0)
        layout._placed.cache_clear()
        plain = draw(module)
    assert "plain rows" in plain.caption and "time limit" in plain.caption
    assert plain.edges == usual.edges
    for drawing in (plain, usual):
        assert not any(overlap(a.box, b.box) for a, b in combinations(drawing.nodes.values(), 2))
    assert draw(module) == usual


def test_a_child_that_dies_under_a_call_is_replaced(layered, monkeypatch):
    module = layered(2)
    warm_up()
    usual = draw(module)
    start = Worker.start

    def start_and_die(worker):
        start(worker)
        worker._process.kill()
        monkeypatch.undo()

    monkeypatch.setattr(Worker, "start", start_and_die)
    assert draw(module) == usual


def test_ten_visitors_each_get_their_own_picture(layered):
    modules = [layered(count) for count in (1, 2, 3, 4, 5, 6, 7, 8, 40, 50)]
    with ThreadPoolExecutor(10) as pool:
        together = list(pool.map(draw, modules))
    assert together == [draw(module) for module in modules]
