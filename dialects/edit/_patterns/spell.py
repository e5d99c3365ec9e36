"""Write the patterns that a stream needs, from the tree of the caller's.

The *wary* pattern tries the same steps in the same order as the caller's. But a step that needs a
character beyond the end of the text succeeds and sets the group `open`, and so do all later steps.
So a wary match with `open` set is an attempt that more text could change. Any other outcome, match
or failure, is the caller's pattern's, whatever follows. It never backtracks more than that does.

The partial matching of `regex` cannot serve: it misses some such attempts, and prefers a whole
match to them.
"""

from dataclasses import replace
from math import inf

from dialects.edit._patterns import tree
from dialects.edit._patterns.tree import Node, refusal, walk, width

_ANY = "(?s:.)"
_OPEN = r"\Z(?P<open>)"


class Speller:
    def __init__(self, root: Node) -> None:
        self._nodes = list(walk(root))
        uses = (tree.Backreference, tree.Conditional)
        self._used_groups = {node.group for node in self._nodes if isinstance(node, uses)}
        self._root = root if self._used_groups else self._once_per_run(root, "")
        self.skips_runs = self._root != root
        self.lookbehinds = [node for node in self._nodes if isinstance(node, tree.Lookbehind)]

    def plain(self) -> str:
        """It matches what the caller's does."""
        return self._plain(self._root)

    def wary(self) -> str:
        source = self._wary(self._root, is_first=True)
        return source if _OPEN in source else f"{source}(?:|{_OPEN})"

    def context(self) -> str:
        """Matches, backwards, all that anchors and lookbehinds can see of the text before."""
        inner = [node for look in self.lookbehinds for node in walk(look)]
        if any(isinstance(node, tree.Backreference) for node in inner):
            raise refusal("a backreference inside a lookbehind")
        count = 1 + sum(width(look.parts[0], unbounded=0) for look in self.lookbehinds)
        runs = [node for node in inner if isinstance(node, tree.Repeat) and node.most == inf]
        if not runs:
            return f"(?r){_ANY}{_times(0, count)}"
        return f"(?r)(?:{_ANY}?{_any_of(runs)}*){_times(0, count)}"

    def _plain(self, node: Node) -> str:
        match node:
            case tree.Character(source=source) | tree.Anchor(source=source):
                return source
            case tree.Dollar():
                return "$"
            case tree.Backreference(group=group):
                return f"(?{'i' * node.ignores_case}:(?P=g{group}))"
        return self._around(node, [self._plain(part) for part in node.parts])

    def _around(self, node: Node, parts: list[str]) -> str:
        body = "".join(parts)
        match node:
            case tree.Branch():
                return f"(?:{'|'.join(parts)})"
            case tree.Atomic():
                return f"(?>{body})"
            case tree.NumberedGroup(group=group) if group in self._used_groups:
                return f"(?P<g{group}>{body})"
            case tree.Conditional(group=group):
                return f"(?(g{group}){'|'.join(parts)})"
            case tree.Lookahead(sign=sign):
                return f"(?{sign}{body})"
            case tree.Lookbehind(sign=sign):
                return f"(?<{sign}{body})"
            case tree.Repeat():
                return f"(?:{body}){_times(node.least, node.most)}{node.mode}"
        return body

    def _wary(self, node: Node, is_first: bool = False) -> str:
        """A first step needs no care for the end, since an attempt that starts there holds no text.

        That lets `regex` skip to the characters with which a match can start.
        """
        match node:
            case tree.Sequence():
                parts = []
                for part in node.parts:
                    parts.append(self._wary(part, is_first))
                    is_first = is_first and _stays_in_place(part)
                return "".join(parts)
            case tree.Branch() | tree.Atomic() | tree.NumberedGroup() | tree.Conditional():
                return self._around(node, [self._wary(part, is_first) for part in node.parts])
            case tree.Repeat():
                return self._wary_repeat(node, is_first)
        if is_first and (isinstance(node, tree.Character) or _stays_in_place(node)):
            return self._plain(node)
        return f"(?:{self._short_rest(node)}{_OPEN}|{self._plain(node)})"

    def _wary_repeat(self, node: tree.Repeat, is_first: bool) -> str:
        body = node.parts[0]
        if not isinstance(body, tree.Character):
            source = self._around(node, [self._wary(body)])
        elif node.least > is_first:
            too_few = f"{body.source}{_times(int(is_first), node.least - 1)}"
            source = f"(?:{too_few}{_OPEN}|{self._plain(node)})"
        else:
            source = self._plain(node)
        wants_more = node.mode != "?" and node.most > node.least
        return f"{source}(?:{_OPEN}|)" if wants_more else source

    def _short_rest(self, node: Node) -> str:
        """Matches the rest of the text if that is too short to decide the step."""
        match node:
            case tree.Dollar():
                return r"\n?"
            case tree.Lookahead():
                return rf"(?=(?>{self._wary(node.parts[0])})\Z){_ANY}*"
            case tree.Lookbehind() if reach := _reach_ahead(node):
                return f"{_ANY}{_times(0, reach)}"
            case tree.Backreference():
                captures = [each for each in self._nodes if isinstance(each, tree.NumberedGroup)]
                own: list[Node] = [each for each in captures if each.group == node.group]
                most = max(1, *map(width, own)) - 1
                return f"{_any_of(own, node.ignores_case)}{_times(0, most)}"
        return ""

    def _once_per_run(self, node: Node, anchors: str) -> Node:
        """If `\\w+@…` has failed at one letter of a word, it will fail at the later ones.

        Skipping those makes a search through a long word linear, and not quadratic. `anchors` are
        the tests that stand before the node, and that the earlier attempt must have passed.
        """
        match node:
            case tree.Branch() | tree.NumberedGroup():
                parts = tuple(self._once_per_run(part, anchors) for part in node.parts)
                return replace(node, parts=parts)
            case tree.Sequence():
                for at, part in enumerate(node.parts):
                    if not _stays_in_place(part):
                        first = self._once_per_run(part, anchors)
                        return tree.Sequence((*node.parts[:at], first, *node.parts[at + 1 :]))
                    anchors += self._plain(part)
            case tree.Repeat(parts=(tree.Character(source=source),)) if node.most == inf:
                not_tried = tree.Anchor(source=rf"(?<!{anchors}(?:{source}(?!\G))+?)")
                return tree.Sequence((not_tried, node))
        return node


