"""Bytes to frames. Nothing here knows a dialect's events."""
