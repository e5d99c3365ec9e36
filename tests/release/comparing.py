"""Where two outcomes differ, and how to say it."""

from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import NamedTuple

ABSENT = "<absent>"


class Difference(NamedTuple):
    stream: str
    variant: str
    path: str
    was: object
    now: object

    def is_covered_by(self, row):
        path, applies = row[2] if isinstance(row[2], tuple) else (row[2], lambda was, now: True)
        is_there = all(map(fnmatchcase, self[:3], (*row[:2], path)))
        return is_there and applies(self.was, self.now)

    def __str__(self):
        was, now = repr(self.was), repr(self.now)
        parting = next((at for at, (a, b) in enumerate(zip_longest(was, now)) if a != b), 0)
        start = max(0, parting - 40)
        was, now = ("…" * bool(start) + text[start : start + 160] for text in (was, now))
        return f"{self.stream}  {self.variant}  {self.path}\n    was {was}\n    now {now}"


def between_outcomes(was, now):
    """Each place where they differ, as its path and the two values."""
    if "raised" not in was and "raised" not in now:
        yield from between(was, now)
    elif was.get("raised") != now.get("raised"):  # the wording may change
        yield "raised", _exception(was), _exception(now)


def between(was, now, *path):
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            yield from between(was.get(key, ABSENT), now.get(key, ABSENT), *path, key)
    elif isinstance(was, list) and isinstance(now, list) and path not in _CODE_LISTS:
        for index, pair in enumerate(zip_longest(was, now, fillvalue=ABSENT)):
            yield from between(*pair, *path, str(index))
    elif type(was) is not type(now) or repr(was) != repr(now):  # True is not 1, and NaN is NaN
        yield ".".join(path), was, now


_CODE_LISTS = (("faults",), ("dropped",))


def _exception(outcome):
    return "{raised}: {message}".format(**outcome) if "raised" in outcome else ABSENT
