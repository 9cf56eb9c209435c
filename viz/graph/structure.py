"""How ops feed each other once plumbing is folded away, and how regions nest."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence

from ...ir import Module, Op, Region
from ...ir.traversal import breadth_first, depth_first

_CONSTANTS = ("constant", "arith.constant", "stablehlo.constant", "mhlo.constant", "llvm.mlir.constant")
_SPREADS = ("broadcast", "tt.splat", "stablehlo.broadcast_in_dim")
_ELEMENTS = ("get-tuple-element", "stablehlo.get_tuple_element")
_MAY_FOLD = frozenset(("tuple", *_CONSTANTS, *_SPREADS, *_ELEMENTS))


class Folding:
    """Constants and tuple plumbing are drawn as part of their users, unless they are among `kept`."""

    def __init__(self, module: Module, kept: Collection[str] = ()) -> None:
        self.module = module
        self.kept = kept

    def is_folded(self, op: Op) -> bool:
        if op.kind not in _MAY_FOLD:
            return False
        if op.kind in _SPREADS:
            operands = self.module.operands(op)
            if len(operands) != 1 or operands[0].kind not in _CONSTANTS:
                return False
        # Through a tuple that is taken apart again, every element would seem to feed every user.
        if op.kind == "tuple" and any(user.kind in _ELEMENTS or user.picks for user in self.module.users(op)):
            return False
        return op.name not in self.kept and op is not op.region.root and bool(self.module.users(op))

    def visible(self, region: Region) -> list[Op]:
        return [op for op in (*region.arguments, *region.ops) if op.kind not in _MAY_FOLD or not self.is_folded(op)]

    def resolve(self, region: Region, names: Sequence[str]) -> tuple[list[Op | str], list[Op]]:
        """The visible ops (or undefined names) behind these operands, and the folded ops on the way."""
        sources: list[Op | str] = []
        for name in names:
            if (op := region.by_name.get(name)) is None or op.kind in _MAY_FOLD:
                return self._resolve_through_folded(region, names)
            sources.append(op)
        return [*dict.fromkeys(sources)] if len(sources) > 1 else sources, []

    def _resolve_through_folded(self, region: Region, names: Sequence[str]) -> tuple[list[Op | str], list[Op]]:
        sources: list[Op | str] = []
        folded: list[Op] = []

        def take(name: str) -> Sequence[str]:
            op = region.by_name.get(name) or (self.module.find(name) if region.parent else None)
            if op and self.is_folded(op):
                folded.append(op)
                return op.operands
            sources.append(op or name)
            return ()

        deque(depth_first(names, take), maxlen=0)
        return sources, folded

    def producers(self, op: Op) -> list[Op]:
        """The visible ops of its own region that feed `op`."""
        sources, _ = self.resolve(op.region, inputs_of(op))
        return [source for source in sources if isinstance(source, Op) and source.region is op.region]

    def consumers(self, op: Op) -> list[Op]:
        """The visible ops of its own region that `op` feeds."""

        def users(source: Op) -> Iterator[Op]:
            for user in self.module.users(source):
                while user.region is not op.region and user.region.parent:
                    user = user.region.parent
                yield user

        found = breadth_first(users(op), lambda user: users(user) if self.is_folded(user) else ())
        return [user for user in found if user.region is op.region and not self.is_folded(user)]


def nested_regions(region: Region) -> list[Region]:
    """This region, then those written inside it."""
    return list(breadth_first([region], lambda each: (nested for op in each.ops for nested in op.regions)))


def captured_by(region: Region) -> list[str]:
    """The values from outside that an MLIR region uses."""
    inside = [op for each in nested_regions(region) for op in (*each.arguments, *each.ops)]
    defined = {op.name for op in inside}
    return [name for op in inside for name in op.operands if name not in defined]


def inputs_of(op: Op) -> Sequence[str]:
    """Its operands, and the outer values that its regions use."""
    if not op.regions:
        return op.operands
    return [*op.operands, *(name for region in op.regions for name in captured_by(region))]


def is_function(op: Op) -> bool:
    return bool(op.regions) and op.kind.endswith("func")


def enclosing_ops(module: Module, region: Region) -> list[Op]:
    """The callers around `region`, innermost first."""
    found: dict[Op, None] = {}
    while (caller := module.dialect.caller_of(region)) and caller not in found:
        found[caller] = None
        region = caller.region
    return list(found)
