"""What the two Bedrock dialects share: binary frames, and how a failure is spelled."""
