"""Generated HLO in XLA's printed layout, about the size and shape of an optimised transformer's training step."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

LAYERS = 96

_TYPE = "f32[512,512]{1,0}"
_WEIGHTS = ("qkv", "out", "gate", "up", "down", "gain")
_KINDS = ("multiply", "add", "subtract", "maximum", "divide")
_CONFIG = (
    ', backend_config={"operation_queue_id":"0","force_earliest_schedule":false,"reification_cost":[],'
    '"device_type":"DEVICE_TYPE_INVALID"}'
)
_SNAPSHOTS = 125
_SNAPSHOTS_BETWEEN_CHANGES = 12  # of one fusion
_REFERENCE = re.compile(r"%[\w.\-]+")
_LAYOUT = re.compile(r"\{[^{}]*\}")
_PARAMETER = re.compile(r"(?<= parameter\()\d+")
_LAYER = re.compile(r"(?:(?<=layer)|(?<=layers'\]\[))\d+")
_DEFINITION = re.compile(r"  (ROOT )?(%[\w.\-]+) = (.*?) ([a-z][\w\-]*)\(")


class _Writer:
    def __init__(self, output: TextIO, snapshot: int) -> None:
        self.output = output
        self.snapshot = snapshot
        self.entry: list[str] = []
        self.parameters = 0

    def add(self, stem: str, expression: str, origin: str, config: str = "") -> str:
        name = f"{stem}.{len(self.entry)}"
        self.entry.append(_line(name, expression, origin) + config)
        return f"%{name}"

    def parameter(self, origin: str) -> str:
        self.parameters += 1
        return self.add("argument", f"parameter({self.parameters - 1})", origin)

    def fusion(self, operands: Sequence[str], origin: str) -> str:
        number = len(self.entry)
        revision = (self.snapshot + number) // _SNAPSHOTS_BETWEEN_CHANGES
        names = [f"param_{k}.{number}" for k in range(len(operands))]
        signature = ", ".join(f"{name}: f32[512,512]" for name in names)
        lines = [_line(name, f"parameter({k})", "") for k, name in enumerate(names)]
        for k in range(11):
            kind = _KINDS[(k + revision * (k == 5)) % len(_KINDS)]
            names.append(f"{kind}_{k}.{number}")
            lines.append(_line(names[-1], f"{kind}(%{names[-2]}, %{names[k % len(operands)]})", origin))
        lines[-1] = "  ROOT" + lines[-1][1:]
        self.output.write(f"%fused.{number} ({signature}) -> f32[512,512] {{\n" + "\n".join(lines) + "\n}\n\n")
        return self.add("fusion", f"fusion({', '.join(operands)}), kind=kLoop, calls=%fused.{number}", origin, _CONFIG)

    def block(self, value: str, others: Sequence[str], scope: str) -> list[str]:
        """A chain of fusions, each of which also reads one of `others`."""
        results = []
        for k, other in enumerate(others):
            origin = f"jit(train_step)/{scope}/{'attention' if k < len(others) / 2 else 'mlp'}/mul"
            value = self.fusion([value, other], origin)
            if k % 2:
                value = self.add("bitcast", f"bitcast({value})", origin)
            results.append(value)
        return results


def _line(name: str, expression: str, origin: str) -> str:
    source = f'op_name="{origin}" ' if origin else ""
    return f'  %{name} = {_TYPE} {expression}, metadata={{{source}scheduling_name="{name}"}}'


def write_module(path: Path, layers: int = LAYERS, snapshot: int = 0) -> None:
    """Forward layers, backward layers that read their activations, and an optimiser."""
    with path.open("w", encoding="utf-8") as output:
        output.write("HloModule jit_train_step, is_scheduled=true\n\n")
        writer = _Writer(output, snapshot)
        value = writer.parameter("batch")
        saved = []
        for layer in range(layers):
            weights = [writer.parameter(f"params['layers'][{layer}]['{name}']") for name in _WEIGHTS]
            activations = writer.block(value, (weights * 4)[:22], f"jvp(layer{layer})")
            saved.append((layer, weights, activations))
            value = activations[-1]
        results = []
        for layer, weights, activations in reversed(saved):
            gradients = writer.block(value, activations[::-1], f"transpose(jvp(layer{layer}))")
            value = gradients[-1]
            for name, weight, gradient in zip(_WEIGHTS, weights, gradients[3::3], strict=False):
                moments = [writer.parameter(f"{moment}['layers'][{layer}]['{name}']") for moment in "mv"]
                results.append(writer.fusion([weight, gradient, *moments], "jit(train_step)/adam/sub"))
        types = [_TYPE] * len(results)
        output.write(
            _opening([_TYPE] * writer.parameters, types) + "\n".join(writer.entry) + "\n" + _root(results, types)
        )


def write_dump(folder: Path) -> None:
    """A two-layer model through many passes, each of which changes a few fusions."""
    folder.mkdir(parents=True, exist_ok=True)
    passes = [f"{k:04}.pipeline.after_pass-{k}.before_pass-{k + 1}" for k in range(_SNAPSHOTS - 2)]
    for snapshot, stage in enumerate(("before_optimizations", *passes, "sm_9.0a_gpu_after_optimizations")):
        write_module(folder / f"module_0000.jit_train_step.{stage}.txt", 2, snapshot)


def write_multiplied(source: Path, target: Path, times: int) -> None:
    """One module with `times` renamed copies of a printed module's computations, and their entries side by side."""
    with source.open(encoding="utf-8") as lines:
        layers = 1 + max((int(found) for line in lines for found in _LAYER.findall(line)), default=0)
    parameters: dict[int, str] = {}
    root = result = ""
    for line in _lines(source, of_entry=True):
        if found := _DEFINITION.match(line):
            if found[1]:
                root, result = found[2], found[3]
            if number := _PARAMETER.search(line):
                parameters[int(number[0])] = found[3]

    def copied(line: str, copy: int) -> str:
        line = _REFERENCE.sub(rf"\g<0>.c{copy}", line) if copy else line
        return _LAYER.sub(lambda found: str(int(found[0]) + copy * layers), line)

    def renumbered(line: str, copy: int) -> str:
        return _PARAMETER.sub(lambda found: str(int(found[0]) + copy * len(parameters)), line)

    with target.open("w", encoding="utf-8") as output:
        output.write(f"HloModule times_{times}, is_scheduled=true\n")
        for copy in range(times):
            # Only the first copy has the tables of source locations, which precede the computations.
            has_begun = not copy
            for line in _lines(source, of_entry=False):
                if has_begun := has_begun or line.startswith("%"):
                    output.write(copied(line, copy))
        output.write(_opening([parameters[number] for number in sorted(parameters)] * times, [result] * times))
        for copy in range(times):
            for line in _lines(source, of_entry=True):
                output.write(renumbered(copied(line, copy), copy).replace("  ROOT ", "  ", 1))
        output.write(_root([copied(root, copy) for copy in range(times)], [result] * times))


