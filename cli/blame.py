from typing import Annotated

import typer

from ..analysis.blame import Blame, blame
from ..ir import Column, PassLensError, Program, Snapshot, Table
from ..passes import Context
from . import arguments
from .collecting import collect_between_snapshots_like
from .output import print_json, print_table, say, showing_progress

_MOST_FRAMES = 5


def command(
    path: arguments.PathArgument,
    op: Annotated[str, typer.Argument(metavar="OP", help="The op's name in the snapshot.")],
    module: arguments.ModuleOption = None,
    at: arguments.AtOption = None,
    attach: arguments.AttachOption = None,
    as_json: arguments.JsonOption = False,
) -> None:
    """Tell which pass made an op, and what became of it."""
    with showing_progress(arguments.open_context(path, module, at, attach)) as context:
        assert context.program and context.snapshot
        collect_between_snapshots_like(context.module)
        snapshot = context.snapshot if at else _last_with(context.program, op.removeprefix("%"))
        found = blame(context.program, snapshot.index, op, context.report)
    source = [{**frame._asdict(), "text": context.user_code.excerpt(frame)} for frame in found.frames[:_MOST_FRAMES]]
    if as_json:
        history = [event.to_json() for event in found.history]
        came_from = [ancestor._asdict() for ancestor in found.came_from]
        described = {"created_by": found.created_by, "cause": found.cause, "certain": found.certain, "history": history}
        print_json({**described, "came_from": came_from, "source": source, "source_of": found.frames_of or found.name})
        return
    _print(found, context, snapshot)
    if source:
        say("\nSource" + (f" of {found.frames_of} ({found.name} has none of its own)" if found.frames_of else ""))
    for frame in source:
        say(f"  {frame['file']}:{frame['line']}  {frame['function']}".rstrip())
        if frame["text"]:
            say(f"      {frame['text']}")


def _last_with(program: Program, name: str) -> Snapshot:
    """An op that the program's start lacks is looked for where it was last seen before that, and then after it."""
    start = program.start.index
    for snapshot in (*program.snapshots[start::-1], *program.snapshots[:start:-1]):
        try:
            if snapshot.load().find(name):
                return snapshot
        except PassLensError:
            continue
    return program.start


def _print(found: Blame, context: Context, snapshot: Snapshot) -> None:
    say(found.summary())
    if snapshot is not context.snapshot:
        say(f"The last snapshot that has this name is {snapshot.index}: {snapshot.label}")
    for note in found.notes:
        say(note)
    if found.came_from:
        say("Came from: " + ", ".join(f"{each.name} ({each.kind}, {each.relation})" for each in found.came_from))
    columns = (Column("snapshot", "count"), Column("pass"), Column("event"), Column("name", "op"), Column("detail"))
    print_table(Table("History", columns, [event[:5] for event in found.history], "recorded"), None)
