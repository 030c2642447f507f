"""Reads stacks, process samples and recorded calls, and attaches them to a run's processes."""