def write_edited(source: Path, target: Path) -> None:
    """The same module, but that one `multiply` from its middle is an `add`."""
    with source.open(encoding="utf-8") as lines:
        places = [number for number, line in enumerate(lines) if " multiply(" in line]
    with source.open(encoding="utf-8") as lines, target.open("w", encoding="utf-8") as output:
        for number, line in enumerate(lines):
            is_chosen = places and number == places[len(places) // 2]
            output.write(line.replace(" multiply(", " add(", 1) if is_chosen else line)


def write_renamed(source: Path, target: Path) -> None:
    """The same module, with names that say nothing of the old ones."""
    names: dict[str, str] = {}
    with source.open(encoding="utf-8") as lines, target.open("w", encoding="utf-8") as output:
        for line in lines:
            output.write(_REFERENCE.sub(lambda found: names.setdefault(found[0], f"%n{len(names)}"), line))


def middle_op(path: Path) -> str:
    """A fusion or dot from the middle of the entry computation, or "" if there is none."""
    found = (_DEFINITION.match(line) for line in _lines(path, of_entry=True))
    names = [each[2][1:] for each in found if each and each[4] in ("fusion", "dot")]
    return names[len(names) // 2] if names else ""


def _lines(path: Path, of_entry: bool) -> Iterator[str]:
    """The entry's instructions, or all else but the header. A line at a time, so that this process stays small."""
    in_entry = False
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("ENTRY ") or (in_entry and line.startswith("}")):
                in_entry = not in_entry
            elif in_entry == of_entry and not line.startswith("HloModule "):
                yield line


def _opening(parameters: Sequence[str], results: Sequence[str]) -> str:
    signature = ", ".join(f"argument.{number}: {type}" for number, type in enumerate(parameters))
    return "ENTRY %main " + _LAYOUT.sub("", f"({signature}) -> ({', '.join(results)})") + " {\n"


def _root(names: Sequence[str], types: Sequence[str]) -> str:
    return f"  ROOT %outputs.{len(names)}_parts = ({', '.join(types)}) tuple({', '.join(names)})\n}}\n"
