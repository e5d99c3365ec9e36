"""A relay with editors: clean events ─▶ deltas ─▶ chain ─▶ aligner ─▶ rewriter ─▶ bytes."""
