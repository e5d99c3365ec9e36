"""Read a pattern that `regex` has accepted. Any construct that is not known here is refused."""

import re
from math import inf

import regex

from dialects.edit._patterns import tree
from dialects.edit._patterns.tree import Node, refusal

_REFUSED_FLAGS = {
    regex.REVERSE: "a reverse search, (?r),",
    regex.POSIX: "POSIX matching, (?p),",
    regex.WORD: "Unicode word boundaries, (?w),",
    regex.LOCALE: "the locale's rules, (?L),",
}
_REFUSED_SYNTAX = {
    r"\\[KG]": "{} (write a lookbehind instead)",
    r"\\X": "a grapheme, {},",
    r"\(\?(?:R|[-+]?\d+|&\w+|P[>&]\w+)\)": "recursion, {},",
    r"\(\*[A-Z]+\)": "a backtracking verb, {},",
    r"\(\?\|": "a branch reset, {},",
    r"\(\?\((?:\?|DEFINE)": "a condition that is no group, {},",
    r"\{[\d\s<=+,]*[deis][\d\s<=+,deis]*[:}]": "fuzzy matching, {},",
}
_REFUSED = re.compile("|".join(f"({syntax})" for syntax in _REFUSED_SYNTAX))
_ONE_CHARACTER = (
    r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|0[0-7]{0,2}|[0-7]{3}"
    r"|[NpP]\{[^}]*\}|[pP][CLMNPSZ]|[adDfhnrsStvwW]|[^0-9a-zA-Z])"
)
_LINE_BREAK = r"(?>\r\n|[\n-\r%s])"
_LATE_VERBOSE = re.compile(r"(?:\(\?[\w-]+\))*(?!\(\?[\w-]+\)).+?(\(\?[\w-]*x[\w-]*\))", re.DOTALL)
_Flags = frozenset[str]


def parse(whole: "regex.Pattern[str]", *, was_compiled: bool) -> Node:
    for flag, construct in _REFUSED_FLAGS.items():
        if whole.flags & flag:
            raise refusal(construct)
    flags = {"f"} if whole.flags & regex.V1 else set()
    if was_compiled:
        if late := _LATE_VERBOSE.match(whole.pattern):
            raise _late_flags(late[1])
        flags = {letter for letter in "fimsx" if whole.flags & regex.RegexFlag[letter.upper()]}
    return _Parser(whole.pattern, whole, was_compiled).branches(frozenset(flags))


