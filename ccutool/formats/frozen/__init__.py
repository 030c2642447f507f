"""The evidence taken from a frozen job: stacks, flight recorders and status files."""
