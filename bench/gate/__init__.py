"""The regression gate. It needs valgrind and the run-time dependencies, and nothing else."""
