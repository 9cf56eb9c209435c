"""The shardings that a module's text gives its values, up to the point where XLA partitions it."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

from ..errors import PassLensError
from ..hlo import HloModule, shape_of
from ..hlo.attributes import fields, integer, integers, string
from ..hlo.computation import attribute_text
from ..model import Index, Module, Op
from ..traversal import depth_first
from .devices import Mesh
from .notation import Sharding, parse_meshes, parse_shardings

_TO_LOCAL = ("SPMDFullToShardShape", "xla.sdy.GlobalToLocalShape")
_TO_GLOBAL = ("SPMDShardToFullShape", "xla.sdy.LocalToGlobalShape")
_MARKERS = ("Sharding", "SPMDFullToShardShape", "SPMDShardToFullShape", "xla.sdy.")
_SHARDY_KEYS = ("xla.sdy.sharding", "xla.sdy.out_shardings")


def is_partitioned(module: HloModule) -> bool:
    """Whether its shapes are one device's. Parameters keep their `sharding` even then, so that tells nothing."""
    return "_spmd" in module.entry.name or module.is_scheduled


def is_annotation(op: Op) -> bool:
    """Whether the op is a custom call that only says how its operand is split."""
    return op.kind == "custom-call" and string(op, "custom_call_target").startswith(_MARKERS)


def device_count(module: Module) -> int:
    counts = (
        count for key in ("num_partitions", "replica_count") for count in integers(module.attributes.get(key, ""))
    )
    return max(prod(counts), 1)


def crosses_shard_map(op: Op) -> bool:
    """Whether the op turns a whole array into one device's piece, or back."""
    return op.kind == "custom-call" and string(op, "custom_call_target") in (*_TO_LOCAL, *_TO_GLOBAL)


class Annotations:
    def __init__(self, module: HloModule) -> None:
        self._module = module
        self._meshes = parse_meshes(module.attributes.get("frontend_attributes", ""))
        self._read: dict[Op, dict[Index, Sharding]] = {}
        self.unreadable: dict[Op, str] = {}  # of the ops asked about so far, and why
        self._parsed: dict[str, Sequence[Sharding | None]] = {}

    @cached_property
    def has_global_shapes(self) -> bool:
        """Whether some shape in the text is that of all devices together."""
        module = self._module
        if is_partitioned(module) or not module.mentions("sharding=", "shardings="):
            return False
        is_split = any(sharding.pieces > 1 for op in module.walk() for sharding in self.of(op).values())
        return is_split or bool(self.unreadable)

    def of(self, op: Op) -> dict[Index, Sharding]:
        """By the index of each array of the op's result that has one."""
        if op not in self._read:
            try:
                self._read[op] = self._written_on(op)
            except PassLensError as error:
                self._read[op], self.unreadable[op] = {}, str(error)
        return self._read[op]

    @property
    def meshes(self) -> list[Mesh]:
        """Those that the header declares, and those of the shardings read so far."""
        read = (sharding.mesh for listed in self._parsed.values() for sharding in listed if sharding)
        return [*self._meshes.values(), *read]

    def of_operands(self, op: Op) -> Sequence[Sharding | None]:
        """A shard_map's `in_specs`, in the form of Shardy's that lists them on its entrance."""
        text = fields(op.attributes.get("frontend_attributes", "")).get("xla.sdy.in_shardings")
        try:
            return parse_shardings(text, self._meshes) if text else ()
        except PassLensError as error:
            self.unreadable[op] = str(error)
            return ()

    def of_parameter(self, parameter: Op, index: Index) -> Sharding | None:
        """None if the compiler is still to choose."""
        sharding = self.of(parameter).get(index)
        number = int(parameter.literal) if parameter.literal.isdecimal() else 0
        return _settled(sharding, _flag(self._open_parameters, number))

    def of_output(self, index: Index, position: int) -> Sharding | None:
        """That of the result's leaf at this index, which is leaf number `position`."""
        root = self._module.entry.root
        carriers = list(depth_first([(root, index)] if root else [], self._carrier))
        is_open = _flag(self._open_outputs, position) or self._is_filler(carriers)
        written = (_settled(self.of(op).get(at), is_open and not is_annotation(op)) for op, at in carriers)
        return next(filter(None, written), None)

    def _is_filler(self, carriers: Sequence[tuple[Op, Index]]) -> bool:
        """A tuple's sharding lists every leaf. JAX's own text repeats those that were chosen on a reshape."""
        if "num_partitions" in self._module.attributes or len(carriers) < 2 or carriers[0][0].kind != "tuple":
            return False
        element = carriers[1][0]
        reshapes = (user for user in self._module.users(element) if user.kind == "reshape")
        return not any(self.of(op) for op in (element, *reshapes))

    @cached_property
    def _open_parameters(self) -> list[bool]:
        return self._flags("allow_spmd_sharding_propagation_to_parameters")

    @cached_property
    def _open_outputs(self) -> list[bool]:
        return self._flags("allow_spmd_sharding_propagation_to_output")

    def _flags(self, key: str) -> list[bool]:
        return ["true" in word for word in self._module.attributes.get(key, "").split(",")]

    def _carrier(self, place: tuple[Op, Index]) -> list[tuple[Op, Index]]:
        op, index = place
        if op.kind == "tuple" and index and index[0] < len(op.operands):
            use, index = op.uses[index[0]], index[1:]
        elif op.kind == "get-tuple-element" and op.operands:
            use, index = op.uses[0], (integer(op, "index"), *index)
        else:
            return []
        return [(op.region.by_name[use.name], use.pick + index)] if use.name in op.region.by_name else []

    def _written_on(self, op: Op) -> dict[Index, Sharding]:
        if "harding" not in attribute_text(op) and not is_annotation(op):
            return {}
        shardy = fields(op.attributes.get("frontend_attributes", ""))
        if string(op, "custom_call_target") in _TO_LOCAL:
            text = op.attributes.get("sharding", "{manual}")
        else:
            text = next((shardy[key] for key in _SHARDY_KEYS if key in shardy), op.attributes.get("sharding", ""))
        if text not in self._parsed:
            self._parsed[text] = parse_shardings(text, self._meshes)
        listed, leaves = self._parsed[text], list(shape_of(op).leaves())
        found = {}
        for (index, leaf), sharding in zip(
            leaves, [*listed] * len(leaves) if len(listed) == 1 else listed, strict=False
        ):
            if sharding:
                sharding.shard(leaf)  # which refuses one of another rank
                found[index] = sharding
        return found


def _flag(flags: Sequence[bool], position: int) -> bool:
    """A single flag stands for all."""
    return flags[min(position, len(flags) - 1)]


def _settled(sharding: Sharding | None, may_change: bool) -> Sharding | None:
    """Where the compiler may still choose, `replicated` is only a placeholder."""
    return None if sharding and sharding.pieces == 1 and (may_change or sharding.is_open) else sharding
