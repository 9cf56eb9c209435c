"""Search, for whatever the workbench shows: the user's names and lines, the compiler's names, the text and steps."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ...ir import Module, Op, Region, Step
from ..protocol import answers
from ..protocol.sizes import SEARCH_RESULTS, SEARCH_STEPS
from .kernel_stages import has_stages
from .text import ops_between
from .wording import Wording

_NO_MATCH = "No op has that in its name, kind, source line or text, and no step says it."
_NOT_STAGES = " Only the open IR is searched, and not the PTX, SASS or other columns of Stages."
_MOST_TEXT_HITS = 2000
_PLACE = re.compile(r".*(?:\.py|>)(:\d*)?")


def search(wording: Wording, steps: Sequence[Step], query: str) -> answers.SearchResults:
    query = query.strip().removeprefix("%")
    found: dict[Op, None] = {}
    for op in _matches(wording, query) if query else ():
        found.setdefault(op)
        if len(found) > SEARCH_RESULTS:
            break
    wanted = query.lower()
    saying = (index for index, step in enumerate(steps) if wanted in step.message.lower() or wanted in step.rule)
    indices = list(islice(saying, SEARCH_STEPS + 1)) if query else []
    return {
        "results": [wording.brief(op) for op in islice(found, SEARCH_RESULTS)],
        "steps": [(k, wording.sentence(steps[k].message, steps[k].subjects[:8])) for k in indices[:SEARCH_STEPS]],
        "more": len(found) > SEARCH_RESULTS or len(indices) > SEARCH_STEPS,
        "none": _NO_MATCH + _NOT_STAGES * has_stages(wording.module),
    }


def _matches(wording: Wording, query: str) -> Iterator[Op]:
    """The likeliest first, and lazily, since the later ways parse more of the module."""
    module, wanted = wording.module, query.lower().replace('"', "'")
    # The entry comes first, since its ops are the ones that people know by name.
    regions = [module.entry, *(region for region in module.regions if region is not module.entry)]
    if exact := module.find(query):
        yield exact
    yield from _arguments_and_results(wording, wanted)
    if place := _PLACE.fullmatch(wanted):
        suffix, is_line = "" if place[1] else ":", len(place[1] or "") > 1
        for op in chain.from_iterable(region.ops for region in regions):
            own = wording.place(op).lower()
            if own == wanted if is_line else wanted + suffix in own:
                yield op
    yield from _named(module.entry, wanted)
    for region in module.dialect.regions_naming(wanted):
        yield from _named(region, wanted) if region is not module.entry else ()
    if "/" in wanted:  # the text has a scope with the transforms around it
        holding = (region for region in regions if wanted.rpartition("/")[2] in region.text.lower())
        yield from (op for region in holding for op in region.ops if wanted in wording.user_name(op).lower())
    yield from _holding(module, query)


def _arguments_and_results(wording: Wording, wanted: str) -> list[Op]:
    holding = [(name, op) for name, op in wording.arguments_and_results if wanted in name]
    return [op for name, op in sorted(holding, key=lambda each: not each[0].startswith(wanted))]


def _named(region: Region, wanted: str) -> Iterator[Op]:
    # Looking at the text first spares parsing a computation that cannot match.
    if len(region.text) < 100_000 and "@" not in wanted and wanted not in region.text.lower():
        return
    yield from (op for op in (*region.arguments, *region.ops) if wanted in op.name.lower() or wanted in op.kind)


def _holding(module: Module, query: str) -> Iterator[Op]:
    position = -1
    for _ in range(_MOST_TEXT_HITS):
        if (position := module.text.find(query, position + 1)) < 0:
            return
        start = module.text.rfind("\n", 0, position) + 1
        end = module.text.find("\n", position)
        position = len(module.text) if end < 0 else end
        yield from ops_between(module, start, position)
