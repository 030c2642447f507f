"""Turns a verdict into findings."""