def _times(least: int, most: float) -> str:
    return f"{{{least},{'' if most == inf else int(most)}}}"


def _stays_in_place(node: Node) -> bool:
    """Whether it takes no character, and looks at none beyond the next."""
    if isinstance(node, tree.Lookbehind):
        return not _reach_ahead(node)
    return isinstance(node, tree.Anchor)


def _reach_ahead(lookbehind: Node) -> float:
    """At most how many characters it reads beyond the next one."""
    inner = list(walk(lookbehind))
    reach = sum(width(node.parts[0]) for node in inner if isinstance(node, tree.Lookahead))
    if reach == inf:
        raise refusal("a lookahead of any length inside a lookbehind")
    return reach + any(isinstance(node, tree.Dollar) for node in inner)


def _any_of(nodes: "list[Node] | list[tree.Repeat]", in_any_case: bool = False) -> str:
    """Matches every character that these can take."""
    inner = [each for node in nodes for each in walk(node)]
    sources = sorted({node.source for node in inner if isinstance(node, tree.Character)})
    is_unknown = any(isinstance(node, tree.Backreference) for node in inner)
    if is_unknown or (in_any_case and not all(each.startswith("(?i:") for each in sources)):
        return _ANY
    return f"(?:(?={'|'.join(sources)}){_ANY})"  # plain branches that overlap would backtrack
