"""What translating a request needs in every dialect. It loads on first use."""
