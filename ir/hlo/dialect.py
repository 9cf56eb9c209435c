"""HLO's answers to the questions of `Dialect`."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from ..dialect import Clause, Dialect, Wiring
from ..differences import bare, became, table_differences
from ..errors import PassLensError
from ..model import Module, Op, Region
from . import call_tree
from .computation import CALL_KEYS, Computation, attribute_text, callees
from .module import ELIDED, HloModule
from .scan import NAME, STRING
from .shapes import parse_shape
from .twins import without_metadata

# These say where an op came from, or hold names. Calls and control edges are compared as edges.
_INCIDENTAL_KEYS = frozenset(("metadata", "origin", "statistics", "control-predecessors", *CALL_KEYS))
_INCIDENTAL = re.compile(
    rf",\s*+(?:{'|'.join(sorted(_INCIDENTAL_KEYS))})=(?:\{{(?:[^\"{{}}]++|{STRING}|\{{[^{{}}]*+\}})*+\}}|%?{NAME})"
)
_FINGERPRINT = re.compile(r'fingerprint_before_lhs="\w*",?')
_LISTED_NAME = re.compile(r"[^\s,%{}]+")
_MAY_BE_OF_A_KIND = re.compile(r"[\w\-]+")
_PASSES_OPERANDS = ("fusion", "call", "async-start")


class HloDialect(Dialect[HloModule]):
    region_noun = "computation"
    top_regions_phrase = "computation", " that nothing calls"
    how_to_dump = (
        'To see each pass, set XLA_FLAGS="--xla_dump_to=DIR --xla_dump_hlo_pass_re=.*", or use `passlens capture`.'
    )
    has_stable_names = True
    nests_regions = False

    @property
    def extension(self) -> str:
        return "hlo"

    @property
    def is_ordered(self) -> bool:
        return self.module.is_scheduled

    @property
    def outermost(self) -> Region:
        return self.module.entry

    def top_regions(self) -> list[Region]:
        return [self.module.entry, *call_tree.never_called(self.module)]

    def regions_from(self, offset: int) -> Sequence[Region]:
        def start(region: Region) -> int:
            return self.module.span(region.ops[0])[0] if region.ops else offset + 1

        if self.module.has_inline_computations:
            return sorted(self.module.regions, key=start)
        return self.module.regions[max(bisect_right(self.module.regions, offset, key=start) - 1, 0) :]

    def largest_result(self, op: Op) -> str:
        leaves = (leaf for _, leaf in parse_shape(op.type).leaves())
        return str(max(leaves, key=lambda leaf: leaf.byte_size, default=""))

    def caller_of(self, region: Region) -> Op | None:
        return None if region is self.module.entry else call_tree.first_caller(self.module, region)

    def callees(self, op: Op) -> Sequence[str]:
        return callees(op)

    def all_bodies(self) -> Mapping[Op, Sequence[Region]]:
        find = {region.name: region for region in self.module.regions}.get
        calls = (call for region in self.module.regions for call in region.calls.items())
        return {op: bodies for op, names in calls if (bodies := [*filter(None, map(find, names))])}

    def missing_callees(self, op: Op) -> Sequence[str]:
        return [name for name in callees(op) if self.module.region(name) is None]

    def wiring(self, op: Op, bodies: Sequence[Region]) -> Wiring:
        parameters = [body.parameters if isinstance(body, Computation) else () for body in bodies]
        roots = [body.root for body in bodies if body.root]
        if op.kind in _PASSES_OPERANDS and len(bodies) == 1:
            return Wiring(list(enumerate(parameters[0])), (), roots)
        if op.kind == "while" and len(roots) == 2:
            # The first state is drawn into the body alone, or each of its many parts would need two arrows.
            carried = [(roots[1], each[0]) for each in parameters if each]
            return Wiring([(0, state) for state in parameters[1][:1]], carried, roots[1:])
        if op.kind == "conditional":
            return Wiring([(branch + 1, each[0]) for branch, each in enumerate(parameters) if each], (), roots)
        return Wiring()

    @property
    def has_control_edges(self) -> bool:
        return self.module.mentions("control-predecessors")

    def control_predecessors(self, op: Op) -> Sequence[str]:
        if "control-predecessors" not in op.text:  # which spares reading its attributes
            return ()
        return _LISTED_NAME.findall(op.attributes.get("control-predecessors", ""))

    def regions_naming(self, wanted: str) -> Iterable[Region]:
        if _MAY_BE_OF_A_KIND.fullmatch(wanted) and any(wanted in kind for kind in self.module.op_counts):
            return self.module.regions
        return (region for region, _ in groupby(self.module.homes_naming(wanted)))

    def twin(self, region: Region) -> Region:
        return self.module.twin(region)  # type: ignore[arg-type]

    def reads_alike(self, region: Region, other: Region) -> bool:
        if region is other:
            return True
        are_printed = all(isinstance(each, Computation) and each.is_printed for each in (region, other))
        return are_printed and without_metadata(region) == without_metadata(other)

    def signature(self, op: Op) -> int:
        return hash((op.kind, op.type, op.literal, _telling_attributes(op)))

    def hint(self, op: Op) -> str:
        return self.module.origin(op)

    def differences(self, op: Op, later: Module, partner: Op) -> list[Clause]:
        clauses = list(_shape_differences(op.type, partner.type))
        if ELIDED not in (op.literal, partner.literal) and bare(op.literal) != bare(partner.literal):
            what = "number" if partner.kind == "parameter" else "value"
            clauses.append(("attribute", became(what, op.literal, partner.literal)))
        if _telling_attributes(op) == _telling_attributes(partner):
            return clauses
        before, after = ({k: v for k, v in o.attributes.items() if k not in _INCIDENTAL_KEYS} for o in (op, partner))
        return clauses + [("attribute", words) for words in table_differences(before, after)]

    def settings(self) -> Mapping[str, str]:
        written = self.module.attributes.items()
        return {key: value for key, text in written if (value := _FINGERPRINT.sub("", text)) != "{}"}


def _telling_attributes(op: Op) -> str:
    attributes = attribute_text(op)
    before, _, metadata = attributes.partition(", metadata={")
    if metadata and metadata.find("}") == len(metadata) - 1 and '"' not in before:  # which spares most the search
        attributes = before
    return attributes and _INCIDENTAL.sub("", attributes)


def _shape_differences(old: str, new: str) -> Iterator[Clause]:
    if old == new:
        return
    try:
        before, after = parse_shape(old), parse_shape(new)
    except PassLensError:
        yield "shape", became("shape", old, new)
        return
    if before.text(layout=False) != after.text(layout=False):
        yield "shape", became("shape", old, new)
    elif before != after:
        yield "layout", became("layout", old, new)
