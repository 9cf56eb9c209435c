"""A module and a run of it, as the answers that the workbench asks for. The server and the report both use these."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from ...analysis.diff import diff_modules, step_diff
from ...ir import Agreement, Colouring, Column, Module, PassLensError, Program, Provenance, Role, Step, Table, Trace
from ...ir.units import plural
from ...passes import Context, Pass, all_passes, find_pass, pass_for
from ..graph import draw, overview_view
from ..picture import Picture
from ..pictures import pictures_of
from ..protocol import answers
from ..protocol.sizes import PAGE_LINES, PAGE_STEPS
from .diffs import line_diff, structural_diff
from .history import history_of
from .inspector import describe_op
from .kernel_stages import has_stages
from .marks import Marks
from .search import search
from .steps import headline_and_rest, like_runs, step_json
from .tables import chosen_rows, ops_named_in, table_page
from .text import text_page
from .wording import Wording, wording_of

SMALL_MODULE_BYTES = 400_000  # up to here the whole text can be edited, and fixes are looked for unasked

_EXCERPT = "a compiler's message, without its program"
_OP_COUNTS = "Ops by kind"


class Stage:
    """`snapshot_step` is the index of a step that shows a snapshot of its own, or None for the module itself."""

    def __init__(self, context: Context, trace: Trace | None = None) -> None:
        self.context = context
        self.trace = trace
        self.steps: Sequence[Step] = trace.steps if trace else ()
        self._pass = find_pass(trace.name) if trace and trace.name else None
        self.is_history = bool(self._pass and self._pass.duty == "history")
        self.colourings = list(trace.colourings) if trace else _standing_colourings(context.module)
        self.marks = Marks(self.steps, self.colourings)
        self._snapshot: Callable[[int], Module] = lru_cache(3)(lambda index: self.program.snapshots[index].load())
        self._wording = lru_cache(3)(lambda module: wording_of(replace(context, module=module)))
        self.drawing = lru_cache(24)(self._drawing)
        self._diff_rows = lru_cache(2)(self._diff)

    @property
    def program(self) -> Program:
        if self.context.program is None:
            raise PassLensError("This module did not come from a dump. `passlens capture` makes one.")
        return self.context.program

    @property
    def provenance(self) -> Provenance:
        return self.trace.provenance if self.trace else self.context.text_provenance

    def snapshot_index(self, snapshot_step: int | None) -> int | None:
        if snapshot_step is None:
            shown = self.context.snapshot if self.module(None) is self.context.module else None
            return shown.index if shown else None
        if not 0 <= snapshot_step < len(self.steps):
            raise PassLensError(f"There is no step {snapshot_step + 1}.")
        return self.steps[snapshot_step].snapshot

    def snapshot_step_at(self, step: int | None) -> int | None:
        has_own = step is not None and 0 <= step < len(self.steps) and self.steps[step].snapshot is not None
        return step if has_own else None

    def step_showing(self, snapshot: int) -> int | None:
        """The step that shows this snapshot, or else the next one that is listed."""
        shown = ((index, step.snapshot) for index, step in enumerate(self.steps))
        return next((index for index, own in shown if own is not None and own >= snapshot), None)

    def step_about(self, subjects: Sequence[str], rule: str = "") -> int | None:
        """Of the steps that concern these ops: one of this rule, or else a refusal, or else the main op's first."""
        if self.is_history:
            return self.step_making(subjects[0]) if subjects else None
        about = [index for name in subjects for index in self.marks.touching.get(name, ())]
        ranks = ((self.steps[k].rule != rule, not _is_refusal(self.steps[k]), n) for n, k in enumerate(about))
        return about[min(ranks)[2]] if about else None

    def step_making(self, name: str) -> int | None:
        """In a dump's history, where the story of an op of the open module begins."""
        index = self.snapshot_index(None)
        is_known = index is not None and self.module(None).find(name)
        events = history_of(self.program, index or 0, name)["events"] if is_known else ()
        return self.step_showing(events[0]["index"]) if events else None

    def wording(self, snapshot_step: int | None) -> Wording:
        return self._wording(self.module(snapshot_step))

    def module(self, snapshot_step: int | None) -> Module:
        index = None if snapshot_step is None else self.snapshot_index(snapshot_step)
        if index is None:
            return self.trace.before if self.trace else self.context.module
        return self._snapshot(index)

    def head(self) -> answers.Head:
        module, trace = self.module(None), self.trace or Trace(self.context.module, self.context.module, ())
        sizes = plural(module.op_count, "op"), plural(len(module.regions), module.dialect.region_noun)
        headline, rest = headline_and_rest(trace)
        shows_snapshots = bool(self.steps) and self.steps[0].snapshot is not None
        is_changed = trace.after.text != module.text
        has_earlier = shows_snapshots if self.trace else bool(self.snapshot_index(None))
        return {
            "module": {
                "name": module.name,
                "about": _EXCERPT if module.is_excerpt else f"{module.language.upper()}, {sizes[0]} in {sizes[1]}",
                "partial": module.partial and not module.is_excerpt,
                "editable": module is self.context.module,
                "small": len(module.text) <= SMALL_MODULE_BYTES,
                "hasStages": has_stages(module),
            },
            "pass": trace.name,
            "summary": headline,
            "mainView": self._pass.main_view if self._pass else "graph",
            "provenance": self.provenance,
            "notes": [rest, *trace.notes] if rest else trace.notes,
            "checks": [
                {"rule": check.rule, "holds": check.holds, "message": check.message, "subjects": check.subjects}
                for check in trace.checks
            ],
            "agreement": _agreement_json(trace.agreement) if trace.agreement else None,
            "legend": _legend_json(trace.legend),
            "colourings": [{"title": c.title, "legend": _legend_json(c.legend)} for c in self.colourings],
            "steps": len(self.steps),
            "likeRuns": list(like_runs(self.steps)),
            "refused": [index for index, step in enumerate(self.steps) if _is_refusal(step)],
            "stepsShowSnapshots": shows_snapshots,
            "isHistory": self.is_history,
            "historyPass": pass_for("history").name,
            "tables": [table.title for table in trace.tables] if self.trace else [_OP_COUNTS],
            "downloads": [download.title for download in trace.downloads],
            "changed": is_changed,
            "hasDiff": is_changed or has_earlier or self.context.against is not None,
            "exportWarning": trace.after.export_warning,
        }

    def step_page(self, page: int) -> list[answers.Step]:
        titles, wording = self._pass.rule_titles if self._pass else {}, self.wording(None)
        listed = enumerate(self.steps[page * PAGE_STEPS : (page + 1) * PAGE_STEPS], page * PAGE_STEPS)
        offering = [each for each in all_passes() if each.accepts(wording.module)] if self.is_history else []
        return [
            {**step_json(index, step, titles, wording), "offers": list(self._offers(step, offering))}
            for index, step in listed
        ]

    def _offers(self, step: Step, passes: Sequence[type[Pass[Any]]]) -> Iterator[answers.Offer]:
        for each in passes:
            if step.snapshot is not None and (offer := each.snapshot_offer(self.program.snapshots[step.snapshot])):
                yield {"title": offer.title, "pass": each.name, "options": dict(offer.options)}

    def _drawing(self, snapshot_step: int | None, view: str, focus: str) -> answers.Drawing:
        module = self.module(snapshot_step)
        drawing = draw(
            module, view, focus if module.find(focus) else "", self.marks.important(snapshot_step), context=self.context
        )
        overview = overview_view(module)
        return {
            "svg": drawing.svg,
            "view": drawing.view,
            "overview": overview if overview != drawing.view else "",
            "nodes": {key: {"op": node.op, "open": node.open, "box": node.box} for key, node in drawing.nodes.items()},
            "homes": drawing.homes,
            "edges": drawing.edges,
            "trail": drawing.trail,
            "caption": drawing.caption,
            "marks": self.marks.of(drawing.homes, snapshot_step),
            "links": self.marks.links(drawing.homes, snapshot_step),
        }

    def op(self, snapshot_step: int | None, name: str) -> answers.Op:
        module = self.module(snapshot_step)
        op = module.find(name)
        if op is None:
            raise PassLensError("This module has no op of that name.")
        after = self.trace.after if self.trace and snapshot_step is None else module
        counterpart = after.find(name)
        return {
            **describe_op(op, self._wording(module)),
            "lineAfter": after.line(counterpart) if counterpart else None,
            # In a dump's history a name means another op in each snapshot, so only `next-change` finds its steps.
            "steps": () if self.is_history else self.marks.touching.get(name, ()),
            "hasHistory": self.snapshot_index(snapshot_step) is not None and len(self.program.snapshots) > 1,
        }

    def text(self, snapshot_step: int | None, side: str, page: int) -> answers.TextPage:
        module = (
            self.trace.after if self.trace and side == "after" and snapshot_step is None else self.module(snapshot_step)
        )
        rows = text_page(module, page)
        first = module.entry.ops[:1] if page == 0 and side != "after" else ()
        return {
            "rows": rows,
            "total": len(module.lines),
            "start": max(module.line(first[0]) - 2, 0) if first else 0,
            "marks": self.marks.of((name for _, name in rows if name), snapshot_step),
        }

    def diff(self, snapshot_step: int | None, page: int) -> answers.DiffPage:
        about, rows = self._diff_rows(snapshot_step)
        return {"rows": rows[page * PAGE_LINES : (page + 1) * PAGE_LINES], "total": len(rows), "about": about}

    def _diff(self, snapshot_step: int | None) -> tuple[str, Sequence[answers.DiffRow]]:
        module, index, trace = self.module(snapshot_step), self.snapshot_index(snapshot_step), self.trace
        if snapshot_step is None and trace and trace.after.text != module.text:
            return f"Before and after {trace.name}", line_diff(module, trace.after)
        if (other := self.context.against) and (snapshot_step is None or not self.is_history):
            beside = None if snapshot_step is None else self.steps[snapshot_step].against
            before = other.program.snapshots[beside].load() if other.program and beside is not None else other.module
            against = "the other run"
            diff = diff_modules(before, module)
        elif index and (snapshot_step is not None or not trace):
            before, against = self._snapshot(index - 1), "the snapshot before"
            diff = step_diff(self.program, index)
        else:
            return (
                f"{trace.name} left the IR as it was."
                if trace and snapshot_step is None
                else "Nothing comes before this.",
                (),
            )
        rows = structural_diff(before, module, diff)
        return f"By structure, against {against}" + ("" if rows else ": no change but in names or locations."), rows

    def search(self, snapshot_step: int | None, query: str) -> answers.SearchResults:
        return search(self.wording(snapshot_step), self.steps, query)

    def table(self, index: int) -> Table:
        if not self.trace:
            counts = list(self.context.module.op_counts.items())
            return Table(_OP_COUNTS, (Column("kind"), Column("count", "count")), counts)
        if not 0 <= index < len(self.trace.tables):
            raise PassLensError("This run has no such table.")
        return self.trace.tables[index]

    def table_page(
        self, index: int, page: int, sort: int | None = None, descending: bool = False, holding: str = ""
    ) -> answers.TablePage:
        table, wording = self.table(index), self.wording(None)
        rows = chosen_rows(table, wording, sort=sort, descending=descending, holding=holding)
        shown = table_page(table, self.provenance, page, rows)
        return {**shown, "ops": wording.briefs(ops_named_in(shown))}

    @cached_property
    def pictures(self) -> list[answers.Picture]:
        return (
            [_picture_json(picture) for picture in pictures_of(self.trace, self.context)]
            if self.trace and self.trace.name
            else []
        )


def _is_refusal(step: Step) -> bool:
    return step.verdict in ("refused", "failed")


def _standing_colourings(module: Module) -> list[Colouring]:
    return [found for each in all_passes() if each.accepts(module) for found in each.standing_colourings(module)]


def _legend_json(legend: Sequence[Role]) -> list[answers.Role]:
    return [{"key": role.key, "label": role.label, "colour": role.colour, "badge": role.badge} for role in legend]


def _agreement_json(agreement: Agreement) -> answers.Agreement:
    return {"agrees": agreement.agrees, "message": agreement.message, "differences": agreement.differences}


def _picture_json(picture: Picture) -> answers.Picture:
    figure = None
    if picture.figure is not None:
        from plotly.io.json import to_json_plotly

        figure = json.loads(to_json_plotly(picture.figure))
        figure.setdefault("layout", {}).pop("template", None)
    return {
        "title": picture.title,
        "provenance": picture.provenance,
        "caption": picture.caption,
        "table": picture.table or picture.title,
        "svg": picture.svg,
        "figure": figure,
        "grids": picture.grids,
    }
