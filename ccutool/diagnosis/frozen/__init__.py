"""Stacks, process samples and recorded calls: read, and given to the processes of a run."""
