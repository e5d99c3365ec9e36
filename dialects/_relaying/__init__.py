"""What a relay sends: upstream's frames, mended ones, or another dialect's."""
