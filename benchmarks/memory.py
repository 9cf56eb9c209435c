"""Memory on large inputs: reading a trace, and a server that opens one large module after another.

python -m passlens.benchmarks.memory trace TRACE.xplane.pb [MEGABYTES]
python -m passlens.benchmarks.memory server MODULE [COUNT]
"""

import gc
import os
import sys
import tempfile
import time
from pathlib import Path

from ..ir.profiles.planes import messages
from . import processes

_PARSE_WHOLE = (
    "import sys; from passlens.ir.profiles.planes import messages\n"
    "messages()['XSpace'].FromString(open(sys.argv[1], 'rb').read())"
)


def lengthened(trace: Path, megabytes: int) -> bytes:
    """The same trace, with each line's events repeated as a longer job's would be."""
    space = messages()["XSpace"].FromString(trace.read_bytes())
    times = megabytes * 10**6 // sum(line.ByteSize() for plane in space.planes for line in plane.lines)
    for plane in space.planes:
        keys = {entry.key for entry in plane.stat_names if entry.value.name == b"scope_range_id"}
        for line in plane.lines:
            step = messages()["XLine"](events=line.events)
            runs = [stat for event in step.events for stat in event.stats if stat.metadata_id in keys]
            for _ in range(times - 1):
                for stat in runs:  # each run of an instruction has an id of its own
                    stat.signed += 1 << 24
                line.MergeFromString(step.SerializeToString())
    data: bytes = space.SerializeToString()
    return data


def trace(path: str, megabytes: str = "500") -> None:
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder) / "long.xplane.pb"
        if not os.fork():  # so that making it is no part of any peak below
            long.write_bytes(lengthened(Path(path), int(megabytes)))
            os._exit(0)
        os.wait()
        size = long.stat().st_size
        commands = {
            "passlens profile": (sys.executable, "-P", "-m", "passlens.cli", "profile", str(long)),
            "protobuf, parsing it whole": (sys.executable, "-P", "-c", _PARSE_WHOLE, str(long)),
        }
        for title, cost in processes.measure_in_turn(commands, 1, os.environ).items():
            share = f"{cost.peak_bytes / size:.2f}x the trace's {size / 1e6:.0f} MB"
            print(f"{title}: {cost.cpu_seconds:.1f} s of CPU, {share}")


def server(path: str, count: str = "40") -> None:
    """Each copy is a module of its own, down to its computations, which equal texts would share."""
    from ..review.view import View
    from ..ui.jobs import GrowingJob
    from ..ui.workspace import COLLECTION_THRESHOLDS, reference_to, workspace
    from ..viz.stage.findings import findings_of
    from ..viz.stage.overview import growing_overview

    gc.set_threshold(*COLLECTION_THRESHOLDS)
    text = Path(path).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1, int(count) + 1):
            file = Path(folder) / f"{number}.hlo"
            file.write_text(text.replace('op_name="', f'op_name="m{number}/'), encoding="utf-8")
            view, start = workspace().revised(View(source=reference_to(file))), time.perf_counter()
            workspace().run(view).staged()[1].drawing(None, "", "")
            workspace().job("overview", view, growing_overview, GrowingJob).result()
            workspace().job("findings", view, findings_of).result()
            workspace().trace(view.with_pass("buffers", {"xla_seconds": 0}))
            file.unlink()
            if number % max(int(count) // 10, 1) == 0:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
                print(f"{number} opened: {resident / 1e6:.0f} MB, the last in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    {"trace": trace, "server": server}[sys.argv[1]](*sys.argv[2:])
