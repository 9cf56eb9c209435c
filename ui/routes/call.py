"""One request from the workbench, and the function that answers each route of viz/protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...review.view import View
from ...viz.protocol.routes import Answer, Arguments, Route
from ...viz.stage import Stage
from ...viz.stage.answers import ANSWERS
from ..foreground import FOREGROUND
from ..workspace import workspace


@dataclass(frozen=True)
class Call:
    view: View
    visitor: str

    @property
    def stage(self) -> Stage:
        return workspace().run(self.view).staged()[1]


Handler = Callable[[Call, Arguments], Answer]


def _on_stage(work: Callable[[Stage, Arguments], Answer]) -> Handler[Arguments, Answer]:
    def handle(call: Call, asked: Arguments) -> Answer:
        with FOREGROUND.request():
            return work(call.stage, asked)

    return handle


HANDLERS: dict[Route[Any, Any], Handler[Any, Any]] = {route: _on_stage(work) for route, work in ANSWERS.items()}


def handles(route: Route[Arguments, Answer]) -> Callable[[Handler[Arguments, Answer]], Handler[Arguments, Answer]]:
    def register(handler: Handler[Arguments, Answer]) -> Handler[Arguments, Answer]:
        HANDLERS[route] = handler
        return handler

    return register
