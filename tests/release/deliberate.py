"""Where today's code differs from the release on purpose.

A row is a stream, a variant, a path and the reason. The first three are as a failure prints them,
and `*` stands for anything. Keep a row narrow: it hides every difference that it matches.

    ("chat/*-c4035e.sse", "editing/redact*", "response.choices.0.logprobs*", "They quoted it."),
"""

DELIBERATE = []
