"""Where in the user's model an op belongs: `jit(step)/transpose(jvp(layer3))/mlp/mul` is in `layer3/mlp`."""

import re
from functools import lru_cache
from itertools import chain, islice

from ..ir import Module, Op
from ..ir.traversal import walk_tree

Scope = tuple[str, ...]

# These wrap the scope that was open when they were applied. Others, such as jit, wrap a function's name.
_TRANSFORM = re.compile(r"(?:jvp|transpose|vmap|pmap|xmap|batch|linearize|remat|checkpoint|custom_[jv][vj]p)\((.*)\)")
_CALL = re.compile(r"[\w.]+\(.*\)")
_PLUMBING = re.compile(
    r"while|body|cond|scan|branch_\d+_fun|closed_call|core_call|checkpoint|remat\d?|rematted_computation|pjit"
    r"|shard_map|shmap_body|custom_[jv][vj]p_call\w*|eval_jaxpr|main|.*->.*"
)
_COMBINED = re.compile(r"(?<![^/])\(([^:]{1,2000}+):")
_SEPARATORS = re.compile(r"[()\[\]/;]")
_KEY = re.compile(r"[^\[\]'\".\\]+")
_NUMBER = re.compile(r"\d+")
_MOST_CHARACTERS = 2000
_DEEPEST = 12


def first_origin(module: Module, op: Op) -> str:
    """A combined collective is named `shared/(a:b:c)` after all that it combines, and the first one counts."""
    origin = module.origin(op)
    if origin.endswith(")") and (combined := _COMBINED.search(origin)):
        origin = origin[: combined.start()] + combined[1]
    return origin[:_MOST_CHARACTERS]


def scope_of(module: Module, op: Op) -> Scope:
    """The named scopes around `op`, outermost first. A parameter's is its path: `("params", "layers[3]")`."""
    origin = first_origin(module, op)
    return _argument_path(origin) if op.kind == "parameter" and "/" not in origin else _named_scopes(origin)


def phase_of(module: Module, op: Op) -> str:
    """`forward` or `backward` for an op of a differentiated function, and "" for any other."""
    origin = first_origin(module, op).partition(";")[0]
    if "transpose(" in origin or "gradient_tape/" in origin:
        return "backward"
    return "forward" if "jvp(" in origin else ""


def family_of(name: str) -> str:
    """What repeated scopes have in common: `layer3` and `layer17` are both `layer*`."""
    return _NUMBER.sub("*", name)


@lru_cache(maxsize=1 << 16)
def _named_scopes(origin: str) -> Scope:
    segments = _segments(origin)[:-1]  # the last segment is the primitive
    return tuple(islice(chain.from_iterable(map(_scopes_in, segments)), _DEEPEST))


@lru_cache(maxsize=1 << 14)
def _scopes_in(segment: str) -> Scope:
    parts = walk_tree([segment], _transformed)
    named = (each for each in parts if each and not _CALL.fullmatch(each) and not _PLUMBING.fullmatch(each))
    return tuple(islice(named, _DEEPEST))


def _transformed(segment: str) -> list[str]:
    return _segments(transform[1]) if (transform := _TRANSFORM.fullmatch(segment)) else []


def _segments(path: str) -> list[str]:
    """Split at the slashes outside brackets. XLA joins the names of merged ops with `;`, and the first one counts."""
    if ";" not in path and not any(map(_depth_after, pieces := path.split("/"))):
        return pieces
    segments, start, depth = [], 0, 0
    for separator in _SEPARATORS.finditer(path):
        mark = separator[0]
        depth += (mark in "([") - (mark in ")]")
        if depth <= 0 and mark in "/;":
            segments.append(path[start : separator.start()])
            start = separator.end()
            if mark == ";":
                return segments
    return [*segments, path[start:]]


@lru_cache(maxsize=1 << 14)
def _depth_after(text: str) -> int:
    return text.count("(") + text.count("[") - text.count(")") - text.count("]")


def _argument_path(origin: str) -> Scope:
    path: list[str] = []
    for key in _KEY.findall(origin):
        if key.isdecimal() and path:
            path[-1] += f"[{key}]"
        else:
            path.append(key)
    return tuple(path[: max(1, len(path) - 1)][:_DEEPEST])
