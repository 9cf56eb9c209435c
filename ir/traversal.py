"""Every walk of a graph. A graph is given as a function from a node to the nodes that it leads to.

The walks are written here, since they visit only what they reach, while networkx needs the whole graph built first
(`python -m benchmarks.traversals` compares the two). Questions about cycles go to networkx, which is imported only
then, as that would add a quarter to the time of drawing a large module.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from networkx import DiGraph

Node = TypeVar("Node", bound=Hashable)
Item = TypeVar("Item")
Edge = TypeVar("Edge", bound=Hashable)


def depth_first(
    starts: Iterable[Item], leads_to: Callable[[Item], Iterable[Item]], key: Callable[[Item], Hashable] | None = None
) -> Iterator[Item]:
    """All that is reached, each once and before what it leads to. Items with one `key` count as one."""
    seen: set[object] = set()
    stack = [iter(starts)]
    while stack:
        for item in stack[-1]:
            if (identity := key(item) if key else item) not in seen:
                seen.add(identity)
                yield item
                stack.append(iter(leads_to(item)))
                break
        else:
            stack.pop()


def breadth_first(
    starts: Iterable[Item], leads_to: Callable[[Item], Iterable[Item]], key: Callable[[Item], Hashable] | None = None
) -> Iterator[Item]:
    """As `depth_first`, but the nearest come first."""
    seen: set[object] = set()
    queue = deque([starts])
    while queue:
        for item in queue.popleft():
            if (identity := key(item) if key else item) not in seen:
                seen.add(identity)
                yield item
                queue.append(leads_to(item))


def postorder(starts: Iterable[Node], leads_to: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """All that is reached, each once and after what it leads to. A cycle is cut where it closes."""
    seen: set[Node] = set()
    path: list[Node] = []
    stack = [iter(starts)]
    while stack:
        for node in stack[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                stack.append(iter(leads_to(node)))
                break
        else:
            stack.pop()
            if path:
                yield path.pop()


def walk_tree(roots: Iterable[Item], children: Callable[[Item], Iterable[Item]]) -> Iterator[Item]:
    """Parents before their children, to any depth. Nothing is remembered, so there must be no cycle."""
    stack = [iter(roots)]
    while stack:
        for item in stack[-1]:
            yield item
            stack.append(iter(children(item)))
            break
        else:
            stack.pop()


def walk_indexed(root: Item, elements: Callable[[Item], Sequence[Item]]) -> Iterator[tuple[tuple[int, ...], Item]]:
    """As `walk_tree` from one root, with the positions that lead to each item."""

    def children(placed: tuple[tuple[int, ...], Item]) -> list[tuple[tuple[int, ...], Item]]:
        index, item = placed
        return [((*index, k), element) for k, element in enumerate(elements(item))]

    return walk_tree([((), root)], children) if elements(root) else iter([((), root)])


def longest_paths(nodes: Iterable[Node], edges: Collection[tuple[Node, Node]]) -> dict[Node, int]:
    """The most edges on a path to each node, sources first. The nodes of a cycle count as one."""
    above: dict[Node, list[Node]] = {node: [] for node in nodes}
    for source, target in edges:
        above.setdefault(source, [])
        above.setdefault(target, []).append(source)
    depths: dict[Node, int] = {}
    try:
        for node in postorder(above, above.__getitem__):
            depths[node] = max(map(depths.__getitem__, above[node]), default=-1) + 1
    except KeyError:
        depths = _depths_with_cycles(above, edges)
    return dict(sorted(depths.items(), key=lambda item: item[1]))


def _depths_with_cycles(nodes: Iterable[Node], edges: Iterable[tuple[Node, Node]]) -> dict[Node, int]:
    import networkx as nx

    merged = nx.condensation(_graph(nodes, edges))
    depths = {part: depth for depth, parts in enumerate(nx.topological_generations(merged)) for part in parts}
    return {node: depths[part] for node, part in merged.graph["mapping"].items()}


def heaviest_path(
    ordered: Iterable[Node], before: Callable[[Node], Iterable[Node]], weight: Callable[[Node], float]
) -> tuple[list[Node], float]:
    """The path whose nodes weigh most, and their weight. Each node must come after those `before` it."""
    totals: dict[Node, float] = {}
    for node in ordered:
        totals[node] = weight(node) + max(map(totals.__getitem__, before(node)), default=0)
    path: list[Node] = []
    candidates = [*reversed(totals)]
    while candidates:
        path.append(max(candidates, key=totals.__getitem__))
        candidates = [*before(path[-1])]
    return path[::-1], max(totals.values(), default=0)


def find_cycle(edges: Iterable[tuple[Node, Node]]) -> list[Node]:
    """The nodes of some cycle, or none."""
    import networkx as nx

    try:
        return [edge[0] for edge in nx.find_cycle(_graph((), edges))]
    except nx.NetworkXNoCycle:
        return []


def spanning_edges(edges: Iterable[Edge], ends: Callable[[Edge], tuple[Hashable, Hashable]]) -> set[Edge]:
    """The edges that join two pieces which no earlier edge has joined."""
    pieces: dict[Hashable, list[Hashable]] = {}
    joining = set()
    for edge in edges:
        smaller, larger = sorted((pieces.setdefault(end, [end]) for end in ends(edge)), key=len)
        if smaller is not larger:
            larger += smaller
            pieces.update(dict.fromkeys(smaller, larger))
            joining.add(edge)
    return joining


def _graph(nodes: Iterable[Node], edges: Iterable[tuple[Node, Node]]) -> "DiGraph[Node]":
    import networkx as nx

    graph: DiGraph[Node] = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph
