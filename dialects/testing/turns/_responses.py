"""A turn as OpenAI's Responses events."""

from random import Random
from typing import Any

from dialects.testing.turns._records import MODEL, SIGNATURE, Json, Turn, noise


def write(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    head: Json = {"id": f"resp_{noise(rng, 48)}", "object": "response", "created_at": 1_700_000_000}
    head |= {"model": MODEL, "status": "in_progress", "output": [], "usage": None}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    events: list[Json] = []
    output: list[Json] = []

    def add(kind: str, **fields: Any) -> None:
        events.append({"type": f"response.{kind}", "sequence_number": len(events), **fields})

    def deltas(kind: str, pieces: list[str], **where: Any) -> None:
        for piece in pieces:
            padding = {"obfuscation": noise(rng)} if "obfuscation" in habits else {}
            add(f"{kind}.delta", **where, delta=piece, **padding)

    def open_item(**item: Any) -> Json:
        output.append({"id": f"item_{noise(rng, 48)}", "status": "in_progress", **item})
        add("output_item.added", output_index=len(output) - 1, item=output[-1])
        return {"item_id": output[-1]["id"], "output_index": len(output) - 1}

    def close_item(**fields: Any) -> None:
        output[-1] = output[-1] | fields | {"status": "completed"}
        add("output_item.done", output_index=len(output) - 1, item=output[-1])

    add("created", response=head)
    add("in_progress", response=head)
    if turn.reasoning:
        where = open_item(type="reasoning", summary=[]) | {"summary_index": 0}
        part: Json = {"type": "summary_text", "text": "".join(turn.reasoning)}
        add("reasoning_summary_part.added", **where, part=part | {"text": ""})
        deltas("reasoning_summary_text", turn.reasoning, **where)
        add("reasoning_summary_text.done", **where, text=part["text"])
        add("reasoning_summary_part.done", **where, part=part)
        close_item(summary=[part], encrypted_content=SIGNATURE)
    if turn.text:
        where = open_item(type="message", role="assistant", content=[]) | {"content_index": 0}
        part = {"type": "output_text", "text": "".join(turn.text), "annotations": []}
        add("content_part.added", **where, part=part | {"text": ""})
        deltas("output_text", turn.text, **where, logprobs=[])
        add("output_text.done", **where, text=part["text"], logprobs=[])
        add("content_part.done", **where, part=part)
        close_item(content=[part])
    for id, name, pieces in turn.numbered_calls():
        where = open_item(type="function_call", call_id=id, name=name, arguments="")
        deltas("function_call_arguments", pieces, **where)
        add("function_call_arguments.done", **where, arguments="".join(pieces))
        close_item(arguments="".join(pieces))
    usage = {
        "input_tokens": turn.usage["input"],
        "input_tokens_details": {"cached_tokens": turn.usage["cached"], "cache_write_tokens": 0},
        "output_tokens": turn.usage["output"],
        "output_tokens_details": {"reasoning_tokens": turn.usage["reasoning"]},
        "total_tokens": turn.usage["input"] + turn.usage["output"],
    }
    response: Json = head | {"status": "completed", "output": output, "usage": usage}
    if turn.cut_by_limit:
        response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    add(
        response["status"], response=response | ({"output": []} if "empty-output" in habits else {})
    )
    return events, response
