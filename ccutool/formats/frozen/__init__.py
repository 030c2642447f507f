"""What a frozen job can be asked for: stacks, flight recorders and status files."""
