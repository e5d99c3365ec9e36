"""What a stream becomes besides a `Result`: its own frames, mended ones, or deltas."""
