"""The `errors` pass: what the compiler's errors and warnings in the input mean, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...ir import Column, Frame, Module, Op, PassLensError, Role, Step, Table, Trace
from ...ir.dumps.runs import files_since
from ...ir.messages import messages_in_files, model
from ...ir.messages.model import Message
from ...ir.trace import Verdict
from ...ir.units import plural
from ...ir.user_code import place, source_json
from .._base import Pass
from .._context import Context, shared
from .._finding import SEVERITIES, Finding
from .._overview import Breakdown, Contribution, Figure, Missing, Share
from . import memory, others
from .answer import CAPTURE, Answer, as_printed, bare_type, short_origin

_NONE = "The input holds no error or warning that PassLens knows. Open or attach the program's whole standard error."
_WHOLE_RUN = "the whole run"
_LEGEND = (Role("named", "named by the message", "red", "!"),)


class Told(NamedTuple):
    """A message, its answer, and for each op that it quotes, that op's name in the module or ""."""

    message: Message
    answer: Answer
    names: Sequence[str]

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.names)))

    @property
    def buffers(self) -> list[tuple[model.ListedBuffer, str]]:
        listed = self.message.buffers if isinstance(self.message, model.OutOfMemory) else ()
        return list(zip(listed, self.names, strict=False))


@dataclass(frozen=True)
class Errors(Pass[Sequence[Told]]):
    """Explain the errors and warnings in a log: what each means, your line, and what to do next."""

    name = "errors"
    needs_whole_module = False
    finding_rules = (
        *("out-of-memory", "compile-failed", "shared-memory", "xla-error"),
        *("full-resharding", "slow-compile", "wasted-donation", "used-after-donation", "not-checked"),
    )
    question = "What does this error mean?"
    main_view = "picture"
    rule_titles = {"buffer": "A large buffer"}  # noqa: RUF012 (never changed)

    @classmethod
    def why_not(cls, context: Context) -> str:
        return "" if _messages(context) else _NONE

    @classmethod
    def report_options(cls, context: Context) -> Mapping[str, object]:
        return {}

    def run(self, context: Context) -> Trace[Sequence[Told]]:
        told = _told(context)
        if not told:
            raise PassLensError(_NONE)
        first = told[0]
        summary = (
            memory.headline(first.message) if isinstance(first.message, model.OutOfMemory) else first.answer.meaning
        )
        return Trace(
            context.module,
            context.module,
            [step for each in told for step in _steps(each)],
            summary + (f" The log has {plural(len(told) - 1, 'more message')}." if told[1:] else ""),
            {"messages": [*map(_as_json, told)]},
            provenance="recorded",
            tables=[_buffers_table(each) for each in told if each.buffers],
            legend=_LEGEND if any(each.subjects for each in told) else (),
            notes=list(dict.fromkeys(each.answer.advice for each in told)),
            detail=told,
        )

    def findings(self, context: Context) -> Iterator[Finding]:
        has_several = context.source and len(context.source.programs) > 1
        for each in _told(context):
            answer = each.answer
            yield Finding(
                answer.rule,
                answer.severity,
                each.subjects,
                answer.meaning,
                provenance="recorded",
                magnitude=answer.magnitude,
                unit=answer.unit,
                source=answer.source,
                advice=answer.advice,
                gain=answer.gain,
                failed_pass=answer.failed_pass,
                module=(each.message.executable or _WHOLE_RUN) if has_several else "",
                pass_name=self.name,
                identities=((type(each.message).__name__, answer.source),),
            )

    def overview(self, context: Context) -> Iterator[Contribution]:
        told = _told(context)
        for each in [each for each in told if isinstance(each.message, model.OutOfMemory)][:1]:
            assert isinstance(each.message, model.OutOfMemory)
            if each.message.size and each.message.is_fatal and each.message.space != "tensor memory":
                phrase = f"out of memory at {as_printed(each.message.size)}"
                yield Figure("requested_bytes", each.message.size, phrase, "recorded")
            if each.buffers:
                yield _by_line(each)
                yield _buffers_table(each)
        if told and context.module.is_excerpt:
            yield Missing("This is a message without its program. To get that:", CAPTURE)


@shared
def _messages(context: Context) -> list[Message]:
    """A log speaks of the whole run, whichever module is open."""
    messages = messages_in_files(files_since(context.source, context.program)) if context.source else []
    return [*messages, *(each for each in messages_in_files(context.attachments) if each not in messages)]