class _Parser:
    def __init__(self, source: str, whole: "regex.Pattern[str]", was_compiled: bool) -> None:
        self._source, self._whole, self._was_compiled = source, whole, was_compiled
        self._at = self._groups = self._depth = 0
        self._has_begun = False  # with anything but flags

    def branches(self, flags: _Flags) -> Node:
        """Up to the end of the group or pattern."""
        branches: list[list[Node]] = [[]]
        self._depth += 1
        while True:
            self._skip_space(flags)
            if self._take(r"\)|\Z"):
                break
            if self._take(r"\(\?#(?s:\\.|[^)\\])*\)"):
                continue
            if self._take(r"\|"):
                branches.append([])
            elif found := self._take_flags(")"):
                flags = self._changed(flags, found)
            elif counts := self._counts(flags):
                self._skip_space(flags)
                mode = found[0] if (found := self._take("[?+]")) else ""
                body = (branches[-1].pop(),)
                branches[-1].append(tree.Repeat(body, least=counts[0], most=counts[1], mode=mode))
            else:
                self._has_begun = True
                branches[-1].append(self._item(flags))
        self._depth -= 1
        return tree.Branch(tuple(tree.Sequence(tuple(items)) for items in branches))

    def _item(self, flags: _Flags) -> Node:
        if found := _REFUSED.match(self._source, self._at):
            raise refusal([*_REFUSED_SYNTAX.values()][(found.lastindex or 0) - 1].format(found[0]))
        if found := self._take(r"\\[bBmMAZz]"):
            return tree.Anchor(source=found[0])
        if found := self._take(r"[$^]"):
            if "m" in flags:
                return tree.Anchor(source=f"(?m:{found[0]})")
            return tree.Anchor(source=r"\A") if found[0] == "^" else tree.Dollar()
        if flags >= {"f", "i"} and not self._source.startswith("(", self._at):
            raise refusal("full case folding, which (?-f) turns off,")
        if "x" in flags and re.compile(r"\\\d+\s+\d").match(self._source, self._at):
            raise refusal("a space inside a numeric escape")
        if self._take(r"\."):
            return tree.Character(source="(?s:.)" if "s" in flags else ".")
        if found := self._take(_ONE_CHARACTER):
            return _character(found[0], flags)
        if found := self._take(r"\\(\d\d?)|\\g<(\w+)>|\(\?P=(\w+)\)"):
            group = self._number(found[1] or found[2] or found[3])
            return tree.Backreference(group=group, ignores_case="i" in flags)
        if found := self._take(r"\\L<(\w+)>"):
            words = sorted(self._whole.named_lists[found[1]], key=len, reverse=True)
            return self._spelled("|".join(map(re.escape, words)), flags - {"x"})
        if self._take(r"\\R"):
            others = "" if self._whole.flags & regex.ASCII else r"\x85\u2028\u2029"
            return self._spelled(_LINE_BREAK % others, frozenset())
        if self._source.startswith("[", self._at):
            return _character(self._set(), flags)
        if found := self._take(r"[^\\(]"):
            # A digit could otherwise join an escape before it, as in `\0(?:1)`.
            return _character(f"[{found[0]}]" if found[0].isdigit() else re.escape(found[0]), flags)
        return self._group(flags)

    def _group(self, flags: _Flags) -> Node:
        if found := self._take_flags(":"):
            return self.branches(self._changed(flags, found))
        if found := self._take(r"\(\?(<?)([=!])"):
            look = tree.Lookbehind if found[1] else tree.Lookahead
            return look((self.branches(flags),), sign=found[2])
        if self._take(r"\(\?>"):
            return tree.Atomic((self.branches(flags),))
        if found := self._take(r"\(\?\((\w+)\)"):
            parts = (*self.branches(flags).parts, tree.Sequence())
            return tree.Conditional(parts[:2], group=self._number(found[1]))
        if found := self._take(r"\(\?P?<(\w+)>|\((?![?*])"):
            group = self._number(found[1]) if found[1] else self._groups + 1
            self._groups = max(self._groups, group)
            return tree.NumberedGroup((self.branches(flags),), group=group)
        raise refusal(self._source[self._at : self._at + 6] + "…")

    def _counts(self, flags: _Flags) -> tuple[int, float] | None:
        if found := self._take(r"[?*+]"):
            return int(found[0] == "+"), 1 if found[0] == "?" else inf
        spaced = r"\{(?!\s*\})[0-9\s]*,?[0-9\s]*\}"
        if "x" in flags and re.compile(r"\{[\d\s,]*#").match(self._source, self._at):
            raise refusal("a comment inside braces")
        if found := self._take(spaced if "x" in flags else r"\{(?!\})[0-9]*,?[0-9]*\}"):
            least, comma, most = "".join(found[0][1:-1].split()).partition(",")
            return int(least or 0), int(most) if most else inf if comma else int(least)
        return None

    def _set(self) -> str:
        """Sets may nest, so ask `regex` itself which bracket is the last."""
        start = self._at
        while self._take(r"(?s:.)[^]]*(?=\])"):
            source = self._source[start : self._at + 1]
            try:
                regex.compile(source, self._whole.flags & (regex.V0 | regex.V1))
            except regex.error:
                continue
            self._at += 1
            return source
        raise refusal("the set " + self._source[start:])

    def _changed(self, flags: _Flags, found: re.Match[str]) -> _Flags:
        on, off = set(found[1]), set(found[2] or "")
        is_late = self._has_begun and found[0].endswith(")")
        if (on | off) & set("rpwL") or (self._has_begun and (on | off) & set("au")):
            raise refusal(f"the flags {found[0]} for only a part of it")
        if self._was_compiled and is_late and self._depth == 1:
            raise _late_flags(found[0])
        return (flags | on) - off

    def _spelled(self, source: str, flags: _Flags) -> Node:
        return _Parser(source, self._whole, False).branches(flags)

    def _number(self, group: str) -> int:
        return int(group) if group.isdigit() else self._whole.groupindex[group]

    def _skip_space(self, flags: _Flags) -> None:
        if "x" in flags:
            self._take(r"(?:\s|#.*)*")

    def _take_flags(self, end: str) -> re.Match[str] | None:
        return self._take(rf"\(\?((?:[abefiLmprsuwx]|V[01])*)(?:-([a-zA-Z]+))?[{end}]")

    def _take(self, syntax: str) -> re.Match[str] | None:
        if found := re.compile(syntax).match(self._source, self._at):
            self._at = found.end()
        return found


def _late_flags(flags: str) -> ValueError:
    """A compiled pattern reports the flags in force at its end, and not those at its start."""
    return refusal(f"{flags} past its start, unless it is given as a string,")


def _character(source: str, flags: _Flags) -> Node:
    return tree.Character(source=f"(?i:{source})" if "i" in flags else source)
