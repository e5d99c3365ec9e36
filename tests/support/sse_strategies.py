"""Hypothesis strategies for raw streams."""

from hypothesis import strategies as st

_WORDS = [
    *(b"\n", b"\r", b"\r\n", b"\n\n", b"\r\n\r\n", b":", b" ", b"\0", b"7"),
    *(b"data", b"data: ", b"data: x\n\n", b"event: ", b"id: ", b"retry: ", b"[DONE]"),
    *(b"\xef\xbb\xbf", "\u2028é🌱".encode(), b"\xff", b"\xe2\x80"),
]

sse_words = st.lists(st.sampled_from(_WORDS) | st.binary(max_size=3), max_size=40)
sse_bytes = sse_words.map(b"".join)
cuts = st.lists(st.integers(0, 100_000), max_size=12)
