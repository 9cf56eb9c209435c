"""Groups as nodes, and the stubs that lead from a group's ops to the groups around it."""

from collections import Counter
from collections.abc import Collection, Sequence
from operator import attrgetter

from ...ir import Op, Region
from ...ir.units import plural
from .bodies import opens_by_default
from .framing import Framing
from .groups import INPUTS, Group
from .labels import commonest_kinds, listed, op_item
from .ops import OpDrawer
from .scene import FITS, Arrow, Item, Scene
from .structure import Folding, inputs_of

Path = tuple[Group, ...]  # from the region's group down

_MOST_UNPACKED = 40  # groups show their parts while the picture has no more nodes than this
_MOST_PARTS = 6
_MOST_SINGLED_OUT = 8


def view_of(base: Framing, path: Path) -> Framing:
    return Framing(base.region, grouped=True, group=tuple(group.key for group in path[1:]))


def label_of(group: Group) -> str:
    return f"{group.label} ({group.phase})" if group.phase in ("forward", "backward") else group.label


def draw_groups(scene: Scene, folding: Folding, region: Region, path: Path, important: Collection[str]) -> None:
    """The parts of the last group of `path`."""
    group = path[-1]
    scene.is_list = group.repeats > 1 or (len(group.children) > 40 and len(path) > 1)
    drawer = _GroupDrawer(scene, folding, region)
    parts = {child: [] if scene.is_list else _parts(child) for child in group.children}
    unpack = sum(len(each) or 1 for each in parts.values()) <= _MOST_UNPACKED
    for child in group.children:
        drawer.add((*path, child), parts[child] if unpack or child.repeats > 1 else [])
    loops = [name for name in group.names if opens_by_default(region.by_name[name])]
    for names in (loops, [name for name in group.names if name in important]):
        if len(names) <= _MOST_SINGLED_OUT and not scene.is_list:
            drawer.lift(names)
    drawer.connect(path)


def _parts(group: Group) -> list[list[Group]]:
    """The scopes to show inside a group's box. A repeated group has each once, with all its instances."""
    instances = _instances(group)
    if group.phase == INPUTS:
        return []
    merged: dict[str, list[Group]] = {}
    for instance in instances:
        if not instance.children:
            return []
        for child in instance.children:
            merged.setdefault(child.key if child.is_scope or child.repeats > 1 else "", []).append(child)
    has_scopes = any(_instances(alike[0])[0].is_scope for alike in merged.values())
    return list(merged.values()) if has_scopes and 1 < len(merged) <= _MOST_PARTS else []


def _size(ops: int, repeats: int) -> str:
    if repeats == 1:
        return plural(ops, "op")
    return f"{'~' if ops % repeats else ''}{plural(round(ops / repeats), 'op')} each"


def _instances(group: Group) -> list[Group]:
    instances = group.children if group.repeats > 1 else [group]
    while len(instances) < group.repeats:  # they are in bundles
        instances = [each for bundle in instances for each in (bundle.children if bundle.is_bundle else [bundle])]
    return instances


def _path_to(path: Path, names: Collection[str]) -> Path:
    """Go down as far as one group holds all these ops."""
    first = next(iter(names))
    while child := next((child for child in path[-1].children if first in child.members), None):
        if len(child.names) == 1 or not child.members.issuperset(names):
            break
        path = (*path, child)
    return path


