"""The loop that every stream goes through, its fast path, and how a stream ends."""
