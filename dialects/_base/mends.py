"""Mends that every dialect needs: types, indexes, counts, finish reasons and a call's arguments."""

import math
import os
from typing import Any

from dialects._base.building import meaning_of
from dialects._base.state import State
from dialects._json.arguments import Arguments
from dialects._json.budget import parsed_size, parsing_room
from dialects._json.values import Json, count, dump, whole

_MOST_DIGITS = 18


def wrong_type(state: State, where: str, value: Any, expected: str) -> None:
    """Record a value that the caller discards. Unless it is empty, that makes the stream fail."""
    if value in (None, "", [], {}):
        state.mended("missing-field", where)
    else:
        state.lost("wrong-type", f"{where} is {type(value).__name__}, not {expected}")


def text_at(state: State, holder: Json, key: str, where: str) -> str:
    """The string at a key. Anything else but null is blanked."""
    value = holder.get(key)
    if type(value) is str:
        return value
    if value is not None:
        wrong_type(state, where, value, "a string")
        holder[key] = ""
    return ""


def objects_at(state: State, holder: Json, key: str, where: str) -> list[Json]:
    """The list of objects at a key, cleared of anything else."""
    value = holder.get(key)
    if type(value) is not list:
        if value is not None:
            wrong_type(state, where, value, "a list")
            holder[key] = []
        return []
    for entry in value:
        if type(entry) is not dict:
            break
    else:
        return value
    for entry in value:
        if type(entry) is not dict:
            wrong_type(state, f"{where}[]", entry, "an object")
    value[:] = [entry for entry in value if type(entry) is dict]
    return value


def index_at(state: State, entry: Json) -> int:
    """Make a number of an `index` that is none: 1 for "1" or 1.0, and 0 for anything else."""
    index = entry.get("index")
    if type(index) is str and index.isascii() and index.isdigit() and len(index) <= _MOST_DIGITS:
        index = int(index)
    state.mended("bad-index", "index")
    number = entry["index"] = count(index) or 0
    return number


def renumber(state: State, holder: Json, key: str, position: int) -> None:
    """Clients use an index as a position in a list, so it must be one."""
    if holder.get(key) != position or type(holder[key]) is not int:
        state.mended("bad-index", key)
        holder[key] = position


def whole_counts(state: State, usage: Json) -> None:
    """Round the token counts. GLM scales them for a cache hit, and sends the fraction."""
    for key, value in usage.items():
        if type(value) is dict:
            whole_counts(state, value)
        elif type(value) is float and math.isfinite(value) and not value.is_integer():
            if key.lower().endswith(("tokens", "tokencount")) and "cost" not in key:
                state.mended("fractional-count", f"{key:.40}")
                usage[key] = round(value)


def own_word(state: State, holder: Json, key: str, words: dict[str, str]) -> None:
    """Respell a finish reason that is not this dialect's. `words` has its own, by meaning."""
    if word := words.get(meaning_of(holder[key])):
        state.mended("finish-reason", f"{holder[key]!a:.40}")
        holder[key] = word


