"""A test kit for any proxy of LLM streams."""
