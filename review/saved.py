"""A review as one file: a zip of `review.json` and every input. docs/reviews.md gives the format."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any

from ..ir import File, PassLensError, Source
from ..ir.inputs import open_files
from ..ir.storage import write_atomically
from .migration import from_version_1
from .recognising import MANIFEST, is_review_at
from .resolver import Resolver
from .view import Revision, View

FORMAT = "passlens-review"
VERSION = 2
SUFFIX = ".passlens"

_UNSAFE = re.compile(r"[^A-Za-z0-9_.]")


@dataclass(frozen=True)
class Note:
    """Pinned to an op, a step or both, in the view in which it was written."""

    text: str
    view: View
    op: str = ""
    step: int | None = None
    earlier_pass: str | None = None  # if it was written before the files changed: the pass that was open, or ""

    def to_json(self) -> dict[str, Any]:
        earlier = {} if self.earlier_pass is None else {"earlier": {"pass": self.earlier_pass}}
        return {"text": self.text, "view": self.view.to_query(), "op": self.op, "step": self.step, **earlier}

    @staticmethod
    def from_json(note: Mapping[str, Any]) -> Note:
        step = None if note.get("step") is None else int(note["step"])
        earlier = str(note["earlier"]["pass"]) if note.get("earlier") else None
        return Note(str(note["text"]), view_from_json(note["view"]), str(note.get("op") or ""), step, earlier)


def view_from_json(query: Mapping[str, Any]) -> View:
    return View.from_query({key: [str(value) for value in values] for key, values in query.items()})


@dataclass(frozen=True)
class Input:
    name: str
    files: Sequence[File]
    beside: Sequence[File] = ()

    def open(self) -> Source:
        return replace(open_files(self.files, self.name), beside=self.beside)

    @cached_property
    def opened(self) -> Source:
        return self.open()


@dataclass(frozen=True)
class Review(Resolver):
    """It resolves its own references, so it needs nothing from the machine that saved it."""

    view: View
    inputs: Mapping[str, Input]
    notes: Sequence[Note] = ()
    position: Mapping[str, str] = field(default_factory=dict)  # step, selection, graph view and tabs

    @staticmethod
    def gather(resolver: Resolver, view: View, notes: Sequence[Note], position: Mapping[str, str]) -> Review:
        """A review of `view`, with every input that it or a note refers to."""
        views = [view, *(note.view for note in notes)]
        opened = {reference for each in views for reference in (each.source, each.against)}
        inputs = {}
        for reference in dict.fromkeys(reference for each in views for reference in each.references):
            if reference in opened:
                source = resolver.source(reference, view.revision)
                inputs[reference] = Input(source.name, source.files, source.beside)
            else:
                files = resolver.files(reference, view.revision)
                inputs[reference] = Input(files[0].name if files else "", files)
        # The paths of this machine are nobody else's business.
        return Review(view, inputs, notes, position).renamed({old: f"input:{k}" for k, old in enumerate(inputs)})

    def renamed(self, references: Mapping[str, str]) -> Review:
        return Review(
            self.view.renamed(references),
            {references[old]: each for old, each in self.inputs.items()},
            [replace(note, view=note.view.renamed(references)) for note in self.notes],
            self.position,
        )

    def source(self, reference: str, revision: Revision = ()) -> Source:
        return self.inputs[reference].opened

    def files(self, reference: str, revision: Revision = ()) -> Sequence[File]:
        return self.inputs[reference].files

    def write(self, output: IO[bytes]) -> None:
        import zipfile

        members: dict[str, File] = {}

        def listed(files: Iterable[File]) -> list[dict[str, str]]:
            entries = []
            for file in files:
                member = f"files/{len(members)}-{_UNSAFE.sub('_', file.name)[-100:]}"
                members[member] = file
                entries.append({"path": file.path, "member": member})
            return entries

        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "view": self.view.to_query(),
            "position": dict(self.position),
            "notes": [note.to_json() for note in self.notes],
            "inputs": {
                reference: {"name": each.name, "files": listed(each.files), "beside": listed(each.beside)}
                for reference, each in self.inputs.items()
            },
        }
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
            for member, file in members.items():
                archive.writestr(member, file.read())

    def to_bytes(self) -> bytes:
        output = io.BytesIO()
        self.write(output)
        return output.getvalue()

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_bytes())


def review_at(path: str | Path) -> Review | None:
    """The review in this file, or None if it is anything else."""
    file = Path(path)
    return read_review(File(file.name, file.stat().st_size, file.read_bytes)) if is_review_at(file) else None


def read_review(file: File) -> Review:
    from ..ir.inputs.archives import unpack

    members = {member.path: member for member in unpack([file])}
    try:
        manifest = json.loads(members[MANIFEST].read())
        if manifest["format"] != FORMAT:
            raise PassLensError(f"{file.name} is not a PassLens review. Open it as an ordinary input.")
        if manifest["version"] > VERSION:
            raise PassLensError(
                f"{file.name} is a review of format {manifest['version']}, and this PassLens reads up to "
                f"format {VERSION}. Upgrade PassLens to open it."
            )
        return _from_manifest(manifest, members)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError) as error:
        raise PassLensError(
            f"The review {file.name} is damaged ({type(error).__name__}: {error}). Ask for it again."
        ) from None


def _from_manifest(manifest: Mapping[str, Any], members: Mapping[str, File]) -> Review:
    def files(entries: Iterable[Mapping[str, str]]) -> list[File]:
        return [replace(members[entry["member"]], path=str(entry["path"])) for entry in entries]

    review = Review(
        view_from_json(manifest["view"]),
        {
            reference: Input(str(each["name"]), files(each["files"]), files(each["beside"]))
            for reference, each in manifest["inputs"].items()
        },
        [Note.from_json(note) for note in manifest["notes"]],
        {str(key): str(value) for key, value in manifest["position"].items()},
    )
    # A review may come from anyone, so it can name nothing but its own inputs.
    for view in (review.view, *(note.view for note in review.notes)):
        for reference in (view.source, *view.references):
            if reference not in review.inputs:
                raise ValueError(f"it lacks its input '{reference}'")
    return _from_version_1(review) if manifest["version"] == 1 else review


def _from_version_1(review: Review) -> Review:
    @cache
    def migrated(view: View) -> View:
        with suppress(PassLensError):  # a view that does not open says why when it is shown
            return from_version_1(view, review.source(view.source))
        return view

    notes = [replace(note, view=migrated(note.view)) for note in review.notes]
    return replace(review, view=migrated(review.view), notes=notes)