class _GroupDrawer:
    def __init__(self, scene: Scene, folding: Folding, region: Region) -> None:
        self.scene = scene
        self.folding = folding
        self.region = region
        self.middles: dict[str, int] = {}  # where in the text each item is; a repeated one, where its first instance is

    def add(self, path: Path, parts: list[list[Group]]) -> None:
        group = path[-1]
        if len(group.names) == 1 and not group.is_scope:
            self._single_out(group.names[0])
            return
        item = self._item(group.label, group.names, group.repeats, path)
        phase = [group.phase] if group.phase else []
        item.detail = ", ".join([*phase, _size(len(group.names), 1 if parts else group.repeats)])
        if group.phase == INPUTS:
            item.detail, item.classes = plural(len(group.names), "parameter"), ("parameter",)
        elif not (group.phase or group.is_scope or group.repeats > 1):
            item.place = f"IR line {self.folding.module.line(self.region.by_name[group.names[0]]):,}"
        key = self.scene.add(item)
        if not parts:
            self._settle(key, group.names, group.names)
            return
        item.type, item.is_strip = "cluster", True
        self._settle(key, (), group.names)
        for alike in sorted(parts, key=lambda alike: self._middle(alike[0].names)):
            names = [name for each in alike for name in each.names]
            is_named = alike[0].is_scope or alike[0].repeats > 1
            first = _path_to(path, alike[0].names)
            part = self._item(alike[0].label if is_named else "other ops", names, 1, first)
            part.detail = _size(len(names), group.repeats)
            part.parent, part.count = key, alike[0].repeats
            self._settle(self.scene.add(part), names, alike[0].names)

    def lift(self, names: Sequence[str]) -> None:
        """Draw these ops beside their groups, unless that would leave a group empty."""
        homes = self.scene.homes
        left = Counter(homes.values())
        for name in names:
            if left[homes[name]] > 1:
                left[homes[name]] -= 1
                self._single_out(name)

    def _single_out(self, name: str) -> None:
        op = self.region.by_name[name]
        item = op_item(self.folding.module, op)
        item.open = Framing(self.scene.view.region, around=name)
        if self.folding.module.bodies(op):
            item.open = item.open.opening(name)
        self._settle(self.scene.add(item), [name], [name])

    def connect(self, path: Path) -> None:
        scene, homes = self.scene, self.scene.homes
        counts: Counter[tuple[str, str]] = Counter()
        border = Border(scene, path)
        inside, by_name, resolve = path[-1].members, self.region.by_name, self.folding.resolve
        between_homes: list[tuple[str, str]] = []
        for name in path[-1].names:
            op, home = by_name[name], homes[name]
            sources, folded = resolve(self.region, inputs_of(op))
            for each in folded:
                homes.setdefault(each.name, home)
            for source in sources:
                if isinstance(source, Op) and source.name in inside:
                    between_homes.append((homes[source.name], home))
                elif isinstance(source, Op) and not scene.is_list:
                    border.note(source, self._outer(home), is_input=True)
            if len(path) > 1 and not scene.is_list:
                for user in self.folding.consumers(op):
                    if user.name not in inside:
                        border.note(user, self._outer(home), is_input=False)
        for pair, count in Counter(between_homes).items():
            counts[self._ends(*pair)] += count
        scene.arrows.update({pair: Arrow(count=count) for pair, count in counts.items() if pair[0] != pair[1]})
        if not scene.is_list:
            self._simplify_arrows()
        border.add_stubs()

    def _outer(self, key: str) -> str:
        return self.scene.items[key].parent or key

    def _ends(self, source: str, target: str) -> tuple[str, str]:
        """An arrow that crosses a group's box ends there."""
        outer = self._outer(source), self._outer(target)
        return (source, target) if outer[0] == outer[1] else outer

    def _item(self, label: str, names: Sequence[str], repeats: int, path: Path) -> Item:
        kinds = commonest_kinds(map(attrgetter("kind"), map(self.region.by_name.__getitem__, names)))
        title = f"{label}: {plural(len(names), 'op')}\n{kinds}"
        return Item("group", label, "", title, open=view_of(self.scene.view, path), count=repeats)

    def _settle(self, key: str, names: Sequence[str], first: Sequence[str]) -> None:
        self.scene.homes.update(dict.fromkeys(names, key))
        self.middles[key] = self._middle(first)

    def _middle(self, names: Sequence[str]) -> int:
        return sorted([op.start for op in map(self.region.by_name.__getitem__, names)])[len(names) // 2]

    def _simplify_arrows(self) -> None:
        """Groups may feed each other, so some arrows go back. Those that a longer way implies are minor."""
        items, arrows = self.scene.items, self.scene.arrows
        below: dict[str, set[str]] = {key: set() for key in items}
        for source, target in sorted(arrows, key=lambda pair: self.middles[pair[0]] > self.middles[pair[1]]):
            if source in below[target]:
                arrows[source, target].kind = "back"
            elif target not in below[source]:
                gained = below[target] | {target}
                for key, reached in below.items():
                    if key == source or source in reached:
                        reached |= gained
        implied: dict[str, set[str]] = {key: set() for key in items}
        for (source, target), arrow in arrows.items():
            if not arrow.kind:
                implied[source] |= below[target]
        for (source, target), arrow in arrows.items():
            arrow.minor = not items[source].parent and (bool(arrow.kind) or target in implied[source])


class Border:
    """Stubs for what lies outside a group, one for each other group that feeds it or that it feeds."""

    def __init__(self, scene: Scene, path: Path) -> None:
        self.scene = scene
        self.path = path
        self._crossings: dict[tuple[Path, bool], dict[str, list[str]]] = {}

    def note(self, outside: Op, key: str, is_input: bool) -> None:
        for depth in range(len(self.path) - 1, 0, -1):
            for sibling in self.path[depth - 1].children:
                if outside.name in sibling.members:
                    by_item = self._crossings.setdefault(((*self.path[:depth], sibling), is_input), {})
                    by_item.setdefault(key, []).append(outside.name)
                    return

    def add_stubs(self, beside_each: bool = False) -> None:
        """A stub beside each node keeps arrows short, so it is preferred where there is room."""
        scene = self.scene
        if len(scene.items) + sum(map(len, self._crossings.values())) > FITS:
            beside_each = False
        for (path, is_input), by_item in self._crossings.items():
            for keys in [[key] for key in by_item] if beside_each else [list(by_item)]:
                names = {name: None for key in keys for name in by_item[key]}
                stub = scene.add(self._stub(_path_to(path, names), names, is_input, beside_each))
                for key in keys:
                    scene.join(*((stub, key) if is_input else (key, stub)))

    def _stub(self, path: Path, names: Collection[str], is_input: bool, is_small: bool) -> Item:
        view = self.scene.view
        op = path[-1].names[0] if len(path[-1].names) == 1 and not path[-1].is_scope else ""
        label, target = (op, Framing(view.region, around=op)) if op else (_full_label(path), view_of(view, path))
        phase, own_phase = _phase(path), _phase(self.path)
        count = plural(len(names), "input" if is_input else "user")
        title = "\n".join((f"{count} in {label}" + (f" ({phase})" if phase else ""), *listed(list(names))))
        if is_small:
            turn = {"forward": " fwd", "backward": " bwd"}.get(phase, "") if phase != own_phase else ""
            return Item("stub", f"+{len(names):,} {label}{turn}", title=title, open=target, op_beyond=op)
        return Item("stub", label, f"{phase}, {count}" if phase else count, title, open=target, op_beyond=op)


def add_group_stubs(drawer: OpDrawer, ops: Sequence[Op], path: Path) -> None:
    border = Border(drawer.scene, path)
    for source, target in drawer.outside:
        border.note(source, target, is_input=True)
    for op in ops:
        for user in drawer.folding.consumers(op):
            if not drawer.scene.shows(user.name):
                for key in drawer.outlets(op):
                    border.note(user, key, is_input=False)
    border.add_stubs(beside_each=True)


def _phase(path: Path) -> str:
    return next((group.phase for group in path if group.phase in ("forward", "backward")), "")


def _full_label(path: Path) -> str:
    scopes = [group.label for group in path[1:-1] if group.is_scope]
    return "/".join([*scopes[-2:], path[-1].label])