class Finishes:
    """Makes each choice's finish reason come once and last, since clients stop reading at it.

    Some gateways put one on every chunk, or after each call. So a repair holds a finish reason for
    one event, and takes it back if the choice goes on. Other outputs write theirs at the end.
    """

    def __init__(self, key: str) -> None:
        self._key = key
        self._held: dict[int, Json] = {}  # entries, by choice
        self._just_finished: set[int] = set()
        self.owed: dict[int, None] = {}
        """The choices that have gone on since their last finish reason."""

    def add(
        self, state: State, choice: int, entry: Json, earlier: Any, says: bool, had_said: bool
    ) -> None:
        """For an entry that has a finish reason, or follows the `earlier` one of its choice.

        `says`: the entry has some output. `had_said`: an earlier event had.
        """
        reason = entry.get(self._key)
        if earlier and (says or reason not in (None, earlier)):
            state.faults.add("late-delta", "after the finish reason")
            if choice in self._held:
                self._erase(self._held.pop(choice))
                state.changed = True
            if state.is_repaired:  # even if it has gone out, so that the last word is a finish
                self.owed[choice] = None
        if not reason:
            return
        self._just_finished.add(choice)
        if reason == earlier and "late-delta" not in state.faults.found:
            state.faults.add("repeated-field", self._key)
        if reason == earlier and choice not in self.owed:
            state.changed = True
            self._erase(entry)
        # A well-formed answer's last token often comes with the reason, and must not wait.
        elif state.is_repaired and (earlier or not (says and had_said)):
            self.owed.pop(choice, None)
            self._held[choice] = entry
            state.hold(self)

    def release(self, state: State, *, has_text: bool) -> None:
        """After each event: stop holding for the choices that it has not finished."""
        if not has_text and "late-delta" in state.faults.found:
            return  # this server's finish reasons mean nothing, and no text is waiting
        kept, self._just_finished = self._just_finished, set()
        self._held = {choice: self._held[choice] for choice in kept & self._held.keys()}
        if not self._held:
            state.release(self)

    def _erase(self, entry: Json) -> None:
        entry[self._key] = None
        if self._key == "finishReason":  # Gemini leaves out what OpenAI writes as null
            del entry[self._key]


def arguments_at(state: State, holder: Json, key: str) -> str:
    """The argument text at a key, where some providers put the object itself."""
    if type(holder.get(key)) is dict:
        state.mended("arguments-type")
        holder[key] = dump(holder[key]).decode()
    return text_at(state, holder, key, key)


def object_from_text(state: State, arguments: str) -> Any:
    """Parse arguments that came as text where an object is due. One event may have thousands."""
    room = parsing_room(state.limit)
    state.parsed_by_mends += parsed_size(arguments.encode(), room)
    if state.parsed_by_mends > room:
        state.faults.lose("unreadable-payload", "arguments pass max_response_size", "limit")
        return None
    return whole(arguments, state.limit)


def add_arguments(state: State, arguments: Arguments, holder: Json, key: str) -> None:
    """Add `holder[key]`, a fragment of a call's JSON, without any repeat or `{}` placeholder."""
    fragment: str = holder[key]
    bare = fragment.strip()
    if bare == "{}" and arguments.blank:
        arguments.placeholder = holder, key
        state.placeholders.add(arguments)
    elif bare:
        if bare[0] == "{" and not arguments.blank:
            fragment = holder[key] = _new_part_of_object(state, arguments, fragment)
        if state.placeholders and fragment:
            if "placeholder-arguments" in state.faults.found:
                state.placeholders.discard(arguments)
            else:  # this server sends no placeholders, so the other calls' `{}` are real
                state.placeholders.clear()
    arguments.add(fragment)


def _new_part_of_object(state: State, arguments: Arguments, fragment: str) -> str:
    """The new part of a later fragment that starts with `{`. For a nested object, all of it."""
    if fragment.strip() == "{}" and arguments.closed():
        state.mended("repeated-arguments")
        return ""
    if arguments.placeholder and arguments.is_braces():
        state.mended("placeholder-arguments")
        if arguments not in state.placeholders:
            state.retraction = "a call's `{}` had gone out before its real arguments came"
        holder, key = arguments.placeholder
        holder[key] = ""
        arguments.reset()
    elif (new := arguments.new_part_of(fragment)) is not None:
        state.mended("repeated-arguments")
        arguments.is_cumulative = True
        return new
    return fragment


def stand_in_id(prefix: str, stream_id: str, *place: object) -> str:
    """An id for a call or an item that has none. `place` tells it from the stream's others.

    Clients pair calls with results across a whole conversation, so it must differ between streams.
    It is derived from the stream's id, if any, so that repairing a stream twice gives the same id.
    """
    import hashlib  # slow to load, and rarely needed

    seed = dump([stream_id, *place]) if stream_id else os.urandom(16)
    return prefix + hashlib.blake2b(seed, digest_size=12).hexdigest()
