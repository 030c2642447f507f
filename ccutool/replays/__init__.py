"""Builds a scenario that hangs in the same way as a diagnosed job."""
