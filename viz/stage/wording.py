"""Ops in the user's words: what they call each one, and the line of theirs that it came from."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from ...ir import Op
from ...ir.user_code import place
from ...passes import Context
from ...passes._context import shared
from ..picture import clip
from ..protocol import answers
from ..protocol.sizes import BRIEF_TYPE_LENGTH

_LONGEST_NAME = 200
_OP_NAME = re.compile(r"(?<![\w.\['\"-])[\w-]+(?:\.[\w-]+)*")


class Wording:
    def __init__(self, context: Context) -> None:
        self.module, self.names, self.code = context.module, context.user_names, context.user_code
        self.user_name = cache(self._user_name)
        self.place = cache(self._place)
        self.described: dict[Op, answers.OpInModule] = {}  # the inspector's, which each run in a report asks for

    @cached_property
    def arguments_and_results(self) -> list[tuple[str, Op]]:
        """With their names in lower case, for searching."""
        entry, names = self.module.entry, self.names
        named = ((names.argument(op) or names.result_of(op), op) for op in (*entry.arguments, *entry.ops))
        return [(name.lower(), op) for name, op in named if name]

    def _user_name(self, op: Op) -> str:
        name = self.names.of(op)
        return "" if name == op.name else clip(name, _LONGEST_NAME)

    def _place(self, op: Op) -> str:
        frame = self.code.nearest_line(op)
        return place(frame) if frame else ""

    def brief(self, op: Op) -> answers.Brief:
        return {
            "name": op.name,
            "userName": self.user_name(op),
            "place": self.place(op),
            "kind": op.kind,
            "type": clip(op.type, BRIEF_TYPE_LENGTH),
        }

    def briefs(self, names: Iterable[str]) -> dict[str, answers.Brief]:
        return {name: self.brief(op) for name in names if (op := self.module.find(name))}

    def sentence(self, text: str, subjects: Iterable[str]) -> str:
        """With the user's name for each argument among `subjects`, unless the text has that name already."""
        arguments = {name: self.names.argument(op) for name in subjects if (op := self.module.find(name))}
        renamed = {name: own for name, own in arguments.items() if own and own not in text.replace(name, "")}
        return _OP_NAME.sub(lambda found: renamed.get(found[0], found[0]), text) if renamed else text


@shared
def wording_of(context: Context) -> Wording:
    """One for all the runs on a module."""
    return Wording(context)
