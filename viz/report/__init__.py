"""The offline report: the workbench and its answers in one HTML file that needs no server and no network."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from ...passes import Context
from ...review.saved import Note
from ...review.view import View
from .. import assets
from ..picture import escape
from ..protocol import routes
from ..protocol.answers import Findings
from ..protocol.page import Report, ReportRun
from ..protocol.routes import Exchange
from ..stage.findings import findings_of
from ..stage.kernel_stages import has_stages, kernel_stages
from ..stage.listing import described_listing
from ..stage.notes import note_json
from ..stage.overview import growing_overview, leads_in
from .contents import Contents, Spot, fill
from .evidence import evidence_of
from .packing import Store, compressed, packed
from .runs import StagedView, notes_in, runs_of, runs_of_views, titles_of, with_noted_runs

__all__ = ["report_html", "runs_of", "runs_of_views", "with_noted_runs"]

_MOST_STAGE_TEXT = 5_000_000
_POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data: blob:"


def report_html(
    runs: Sequence[StagedView], notes: Sequence[Note] = (), position: Mapping[str, str] | None = None
) -> str:
    """The report opens on the first run, at `position`."""
    position = position or {}
    title = f"PassLens report: {runs[0].stage.context.module.name}"
    findings, spots = _findings_and_their_spots(runs)
    spots[0].insert(0, _spot_at(position))
    # References would name this machine's paths, and a report needs only to tell its views apart.
    views = [*(run.view for run in runs), *(note.view for note in notes)]
    aliases = {name: str(k) for k, name in enumerate(dict.fromkeys(r for view in views for r in view.references))}
    store = Store()
    summaries = {inputs: _summary_of(run, runs) for inputs, run in {run.view.inputs: run for run in runs}.items()}
    described: list[ReportRun] = []
    held = [
        Contents(run.stage, [*spots[index], *(Spot(note.step, note.op) for note in notes_in(run, notes))])
        for index, run in enumerate(runs)
    ]
    fill(held)
    for run, run_title, contents in zip(runs, titles_of(runs), held, strict=True):
        found = routes.FINDINGS.request({}).answered({"status": "done", "value": findings[run.view.inputs]})
        answers, stored = store.keep_answers([*map(packed, (found, *summaries[run.view.inputs])), *contents.answers])
        described.append(
            {
                "title": run_title,
                "view": run.view.renamed(aliases).to_query(),
                "tracks": [list(track.items()) for track in contents.tracks],
                "answers": answers,
                "stored": stored,
            }
        )
    data: Report = {
        "title": title,
        "position": dict(position),
        "notes": [{**note_json(note), "view": note.view.renamed(aliases).to_query()} for note in notes],
        "runs": described,
    }
    plots = any(picture["figure"] for run in runs for picture in run.stage.pictures)
    plotly = assets.plotly_script().read_text(encoding="utf-8") if plots else ""
    with ThreadPoolExecutor() as threads:  # zlib lets both run at once
        packed_store, packed_plotly = threads.map(compressed, (store.text(), plotly))
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title><style>{assets.styles()}</style></head>
<body><noscript>This report needs JavaScript, though no network.</noscript>
<script type="application/json" id="report-data">{embedded}</script>
<script type="application/gzip" id="report-store">{packed_store}</script>
<script type="application/gzip" id="report-plotly">{packed_plotly}</script>
{assets.embedded_scripts("offline.js")}</body></html>
"""


def _findings_and_their_spots(runs: Sequence[StagedView]) -> tuple[dict[View, Findings], dict[int, list[Spot]]]:
    """The findings of each set of inputs, and by run, the places that they point at."""
    findings: dict[View, Findings] = {}
    spots: dict[int, list[Spot]] = defaultdict(list)
    for index, run in enumerate(runs):
        if run.view.inputs not in findings:
            findings[run.view.inputs] = findings_of(run.stage.context)
        for finding in findings[run.view.inputs]["findings"]:
            evidence = evidence_of(finding, run, runs)
            finding["evidence"] = evidence
            if evidence:
                spots[evidence["run"]].append(Spot(evidence["step"], evidence["op"], followed=False))
            elif finding["subjects"] and finding["at"] is None:
                spots[index].append(Spot(op=finding["subjects"][0], followed=False))
    return findings, spots


def _summary_of(run: StagedView, runs: Sequence[StagedView]) -> list[Exchange]:
    """The overview and the source view of the run's inputs."""
    context = run.stage.context
    *_, overview = growing_overview(context)
    for lead in leads_in(overview):
        lead["evidence"] = evidence_of(lead, run, runs)
    return [
        routes.OVERVIEW.request({}).answered({"status": "done", "value": overview}),
        routes.LISTING.request({}).answered({"status": "done", "value": described_listing(context)}),
        *_stages_of(context),
    ]


def _stages_of(context: Context) -> list[Exchange]:
    """Nothing for a kernel that is too long. The report then says that they are left out."""
    if not has_stages(context.module):
        return []
    stages = kernel_stages(context)
    size = sum(len(line) for column in stages["columns"] for line in column["lines"])
    return [routes.STAGES.request({}).answered({"status": "done", "value": stages})] if size <= _MOST_STAGE_TEXT else []


def _spot_at(position: Mapping[str, str]) -> Spot:
    step = position.get("step", "")
    index = int(step) - 1 if step.isdecimal() and len(step) < 10 else None
    return Spot(index, position.get("op", ""), position.get("graph", ""))
