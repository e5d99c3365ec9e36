"""What the OpenAI dialects share."""
