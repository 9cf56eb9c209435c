"""Starting and stopping the server. `passlens` and `streamlit run app.py` both come through here."""

import gc
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from ..device.worker import close_all
from ..ir import PassLensError
from ..passes import all_passes
from ..viz.graph import warm_up
from .access import AccessMiddleware
from .jobs import describe_error
from .launch import LAUNCH
from .page import page
from .routes import ROUTES
from .widgets import plain
from .workspace import COLLECTION_THRESHOLDS

_CONFIG = Path(__file__).with_name("streamlit.toml")
_USUAL_PORT = 8501
_EVERY_ADDRESS = ("0.0.0.0", "::")


@asynccontextmanager
async def _lifespan(app: st.App) -> AsyncIterator[None]:
    # Streamlit's own setting decides, so `streamlit run app.py --server.address ...` needs the token too.
    LAUNCH.host = st.get_option("server.address") or _EVERY_ADDRESS[0]
    # A click must get its turn soon while a pass runs.
    sys.setswitchinterval(0.001)
    gc.set_threshold(*COLLECTION_THRESHOLDS)
    warm_up()
    threading.Thread(target=all_passes, daemon=True).start()
    link = _link(st.get_option("server.port"))
    print(f"PassLens is at {link}", flush=True)
    if LAUNCH.is_shared:
        print("Whoever has this link can see the paths given at launch. Traffic is not encrypted.", flush=True)
    if LAUNCH.opens_browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    try:
        yield
    finally:
        close_all()


def _show_error(error: Exception) -> bool:
    st.error(plain(describe_error(error)))
    st.link_button("Start again from the first screen", "./")
    return True


APP_PARTS: dict[str, Any] = {
    "routes": ROUTES,
    "middleware": [Middleware(AccessMiddleware)],
    "lifespan": _lifespan,
    "on_script_error": _show_error,
}


def serve(host: str, port: int | None) -> None:
    config = dict(_flattened(tomllib.loads(_CONFIG.read_text(encoding="utf-8"))))
    config |= {"server.address": host, "server.port": _free_port(host, port), "server.headless": True}
    st.App(page, **APP_PARTS).run(config=config)


def _link(port: int) -> str:
    host = socket.gethostname() if LAUNCH.host in _EVERY_ADDRESS else LAUNCH.host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/" + (f"?token={LAUNCH.token}" * LAUNCH.is_shared)


def _free_port(host: str, wanted: int | None) -> int:
    """The port that was asked for, or else the usual one, or any if that is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in (_USUAL_PORT, 0) if wanted is None else (wanted,):
        try:
            with socket.create_server((host, port), family=family) as probe:
                return int(probe.getsockname()[1])
        except OSError as error:
            failure = PassLensError(f"Cannot listen on {host}, port {port}: {error.strerror}")
    raise failure


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
