"""A shell call's commands and output, and a patch's diff. Their events are unlike other text's."""

from typing import Any

from dialects._base.building import append
from dialects._json.values import Json, count, mapping, objects, string


def add_to_item(item: Json, event: Json) -> None:
    """Add an event's text to its item. Only a cut stream needs this: `done` has it all."""
    step = event["type"].rpartition(".")[2]
    if item["type"] == "apply_patch_call":
        operation = item["operation"] = mapping(item.get("operation"))
        if step == "delta":
            append(operation, "diff", string(event.get("delta")))
        elif diff := string(event.get("diff")):
            operation["diff"] = diff
        return
    if item["type"] == "shell_call":
        item["action"] = mapping(item.get("action"))
        commands, index = _entry(item["action"], "commands", event, "")
        if step == "delta":
            holder = {"command": commands[index]}
            append(holder, "command", string(event.get("delta")))
            commands[index] = holder["command"]
        elif command := string(event.get("command")):
            commands[index] = command
        return
    outputs, index = _entry(item, "output", event, {"stdout": "", "stderr": ""})
    if step == "done" and (whole := objects(event.get("output"))):
        outputs[index : index + 1] = map(dict, whole)
    elif step == "delta" and type(outputs[index]) is dict:
        for name, text in mapping(event.get("delta")).items():
            append(outputs[index], name, string(text))


def _entry(holder: Json, key: str, event: Json, blank: Any) -> tuple[list[Any], int]:
    """The list at a key, and where in it the event's command is."""
    if type(holder.get(key)) is not list:
        holder[key] = []
    entries = holder[key]
    index = min(count(event.get("command_index")) or 0, len(entries))
    if index == len(entries):
        entries.append(blank)
    return entries, index
