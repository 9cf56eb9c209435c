"""Choosing inputs: what to open, what to attach to it, and what to compare it with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from ..ir import File, PassLensError
from ..ir.samples import all_samples
from ..passes import pass_for
from ..review.recognising import is_review
from ..review.saved import read_review
from ..review.view import View
from .choosers import Labels, place_choosers
from .launch import LAUNCH
from .navigation import at_traced_module, go, path_view, sample_view, upload_view
from .widgets import action, is_open, menu, plain
from .workspace import workspace

Use = Callable[[View], View]  # from the view of what was chosen to the view to show


def open_menu() -> None:
    with menu("Open", icon=":material/folder_open:", type="primary"):
        samples, path, upload, paste = st.tabs(["Sample", "Path", "Upload", "Paste"])
        with samples, st.container(horizontal=True, gap="small", key="samples"):
            for sample in all_samples():
                with st.container(width=208, gap=None):
                    show = partial(sample_view, sample)
                    action(plain(sample.title), show, key=f"sample-{sample.name}", type="tertiary")
                    st.caption(plain(sample.summary))
        with path:
            _path_form("open", "A file, a dump folder, an archive or a review", lambda chosen: chosen)
        with upload:
            _uploader("open", "IR, a dump's files, an archive or a review", lambda chosen: chosen)
            _uploader("open-folder", "A dump folder (an archive of it is quicker)", lambda chosen: chosen, folder=True)
        with paste, st.form("paste", border=False):
            st.text_area(
                "HLO, Triton IR or an error, as it is: log prefixes and fences are mended", key="pasted", height=260
            )
            st.form_submit_button("Open the text", on_click=_submit, args=("Open", _pasted_view))


def inputs_menu(view: View) -> None:
    def attach(chosen: View) -> View:
        return replace(view, attached=tuple(dict.fromkeys((*view.attached, chosen.source))), lesson="")

    def compare(chosen: View) -> View:
        return view.with_other_run(chosen).with_pass(pass_for("comparison").name)

    count = len(view.attached) + bool(view.against)
    with menu("Attach", f"Attach ({count})" if count else None):
        attaching, comparing = st.tabs(["Profile, recording or source", "Another run to compare"])
        with attaching:
            for reference in view.attached:
                rest = tuple(each for each in view.attached if each != reference)
                name = plain(workspace().title_of(reference, view.references))
                action(f"Remove {name}", partial(replace, view, attached=rest), key=reference)
            _path_form("attach", "A profile, a trace, a plan recording, an autotune log or a .py file", attach)
            _uploader("attach", "Or upload it", attach)
        with comparing:
            if view.against:
                _other_run(view)
            _path_form("compare", "The other run's dump, module or review, or sample:NAME", compare)
            _uploader("compare", "Or upload it", compare)


def _other_run(view: View) -> None:
    def moved(module: str, at: str) -> View:
        return view.with_other_run(View(view.against, module, at))

    if is_open("Attach"):
        with st.container(horizontal=True, gap="xsmall"):
            labels = Labels("Other run's module", "Other run's snapshot")
            place_choosers(workspace().baseline(view), labels, moved, view.references)
    name = plain(workspace().title_of(view.against, view.references))
    action(f"Stop comparing with {name}", lambda: view.inputs.with_other_run(View("")))


def _path_form(key: str, label: str, use: Use) -> None:
    def named(path: str) -> View:
        chosen = path_view(path)
        view = workspace().reopened(use(chosen), chosen.source)
        return at_traced_module(view) if key == "open" else view

    def typed() -> View:
        return named(_unquoted(st.session_state[f"{key}-path"]))

    menu_name = "Open" if key == "open" else "Attach"
    with st.form(f"{key}-form", border=False):
        st.text_input(label, key=f"{key}-path", placeholder="A path on the server")
        st.form_submit_button(f"{key.capitalize()} the path", on_click=_submit, args=(menu_name, typed))
    for k, path in enumerate(LAUNCH.paths if key != "attach" else ()):
        chosen = partial(named, str(path))
        action(plain(str(path)), chosen, key=f"{key}-given-{k}", type="tertiary", closes=menu_name)


def _uploader(key: str, label: str, use: Use, folder: bool = False) -> None:
    # A new key empties the widget, which lets Streamlit free its copy of the files.
    widget = f"{key}-upload-{st.session_state.get('uploads', 0)}"

    def uploaded() -> View:
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
        files = [File(each.name, each.size, each.getvalue) for each in st.session_state[widget]]
        return use(at_traced_module(upload_view(files)) if key.startswith("open") else _second_input(files))

    def on_change() -> None:
        if st.session_state[widget]:
            _submit("Open" if key.startswith("open") else "Attach", uploaded)

    if folder:
        st.file_uploader(label, accept_multiple_files="directory", key=widget, on_change=on_change)
    else:
        st.file_uploader(label, accept_multiple_files=True, key=widget, on_change=on_change)


def _second_input(files: Sequence[File]) -> View:
    """A review that is uploaded next to the open input gives its module, and keeps its notes to itself."""
    if len(files) == 1 and is_review(files[0].read()[:64]):
        return workspace().adopt(read_review(files[0])).view
    return View(workspace().uploads.add_files(files))


def _submit(menu_name: str, make: Callable[[], View]) -> None:
    go(make)
    st.session_state[f"menu-{menu_name}"] = False


def _pasted_view() -> View:
    return View(workspace().uploads.add_text("pasted", st.session_state["pasted"]))


def _unquoted(typed: str) -> str:
    path = typed.strip().strip("\"'")
    if not path:
        raise PassLensError("Type a path first.")
    return path
