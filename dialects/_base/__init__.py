"""What the dialects share: base classes, JSON, arguments, faults and error classes."""
