"""The rules for bad messages and mismatched calls, shared by diagnosis and simulation."""
