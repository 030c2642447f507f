"""Finds the rank and call at fault from every rank's areas and logs."""
