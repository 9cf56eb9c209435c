"""The profiler's `.xplane.pb` traces: the programs that ran on one host, and their instructions' times."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from ..source import File
from .model import COMMAND_BUFFER, Timing
from .planes import Plane, TraceFile
from .stored import StoredModule, read_stored

_PLANES = ("/device:GPU:", "/device:TPU:", "/device:CUSTOM:", "/host:CPU")  # the first kind that a trace has is read
METADATA_PLANE = "/host:metadata"
_STATS = ("hlo_op", "hlo_module", "program_id", "scope_range_id", "gpu_device_name", "jaxlib_version", "jax_version")
_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# The first plane: its id, unless that is 0, then its name.
_START = re.compile(rb"\x0a" + _VARINT + rb"(?:\x08" + _VARINT + rb")?\x12[\x01-\x7f][/A-Za-z][ -~]")
_PS_PER_US = 1e6
_LONGEST_PS = (1 << 63) - 1
_ASYNC_LINE = "Async XLA Ops"
# The allocator's and the input pipeline's own events, which XLA's converter skips.
_INTERNAL_EVENT = re.compile(
    r"Memory(?:Allocation|Deallocation)|ParallelInterleaveInitializeInput"
    r"|(?:Prefetch|ParallelInterleave|ParallelMap|MapAndBatch|ParseExample)(?:Produce|Consume)"
)


@dataclass(frozen=True, eq=False)
class TracedProgram:
    """One compilation, as one host ran it."""

    label: str  # `name(program id)`
    stored: StoredModule  # empty if the trace does not hold its module
    file: str = ""
    device: str = ""
    jax_version: str = ""  # that wrote the trace, if it says
    timings: Mapping[str, Timing] = field(default_factory=dict)
    graph_kernels: Mapping[str, list[float]] = field(default_factory=dict)  # µs of each kernel inside a command buffer
    in_flight: Mapping[str, list[float]] = field(default_factory=dict)  # on a TPU, µs from each start to its done

    @property
    def name(self) -> str:
        return _bare(self.label)

    @property
    def identity(self) -> object:
        """Equal for the hosts and the runs of one compilation."""
        return (self.name, self.stored.fingerprint) if self.stored.fingerprint else (self.label, self.stored.digest)


def is_trace(data: bytes) -> bool:
    """By its first bytes alone."""
    return bool(_START.match(data))


def embedded_modules(file: File) -> list[tuple[str, bytes]]:
    """Each module that the trace holds: its `name(program id)` and its HloProto."""
    return list(modules_in(TraceFile(file)))


def modules_in(trace: TraceFile) -> Iterator[tuple[str, bytes]]:
    for plane, _ in trace.planes:
        if plane.name == METADATA_PLANE:
            keys = {entry.key for entry in plane.stat_names if entry.value.name == b"Hlo Proto"}
            for entry in plane.events:
                for stat in entry.value.stats:
                    if stat.metadata_id in keys and stat.data:
                        yield _text(entry.value.name), stat.data


class Event(NamedTuple):
    program: str  # its label
    op: str
    kernel: str
    start_ps: int
    duration_ps: int
    run: str  # shared by the events of one execution of an instruction; "" if the trace does not say


@dataclass
class _Tally:
    total_ps: int = 0
    events: int = 0
    runs: int = 0
    span_ps: int = 0
    # The runs of the plane that is being read, as id, start and end in turn: objects would outweigh the trace.
    open_runs: "array[int]" = field(default_factory=lambda: array("q"))
    origin_ps: int = 0  # a time since 1970 does not fit 64 bits

    def add(self, event: Event) -> None:
        self.total_ps += event.duration_ps
        self.events += 1
        if not event.run:
            self.runs += 1
            self.span_ps += event.duration_ps
            return
        if not self.open_runs:
            self.origin_ps = event.start_ps
        start = event.start_ps - self.origin_ps
        end = start + event.duration_ps
        if not -_LONGEST_PS < start <= end < _LONGEST_PS:  # only a damaged trace lasts for months
            start, end = 0, min(event.duration_ps, _LONGEST_PS)
        self.open_runs.extend((hash(event.run), start, end))

    def end_plane(self) -> None:
        ids, starts, ends = (memoryview(self.open_runs)[k::3] for k in range(3))
        self.open_runs = array("q")
        for _, events in groupby(sorted(range(len(ids)), key=ids.__getitem__), key=ids.__getitem__):
            run = [*events]
            self.runs += 1
            self.span_ps += max(map(ends.__getitem__, run)) - min(map(starts.__getitem__, run))

    def timing(self, module: str, op: str) -> Timing:
        total_us, span_us = self.total_ps / _PS_PER_US, self.span_ps / _PS_PER_US
        return Timing(module, op, total_us=total_us, events=self.events, runs=self.runs, span_us=span_us)


def read_trace(file: File) -> list[TracedProgram]:
    """The programs of which an instruction ran."""
    trace = TraceFile(file)
    protos = dict(modules_in(trace))
    tallies: dict[str, dict[str, _Tally]] = defaultdict(lambda: defaultdict(_Tally))
    in_graphs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    in_flight: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    device = ""
    for plane in _running_planes(trace):
        reader = _PlaneReader(trace, plane, list(protos))
        device = reader.stats(plane.tables.stats).get("gpu_device_name") or plane.tables.name.split(":")[1]
        for event in reader.events(asynchronous=True) if reader.is_tpu else ():
            in_flight[event.program][event.op].append(event.duration_ps / _PS_PER_US)
        for event in reader.events():
            tallies[event.program][event.op].add(event)
            if event.op.startswith(COMMAND_BUFFER):
                in_graphs[event.program][event.kernel].append(event.duration_ps / _PS_PER_US)
        for tally in (tally for ops in tallies.values() for tally in ops.values()):
            tally.end_plane()
    return [
        TracedProgram(
            label,
            read_stored(protos.get(label, b"")),
            file=file.name,
            device=device,
            jax_version=_jax_version(trace),
            timings={op: tally.timing(_bare(label), op) for op, tally in ops.items()},
            graph_kernels=in_graphs[label],
            in_flight=in_flight[label],
        )
        for label, ops in tallies.items()
    ]


def events_of(file: File) -> list[Event]:
    """Every kernel and copy that names an instruction."""
    trace = TraceFile(file)
    return [event for plane in _running_planes(trace) for event in _PlaneReader(trace, plane).events()]


class _PlaneReader:
    """Resolves the ids of one plane."""

    def __init__(self, trace: TraceFile, plane: Plane, labels: Sequence[str] = ()) -> None:
        self.trace, self.plane = trace, plane
        self.names = {entry.key: _text(entry.value.name) for entry in plane.tables.stat_names}
        self.wanted = {key: name for key, name in self.names.items() if name in _STATS}
        self.is_tpu = plane.tables.name.startswith("/device:TPU:")
        self.label_by_id = {label.rpartition("(")[2].rstrip(")"): label for label in labels}

    def stats(self, stats: Any) -> dict[str, str]:
        wanted = self.wanted
        return {wanted[key]: self._value(stat) for stat in stats if (key := stat.metadata_id) in wanted}

    def _value(self, stat: Any) -> str:
        if stat.reference:
            return self.names.get(stat.reference, "")
        return _text(stat.text) or str(stat.unsigned or stat.signed % 2**64)

    def events(self, asynchronous: bool = False) -> Iterator[Event]:
        """A TPU's event for a start is only its launch. The transfer is on a line that XLA's converter skips."""
        described = {
            entry.key: (_text(entry.value.name), _text(entry.value.display_name), self.stats(entry.value.stats))
            for entry in self.plane.tables.events
        }
        for line, events in map(self.trace.line, self.plane.lines):
            title = line.display_name or line.name
            for event in events if (title == _ASYNC_LINE) == asynchronous else ():
                kernel, shown, inherited = described.get(event.metadata_id, ("", "", {}))
                stats = inherited | self.stats(event.stats)
                number = stats.get("program_id", "")
                if "hlo_op" in stats and "hlo_module" in stats and not _INTERNAL_EVENT.fullmatch(kernel):
                    program, op = stats["hlo_module"] + (f"({number})" if number else ""), stats["hlo_op"]
                elif self.is_tpu and title.endswith("XLA Ops"):
                    program = self.label_by_id.get(number, f"({number})")
                    op = (not asynchronous and shown) or kernel.partition(" = ")[0].removeprefix("%")
                else:
                    continue
                yield Event(
                    program,
                    op,
                    kernel,
                    start_ps=line.timestamp_ns * 1000 + event.offset_ps,
                    duration_ps=max(event.duration_ps, 0),
                    run=stats.get("scope_range_id", ""),
                )


def _running_planes(trace: TraceFile) -> list[Plane]:
    for prefix in _PLANES:
        if found := [plane for plane in trace.planes if plane.tables.name.startswith(prefix)]:
            return found
    return []


def _jax_version(trace: TraceFile) -> str:
    """The converter is part of jaxlib, so its version comes first."""
    for plane in trace.planes:
        if plane.tables.name == METADATA_PLANE:
            stats = _PlaneReader(trace, plane).stats(plane.tables.stats)
            return stats.get("jaxlib_version") or stats.get("jax_version", "")
    return ""


def _bare(label: str) -> str:
    return label.rpartition("(")[0] if "(" in label else label


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
