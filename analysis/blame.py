"""One op's history: which pass made it, from what, and what the later passes did to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ..ir import ARGUMENT, Frame, Module, Op, Program, Snapshot
from ..ir.dumps import credit_of, is_exact, title_of
from .diff import Change, Diff, Stepper
from .resharding import resharding_behind

EventKind = Literal["input", "created", "cloned", "renamed", "changed", "fused", "unfused", "moved"]
Report = Callable[[str, int, int], None]

_MOVES: dict[tuple[str, ...], EventKind] = {("fused",): "fused", ("unfused",): "unfused"}
_MOST_SOURCES = 12


class Event(NamedTuple):
    index: int  # type: ignore[assignment]  # of the first snapshot that shows it
    pass_name: str | None  # None for the input; where no pass was recorded, the place
    event: EventKind
    name: str  # the op's name in that snapshot
    detail: str
    certain: bool = True

    def to_json(self) -> dict[str, object]:
        return {"pass" if key == "pass_name" else key: value for key, value in self._asdict().items()}


class Ancestor(NamedTuple):
    """An op in the snapshot before the creating pass."""

    name: str
    kind: str
    relation: Literal["replaces", "holds", "same source", "reads"]


@dataclass(frozen=True)
class Blame:
    name: str
    kind: str
    created_by: str | None  # None if the op was in the input
    history: Sequence[Event]  # oldest first
    came_from: Sequence[Ancestor] = ()
    frames: Sequence[Frame] = ()
    frames_of: str = ""  # the op that the frames belong to, where this one has none of its own
    certain: bool = True  # False if any match on the way back was a guess
    notes: Sequence[str] = ()
    cause: str = ""  # a sentence, where the user's program shows why the pass made it

    def summary(self) -> str:
        first = self.history[0]
        origin = f"was created by {self.created_by} (snapshot {first.index})" if self.created_by else "was in the input"
        if self.created_by and self.created_by.startswith("unrecorded"):
            origin = f"first shows in snapshot {first.index}: {self.created_by}"
        known_as = f", as {first.name}" if first.name != self.name else ""
        doubt = "" if self.certain else " This is uncertain."
        return f"{self.name} {origin}{known_as}.{doubt} {self.cause}".rstrip()


def blame(program: Program, snapshot_index: int, op_name: str, report: Report | None = None) -> Blame:
    """Follows the op back from that snapshot, through renames, fusions and clones."""
    module = program.snapshot(snapshot_index).load()
    op = module.op(op_name)
    stepper = Stepper(program)
    history: list[Event] = []
    notes: list[str] = []
    name, certain, index = op.name, True, snapshot_index
    results = stepper.results_back_from(index)
    while index:
        if report:
            report(f"Following {op.name} back", snapshot_index - index, snapshot_index)
        snapshot, result = program.snapshots[index], next(results)
        if result.problem:
            notes.append(f"The history stops at snapshot {index}. {result.problem}")
            break
        events = list(_events(snapshot, result.diff, name, op.kind, module.dialect.has_stable_names))
        history += reversed(events)
        certain = certain and name not in result.diff.uncertain
        if events and events[0].event == "created":
            break
        name, index = result.diff.cloned.get(name) or result.diff.renamed.get(name, name), index - 1
    results.close()
    created = history[-1] if history and history[-1].event == "created" else None
    if not created:
        where = "in the first snapshot" if not index else f"already in snapshot {index}"
        history.append(Event(index, None, "input", name, f"{where}.", certain and not index))
    came_from = _came_from(stepper, index, name) if created else []
    frames, owner = _frames(stepper, module, op, history[-1], came_from)
    found = Blame(
        op.name,
        op.kind,
        created_by=created.pass_name if created else None,
        history=history[::-1],
        came_from=came_from,
        frames=frames,
        frames_of=owner,
        certain=certain and history[-1].certain,
        notes=notes,
    )
    return _with_cause(found, stepper) if created else found


def _with_cause(found: Blame, stepper: Stepper) -> Blame:
    first = found.history[0]
    before, after = stepper.flow(first.index - 1).module, stepper.flow(first.index).module
    sources = [before.op(each.name) for each in found.came_from]
    resharding = resharding_behind(after.op(first.name), after, sources, before)
    if resharding is None:
        return found
    frames = before.frames(resharding.constraint)
    if frames and (found.frames_of or not found.frames):
        found = replace(found, frames=frames, frames_of=resharding.constraint.name)
    return replace(found, cause=resharding.sentence(before))


def _events(snapshot: Snapshot, diff: Diff, name: str, op_kind: str, has_stable_names: bool) -> Iterator[Event]:
    guessed = name in diff.uncertain

    def event(kind: EventKind, detail: str) -> Event:
        if guessed:
            detail += " Uncertain: other ops fit as well."
        if not is_exact(snapshot):
            detail += " Uncertain: a pass that left no snapshot may have done this."
        if title_of(snapshot) != credit_of(snapshot):
            detail = f"({title_of(snapshot).removeprefix(credit_of(snapshot)).strip(': ()')}) {detail}"
        return Event(snapshot.index, credit_of(snapshot), kind, name, detail, not guessed and is_exact(snapshot))

    if added := _named(diff.added, name):
        yield event("cloned" if name in diff.cloned else "created", added.detail)
        return
    if op_kind == ARGUMENT and name not in replace(diff).backward:
        yield event("created", "a new block argument.")
        return
    if moved := _named(diff.moved, name):
        yield event(_MOVES.get(moved.aspects, "moved"), moved.detail)
    if changed := _named(diff.changed, name):
        yield event("changed", changed.detail)
    # MLIR's printer numbers values afresh each time, which is not worth an event.
    if name in diff.renamed and not moved and (has_stable_names or (guessed and not changed)):
        yield event("renamed", f"was {diff.renamed[name]}.")


def _named(changes: Iterable[Change], name: str) -> Change | None:
    return next((change for change in changes if change.name == name), None)


def _came_from(stepper: Stepper, index: int, name: str) -> list[Ancestor]:
    """The ops that a new op took in or stands in for; failing those, the ones that it reads."""
    diff = replace(stepper.result(index).diff)
    old, new = stepper.flow(index - 1), stepper.flow(index)
    before, after = old.module, new.module  # they find an op without parsing all the others, as a flow would
    op = after.op(name)
    gone = {change.name for change in diff.removed}

    def earlier(ops: Iterable[Op]) -> list[Op]:
        names = (diff.backward.get(each.name) or diff.cloned.get(each.name) for each in ops)
        return [before.op(found) for found in names if found]

    bodies = after.bodies(op) if op.kind == "fusion" else [r for r in new.bodies.get(op, ()) if new.holder.get(r) is op]
    members = [each for region in bodies for each in region.ops]
    held = earlier(each for each in reversed(members) if each.kind not in ("parameter", ARGUMENT))
    replaced = [
        before.op(was.operands[slot])
        for user in after.users(op)
        for was in earlier([user])
        for slot, operand in enumerate(user.operands[: len(was.operands)])
        if operand == name and was.operands[slot] in gone
    ]
    if op is after.entry.root and (root := before.entry.root) and root.name in gone:
        replaced.append(root)
    found = [Ancestor(each.name, each.kind, "holds") for each in held]
    found += [Ancestor(each.name, each.kind, "replaces") for each in replaced if each not in held]
    if not found and new.hint[op]:
        akin = (each for each in diff.removed if old.hint[before.op(each.name)] == new.hint[op])
        found = [Ancestor(each.name, each.kind, "same source") for each in akin]
    found = found or [Ancestor(each.name, each.kind, "reads") for each in earlier(after.operands(op))]
    return list(dict.fromkeys(found))[:_MOST_SOURCES]


def _frames(
    stepper: Stepper, module: Module, op: Op, first: Event, came_from: Sequence[Ancestor]
) -> tuple[Sequence[Frame], str]:
    """Passes drop metadata, so an op without a source line takes its earlier self's, or else its nearest kin's."""
    if frames := module.frames(op):
        return frames, ""
    oldest = stepper.flow(first.index).module
    if frames := oldest.frames(oldest.op(first.name)):
        return frames, ""
    for ancestor in came_from:
        before = stepper.flow(first.index - 1).module
        if frames := before.frames(before.op(ancestor.name)):
            return frames, ancestor.name
    for neighbour in (*module.operands(op), *module.users(op))[:_MOST_SOURCES]:
        if frames := module.frames(neighbour):
            return frames, neighbour.name
    return (), ""