def _told(context: Context) -> list[Told]:
    """The most severe first."""
    messages, module = _messages(context), context.module
    if not messages:
        return []
    from ...ir.messages.excerpt import op_names

    names = op_names(messages) if module.is_excerpt else {}
    told = []
    for number, message in enumerate(messages):
        ops = [_op_in(module, names.get((number, nth), op.name), op) for nth, op in enumerate(message.quoted)]
        answer = _answer(message, has_module=not module.is_excerpt)
        if not answer.source and ops and ops[0]:
            answer = replace(answer, source=context.user_code.line(ops[0]))
        if isinstance(message, model.CompileError) and message.kernel:
            answer = replace(answer, source=_line_in_kernel(context, message) or answer.source)
        if message.repeats > 1 and answer.severity != "error":
            answer = replace(answer, meaning=f"{answer.meaning} The log says so {message.repeats:,} times.")
        told.append(Told(message, answer, [op.name if op else "" for op in ops]))
    return sorted(told, key=lambda each: SEVERITIES.index(each.answer.severity))


def _line_in_kernel(context: Context, error: model.CompileError) -> Frame | None:
    """Triton names no file, but one that came with the log may have that line."""
    for file in (*context.attachments, *context.offered_files):
        lines = context.user_code.lines_of(file.path)
        for start, line in enumerate(lines):
            number = start + error.kernel_line
            if f"def {error.kernel}(" in line and error.code in " ".join("".join(lines[number - 1 : number]).split()):
                return Frame(file.path, number, function=error.kernel)
    return None


def _op_in(module: Module, name: str, quoted: model.QuotedOp) -> Op | None:
    """A name alone could be another compilation's op."""
    if found := module.find(name):
        return found if module.is_excerpt or found.kind == quoted.kind else None
    return next((op for op in module.walk() if op.kind == quoted.kind), None) if module.is_excerpt else None


def _answer(message: Message, has_module: bool) -> Answer:
    match message:
        case model.OutOfMemory():
            return memory.answer(message, has_module)
        case model.FullResharding():
            return others.resharding(message)
        case model.SlowCompile():
            return others.slow_compile(message)
        case model.UnusableDonation():
            return others.donation(message)
        case model.DeletedArray():
            return others.deleted_array(message)
        case model.CompileError():
            return others.compile_error(message)
        case model.RuntimeFailure():
            return others.runtime_failure(message)
    return others.LAZY_GRAPH


def _steps(told: Told) -> Iterator[Step]:
    answer = told.answer
    subjects = () if told.buffers else told.subjects
    verdict: Verdict = "failed" if answer.severity == "error" else "info"
    yield Step(answer.rule, verdict, subjects, answer.meaning, dict.fromkeys(subjects, "named"))
    for buffer, name in told.buffers:
        sentence, subjects = memory.buffer_sentence(buffer), (name,) if name else ()
        sentence = sentence if buffer.op.name else sentence[0].upper() + sentence[1:]
        yield Step("buffer", "info", subjects, f"{sentence}.", dict.fromkeys(subjects, "named"))


def _buffers_table(told: Told) -> Table:
    columns = (Column("size", "bytes"), Column("padding", "bytes"), Column("line"), Column("name"), Column("type"))
    rows = [
        (
            buffer.size,
            None if buffer.unpadded is None else buffer.padding,
            place(buffer.op.source) if buffer.op.source else "",
            short_origin(buffer.op) or ("an argument" if buffer.op.kind == "parameter" else buffer.op.kind),
            bare_type(buffer.op),
            name or None,
        )
        for buffer, name in told.buffers
    ]
    note = "XLA lists only the largest, and rounds their sizes."
    return Table("Largest buffers", (*columns, Column("op", "op")), rows, "recorded", note)


def _by_line(told: Told) -> Breakdown:
    shares: dict[object, Share] = {}
    for buffer, name in told.buffers:
        source = buffer.op.source
        label = place(source) if source else "arguments" if buffer.op.kind == "parameter" else "(no source line)"
        so_far = shares.get(source or label, Share(label, 0, source=source))
        subjects = (*so_far.subjects, name) if name else so_far.subjects
        shares[source or label] = so_far._replace(value=so_far.value + buffer.size, subjects=subjects)
    ranked = sorted(shares.values(), key=lambda share: -share.value)
    total = sum(share.value for share in ranked)
    return Breakdown("Buffers that the error lists", "line", "bytes", total, ranked, "recorded")


def _as_json(told: Told) -> dict[str, Any]:
    message, answer = told.message, told.answer
    described: dict[str, Any] = {
        "rule": answer.rule,
        "line": message.line,
        "message": answer.meaning,
        "advice": answer.advice,
        "source": source_json(answer.source),
        "executable": message.executable or None,
    }
    if isinstance(message, model.OutOfMemory):
        described |= {"requested_bytes": message.size, "limit_bytes": message.limit, "free_bytes": message.free}
        described["buffers"] = [
            {
                "name": buffer.op.name or None,
                "type": buffer.op.type,
                "bytes": buffer.size,
                "padding_bytes": None if buffer.unpadded is None else buffer.padding,
                "source": source_json(buffer.op.source),
            }
            for buffer in message.buffers
        ]
    return described
