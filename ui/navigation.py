"""Moving between views. The link's query is the truth, and it changes only to a view that opened."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import streamlit as st

from ..ir import File, PassLensError
from ..ir.dumps.runs import run_of
from ..ir.samples import Sample, all_samples, find_sample
from ..passes import configure, find_pass
from ..passes._profile import traced_programs
from ..review.lessons import find_lesson
from ..review.recognising import is_review
from ..review.saved import Review, read_review, review_at
from ..review.view import Query, View
from ..viz.protocol.page import MessageKind, Problem, Restore, Wanted
from ..viz.stage.notes import note_json
from .content import content_key
from .jobs import describe_error
from .launch import LAUNCH
from .workspace import PATH_PREFIX, path_of, reference_to, workspace


@dataclass
class Visit:
    """One browser tab's state."""

    visitor: str = field(default_factory=lambda: secrets.token_hex(8))
    view: View | None = None
    earlier: View | None = None  # the same pass before the last edit or change of options
    problem: Problem | None = None
    restore: Restore | None = None  # a review's notes and position, for the workbench to take
    wanted: Wanted | None = None  # a view with uploads that this server lacks, for the workbench to supply
    lesson_start: str = ""  # changes whenever a lesson is to begin at its first question


def visit() -> Visit:
    found: Visit = st.session_state.setdefault("visit", Visit())
    return found


def go(make: Callable[[], View]) -> bool:
    """Follow a choice in the toolbar. A lesson that is chosen there begins afresh."""
    here = visit()
    opened = show(make)
    if opened and here.view and here.view.lesson:
        here.lesson_start = secrets.token_hex(4)
    return opened


def show(make: Callable[[], View]) -> bool:
    """Open the view that `make` gives. If anything fails, say why and keep the view that is open."""
    here = visit()
    try:
        view = _opened(make())
    except Exception as error:
        report(describe_error(error))
        return False
    if view != here.view:
        keys = ("source", "module", "at", "pass_name")
        comparable = here.view and all(getattr(here.view, key) == getattr(view, key) for key in keys)
        here.earlier = here.view if comparable and not view.lesson else None
    here.view, here.wanted = view, None
    return True


def current_view() -> View:
    """The view in the link, or else the one that is open, or else the one to start on."""
    here = visit()
    query = {key: st.query_params.get_all(key) for key in st.query_params}
    # A widget's callback has already moved on, and the link then lags behind; otherwise the link leads.
    is_new_link = "open" in query and query != st.session_state.get("written_query")
    has_failed = is_new_link and not show(lambda: View.from_query(query))
    if here.view is None and not show(_first_view):
        show(lambda: sample_view(all_samples()[0]))
    assert here.view, here.problem
    if has_failed and _lacks_uploads(query):
        here.wanted = {"id": secrets.token_hex(4), "view": query}
    # The address of a wanted view is left as it is, so that a reload asks for it again.
    if not here.wanted and here.view.to_query() != query:
        query = here.view.to_query()
        st.query_params.from_dict(query)
    st.session_state["written_query"] = query
    return here.view


def _lacks_uploads(query: Query) -> bool:
    try:
        return any(map(workspace().uploads.lacks, View.from_query(query).references))
    except PassLensError:
        return False


def sample_view(sample: Sample) -> View:
    return View(f"sample:{sample.name}").with_pass(sample.pass_name, sample.options)


def path_view(path: str) -> View:
    if path.startswith("sample:"):
        return sample_view(find_sample(path.removeprefix("sample:")))
    return View(reference_to(path))


def upload_view(files: Sequence[File]) -> View:
    if len(files) == 1 and is_review(files[0].read()[:64]):
        return _review_view(read_review(files[0]))
    return View(workspace().uploads.add_files(files))


def _first_view() -> View:
    if LAUNCH.piped:
        view = View(LAUNCH.piped)
    else:
        view = path_view(str(LAUNCH.paths[0])) if LAUNCH.paths else sample_view(all_samples()[0])
    return at_traced_module(replace(view, attached=tuple(map(reference_to, LAUNCH.attached))))


def at_traced_module(view: View) -> View:
    """Whoever opens a traced dump wants the module that ran. A link that names no module still means the largest."""
    is_review_path = view.source.startswith(PATH_PREFIX) and review_at(path_of(view.source))
    is_restored = (restore := visit().restore) and restore["view"] == view.to_query()
    return view if view.module or view.pass_name or is_review_path or is_restored else _traced(view)


def _traced(view: View) -> View:
    view = workspace().revised(view, visit().view)
    source = workspace().source_of(view)
    if len(source.programs) < 2:
        return view
    attached = [file for reference in view.attached for file in workspace().files(reference, view.revision)]
    largest = source.program()
    traced = [each for each in traced_programs(source, attached) if run_of(each) == run_of(largest)]
    return replace(view, module=traced[0].name) if traced and largest not in traced else view


def _review_view(review: Review) -> View:
    adopted = workspace().adopt(review)
    view = _with_known_lesson(adopted.view)
    sources = {reference: workspace().source(reference) for reference in {note.view.source for note in adopted.notes}}
    keys = {reference: content_key(source) for reference, source in sources.items()}
    visit().restore = {
        "id": secrets.token_hex(4),
        "view": view.to_query(),
        "notes": [
            {**note_json(note), "content": keys[note.view.source], "name": sources[note.view.source].name}
            for note in adopted.notes
        ],
        "position": dict(adopted.position),
    }
    return view


def _with_known_lesson(view: View) -> View:
    if not view.lesson or find_lesson(view.lesson, LAUNCH.lessons):
        return view
    report(f"This server has no lesson {view.lesson}, so the pass is shown without its questions.", "report")
    return replace(view, lesson="")


def report(message: str, kind: MessageKind = "error") -> None:
    visit().problem = {"id": secrets.token_hex(4), "message": message, "kind": kind}


def _opened(view: View) -> View:
    if view.source.startswith(PATH_PREFIX) and (review := review_at(path_of(view.source))):
        view = _review_view(review)
    view = workspace().revised(_with_known_lesson(view), visit().view)
    if view.pass_name:
        configure(find_pass(view.pass_name), dict(view.options))
    if workspace().source_of(view).programs:
        workspace().context(view)
    return view
