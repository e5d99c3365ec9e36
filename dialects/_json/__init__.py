"""JSON that may be anything at all: reading it, writing it, and counting its memory."""
