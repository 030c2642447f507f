"""Identifies the processes, ranks and runs in the input, and the incident to judge."""
