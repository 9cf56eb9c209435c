"""Opening a path for a command or a script, where it may also be a saved review."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..ir import Source
from ..ir.inputs import open_attachments, open_path
from ..passes import Context
from .recognising import is_review_at

if TYPE_CHECKING:
    from .saved import Review


def open_context(
    path: str | Path | Source,
    module: str | None,
    at: str | int | None,
    attach: Iterable[str | Path],
    *,
    final: bool = False,
) -> Context:
    """`final` is as in `Context.of`."""
    attachments = [file for each in attach for file in open_attachments(each)]
    context = context_in(path if isinstance(path, Source) else open_input(path), module, at, final=final)
    return replace(context, attachments=[*attachments, *context.attachments])


def open_input(path: str | Path, beside: bool = True) -> Review | Source:
    if not is_review_at(path):
        return open_path(path, beside)
    from .saved import review_at

    return review_at(path) or open_path(path, beside)


def context_in(opened: Review | Source, module: str | None, at: str | int | None, *, final: bool = False) -> Context:
    """A review opens at the module that it was saved on, unless another is asked for."""
    if isinstance(opened, Source):
        return Context.of(opened, module, at, final=final)
    view = opened.view
    if module or at is not None:
        view = replace(view, module=module or view.module, at="" if at is None else str(at), applied=())
    return opened.context(view)
