"""What the table of Gemini cases cannot say. The expected values are model-labelled."""

import dialects
from fuzz import events as e


def test_a_name_repeated_without_its_id_is_the_same_call():
    """google-genai hands on each named piece as a call, so it cannot judge this one."""
    piece = {"jsonPath": "$.a", "stringValue": "x"}
    stream = e.stream(
        e.parts(e.function_call(name="f", id="c", willContinue=True)),
        e.parts(e.function_call(name="f", partialArgs=[piece]), finish="STOP"),
    )
    calls = dialects.assemble(stream).tool_calls
    assert [(call.id, call.name, call.input) for call in calls] == [("c", "f", {"a": "x"})]


def test_the_routes_colon_may_be_escaped_in_either_case():
    for colon in ("%3a", "%3A"):
        path = f"/v1beta/models/g{colon}streamGenerateContent?alt=sse"
        assert dialects.for_route(path).streaming({}, path)
