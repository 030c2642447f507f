"""Derives facts from each process's lines, and its state from those facts."""
