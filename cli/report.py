from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..ir.units import format_bytes
from ..passes._plugins import load_plugins
from . import arguments
from .output import print_json, say, showing_progress


def command(
    path: arguments.PathArgument,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.html", help="Where to write it.")],
    passes: Annotated[
        list[str] | None, typer.Option("--pass", help="A pass to include (default: all that apply).")
    ] = None,
    profile: arguments.ProfileOption = None,
    attach: arguments.AttachOption = None,
    module: arguments.ModuleOption = None,
    at: arguments.AtOption = None,
    plugin: arguments.PluginOption = None,
    as_json: arguments.JsonOption = False,
) -> None:
    """Write one HTML file with the findings, plots and a stepper. PATH may be a saved review, whose notes go in."""
    from ..review.outputs import write_output
    from ..review.saved import review_at
    from ..viz.graph import warm_up
    from ..viz.report import report_html, runs_of, runs_of_views, with_noted_runs
    from ..viz.report.runs import UNSAVED

    warm_up()
    load_plugins(plugin or ())
    review = review_at(path)
    is_elsewhere = bool(module) or at is not None
    if review and not (passes or is_elsewhere or profile or attach):
        runs = runs_of_views(review, review.view, review.notes)
        page = report_html(runs, review.notes, review.position).encode()
    else:
        # The options that a review was saved with may name ops, which another module or snapshot lacks.
        view = review.view if review and not is_elsewhere else UNSAVED
        if profile or attach:
            view = replace(view, source=UNSAVED.source)
        with showing_progress(arguments.open_context(path, module, at, profile, attach)) as context:
            runs = runs_of(context, passes or (), view)
            if review:
                runs = with_noted_runs(runs, review, review.notes)
            page = report_html(runs, review.notes if review else ()).encode()
    write_output(output, page, arguments.named(path, profile, attach, plugin))
    names = list(dict.fromkeys(run.view.pass_name for run in runs if run.view.pass_name))
    if as_json:
        print_json({"output": str(output), "passes": names})
    else:
        say(f"Wrote {output} ({format_bytes(len(page))}), with {', '.join(names) or 'no pass'}.")
