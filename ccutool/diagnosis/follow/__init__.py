"""Builds the wait graph from the ranks' states, and finds the candidates for the fault."""
