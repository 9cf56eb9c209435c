from typing import Annotated

import typer

from ..ir import Table
from ..passes import run_pass
from . import arguments
from .collecting import collect_between_snapshots_like
from .output import print_json, print_table, say, showing_progress


def command(
    path: arguments.PathArgument,
    module: arguments.ModuleOption = None,
    at: Annotated[str | None, typer.Option("--at", hidden=True)] = None,
    kind: Annotated[
        str, typer.Option("--kind", help="List only the passes that change the number of these ops, such as copy.")
    ] = "",
    everything: Annotated[bool, typer.Option("--all", help="Also list the passes that changed nothing.")] = False,
    as_json: arguments.JsonOption = False,
) -> None:
    """List a dump's snapshots, and what each pass changed."""
    # The first snapshot, since a compiler that crashed leaves the last one unreadable.
    with showing_progress(arguments.open_context(path, module, at or "0")) as context:
        collect_between_snapshots_like(context.module)
        trace = run_pass("timeline", context, {"fold": not everything, "kind": kind})
    assert context.source and context.program
    others = [program.name for program in context.source.programs if program is not context.program]
    if as_json:
        snapshots = trace.result["snapshots"]
        if kind:
            snapshots = [snapshots[entry.snapshot.index] for entry in trace.detail.shown]  # type: ignore[attr-defined]
        described = {"snapshots": snapshots, "failure": trace.result["failure"], "cut_short": context.program.is_cut}
        print_json({"module": context.program.name, "other_modules": others, **described})
        return
    say(f"{context.program.name}: {trace.summary}")
    passes = trace.tables[0]
    order = (3, *range(4, len(passes.columns)), 1)  # the title is last because it can be long
    rows = [tuple(row[at] for at in order) for row in passes.rows]
    print_table(Table(passes.title, tuple(passes.columns[at] for at in order), rows, "recorded"), None)
    for note in (*(step.message for step in trace.steps if step.verdict == "failed"), *trace.notes):
        say(note)
    if others:
        more = f" and {len(others) - 10:,} more" if len(others) > 10 else ""
        say(f"Other modules, for --module: {', '.join(others[:10])}{more}.")
