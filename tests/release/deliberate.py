"""Where today's code differs from the release on purpose.

A row is a stream, a variant, a path and the reason. The first three are as a failure prints them,
and `*` stands for anything. Keep a row narrow: it hides every difference that it matches.

    ("chat/*-c4035e.sse", "editing/redact*", "response.choices.0.logprobs*", "They quoted it."),
"""

NO_EVIDENCE = "No recording, report or document shows this shape, so it is an error and not mended."

DELIBERATE = [
    ("bedrock-two-stops-with-the-limit-last", "*", "*", NO_EVIDENCE),
    ("bedrock-text-after-message-stop", "*", "*", NO_EVIDENCE),
    ("bedrock-arguments-in-the-start", "*", "*", NO_EVIDENCE),
    ("chat-choice-index-as-a-float", "*", "*", "The release blended index 1.0 into choice 0."),
]
