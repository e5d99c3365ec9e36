"""What a client makes of a job's output, in a form that two runs can be compared in."""

import json
import re
from base64 import b64decode

# The library reads no clock, so made-up ids are all that differs between two runs.
MADE_UP = re.compile(r"(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])")
CARRIED = re.compile(r"ssesig01([\w+/-]+)")


def outcome(client, output, stream):
    """`client` is the release's package for both sides, so a lenient new reader hides nothing."""
    seen = dict(output)
    if "sent" in seen:
        result = client.assemble(seen.pop("sent"), seen.pop("dialect"), check=False)
        seen |= {
            "status": result.status,
            "error": result.error and result.error.kind,
            "response": result.response,
            "faults": sorted(fault.code for fault in result.faults),
        }
    return _with_numbered_ids(seen, stream.data)


def _with_numbered_ids(seen, upstream):
    """Numbers keep equal ids equal and different ones different. Upstream's own ids stay."""
    numbers = {}

    def number(match):
        if match[0].encode() in upstream:
            return match[0]
        return numbers.setdefault(match[0], f"<made up {len(numbers)}>")

    text = CARRIED.sub(_opened, json.dumps(seen, sort_keys=True))
    return json.loads(MADE_UP.sub(number, text))


def _opened(match):
    """A carried signature in the clear, since it may hold a made-up id."""
    try:
        fields = json.loads(b64decode(match[1], b"-_"))
    except ValueError:
        return match[0]
    return "ssesig01" + json.dumps(json.dumps(fields, sort_keys=True))[1:-1]
