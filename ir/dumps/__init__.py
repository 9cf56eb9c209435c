"""Readers for what compilers leave on disk: dump folders, logs and traces."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..model import Module
from ..source import File, Program
from ..stored_files import StoredFile, head_of
from .failures import Complaint, complaints_in_file
from .stage import Stage, credit_of, files_of, is_exact, pipeline_of, title_of
from .triton import folder_programs, trace_programs
from .xla import is_xla_file, xla_programs

__all__ = ["Stage", "credit_of", "files_of", "find_programs", "is_exact", "pipeline_of", "title_of"]

# Only a shortcut: a tree can hold gigabytes of these, and none is a log or a trace.
_NEVER_LOGS = (".pb", ".cubin", ".hsaco", ".so", ".o", ".ptx", ".sass", ".ll", ".llir", ".npy", ".safetensors", ".py")
_LARGE_BYTES = 2**20


def find_programs(
    files: Sequence[File], read_module: Callable[[File], Module], join: Callable[[list[Program]], list[Program]] = list
) -> list[Program]:
    """The programs of every dump, log or trace among `files`, largest first. Lone IR files are not dumps.

    `join` makes one program of those that are records of one compilation.
    """
    found = [*xla_programs(files, read_module), *folder_programs(files, read_module)]
    taken = files_of(program for _, program in found)
    for file in files:
        is_free = file not in taken and not file.name.endswith(_NEVER_LOGS) and not (taken and is_xla_file(file))
        if is_free and not _is_printed_hlo(file):
            found += _logged_programs(file, read_module, is_alone=len(files) == 1)
    programs = _with_messages([program for _, program in found], files)
    by_size = sorted(zip(found, programs, strict=True), key=lambda pair: -pair[0][0])
    named = _named_uniquely([program for _, program in by_size])
    return _with_assembler_failures(join(named), files)


def _logged_programs(file: File, read_module: Callable[[File], Module], is_alone: bool) -> list[tuple[int, Program]]:
    from .mlir_log import log_programs
    from .records import is_fusion_log, module_before_fusion

    data = file.read()
    if not is_fusion_log(data):
        return trace_programs(file, data, read_module) or log_programs(file, data, read_module)
    if is_alone and (carried := module_before_fusion(file)):
        stage = Stage(0, file.name, None, partial(read_module, carried), file, "input")
        return [(carried.size, Program(file.name, [stage], [file]))]
    return []


def _is_printed_hlo(file: File) -> bool:
    """Only a shortcut, which spares a large module being read twice."""
    if not isinstance(file, StoredFile) or file.size < _LARGE_BYTES:
        return False
    return head_of(file).startswith(b"HloModule ") and file.read_at(file.size - 8, 8).rstrip().endswith(b"\n}")


def _with_assembler_failures(programs: list[Program], files: Sequence[File]) -> list[Program]:
    """ptxas runs after the last pass, so its failure is that of a kernel which has PTX and no cubin."""
    stopped = [k for k, each in enumerate(programs) if each.files_ending(".ptx") and not each.files_ending(".cubin")]
    stopped = [k for k in stopped if programs[k].last_ttgir and not programs[k].failure]
    taken, told = files_of(programs) if stopped else set(), list(programs)
    for file in files if stopped else ():
        if file not in taken and not file.name.endswith(_NEVER_LOGS):
            data = file.read()
            for complaint in (each for each in complaints_in_file(data) if each.failure.pass_name == "ptxas"):
                # With standard output in it, the log also has the PTX, which names the kernel.
                left = [k for k in stopped if told[k] is programs[k]]
                named = [k for k in left if f".entry {programs[k].name.partition(' ')[0]}(".encode() in data]
                for k in named[:1] or (left if len(left) == 1 else ()):
                    told[k] = replace(programs[k], failure=complaint.failure, files=[*programs[k].files, file])
    return told


def _with_messages(programs: list[Program], files: Sequence[File]) -> list[Program]:
    """A log that was sent to a file lacks the compiler's message, which a kept standard error beside it may hold."""
    silent = [k for k, program in enumerate(programs) if program.failure and not program.failure.message]
    if not silent:
        return programs
    taken, told = files_of(programs), list(programs)
    for file in files:
        near = [k for k in silent if _folder(programs[k]) == file.path.removesuffix(file.name)]
        is_one_log = len(files_of(programs[k] for k in near)) == 1
        if is_one_log and file not in taken and not file.name.endswith(_NEVER_LOGS):
            for complaint in complaints_in_file(file.read()):
                k = next((k for k in near if told[k] is programs[k] and _is_about(complaint, programs[k])), None)
                if k is not None:
                    told[k] = _told(programs[k], complaint, file)
    return told


def _is_about(complaint: Complaint, program: Program) -> bool:
    assert program.failure
    pass_name = complaint.failure.pass_name
    is_same_pass = pass_name in ("", program.failure.pass_name) or program.failure.pass_name not in complaint.pipeline
    return complaint.kernel in ("", program.name) and is_same_pass


def _told(program: Program, complaint: Complaint, file: File) -> Program:
    assert program.failure
    failure = replace(program.failure, message=complaint.failure.message, source=complaint.failure.source)
    return replace(program, failure=failure, pipeline=complaint.pipeline, files=[*program.files, file])


def _named_uniquely(programs: list[Program]) -> list[Program]:
    """Namesakes are told apart by their folders, and in one folder or log by a number."""
    places: dict[str, set[str]] = {}
    for program in programs:
        places.setdefault(program.name, set()).add(_folder(program))
    seen: Counter[str] = Counter()
    named = []
    for program in programs:
        name = _folder(program) + program.name if len(places[program.name]) > 1 else program.name
        seen[name] += 1
        named.append(replace(program, name=name if seen[name] == 1 else f"{name}#{seen[name]}"))
    return named


def _folder(program: Program) -> str:
    final = program.final
    return final.file.path.removesuffix(final.file.name) if isinstance(final, Stage) and final.file else ""
