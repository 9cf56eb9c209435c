"""The quick searches for a gap and for a lender, beside the plain ones that look at every buffer."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from passlens.analysis.buffers.heap import Request, aligned, best_heap
from passlens.analysis.buffers.reuse import Lenders

TICKS = 700
lives = st.tuples(st.integers(0, TICKS), st.integers(0, 4) | st.integers(0, TICKS)).map(
    lambda life: (life[0], min(sum(life), TICKS))
)
quickly = settings(max_examples=150, deadline=None, database=None)


@quickly
@given(st.lists(st.tuples(st.integers(1, 2000), lives), max_size=40), st.sampled_from([1, 2**40]))
def test_each_temporary_takes_the_smallest_gap_that_fits(asked, scale):
    requests = [Request(size * scale, [life]) for size, life in asked]
    placed = []
    for k, offset, gap in best_heap(requests, 256).placements:
        size, [(first, last)] = requests[k]
        top, gaps = 0, []
        for bottom, end, _, _ in sorted(each for each in placed if each[2] <= last and each[3] >= first):
            gaps += [(bottom - top, top)] if bottom - top >= size else []
            top = max(top, end)
        assert (gap, offset) == min(gaps, default=(None, top))
        placed.append((offset, aligned(offset + size, 256), first, last))


@quickly
@given(st.lists(st.tuples(st.booleans(), lives), max_size=60))
def test_a_temporary_borrows_the_last_allocation_that_is_free(events):
    def inner(life):
        return (life[0] + 0.5, life[1] - 0.5) if life[1] > life[0] else life

    lenders, held = Lenders(TICKS, lambda later, earlier: True), []
    for is_offer, life in events:
        values, (low, high) = [SimpleNamespace(start=life[0], end=life[1])], inner(life)
        if is_offer:
            lenders.offer(len(held), 0, values)
            held.append([(low, high)])
            continue
        free = [k for k, spans in enumerate(held) if not any(first <= high and last >= low for first, last in spans)]
        assert lenders.borrow(0, values, ()) == max(free, default=None)
        if free:
            held[max(free)].append((low, high))
