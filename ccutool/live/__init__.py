"""Finds a running job, samples it, and packs its evidence. Nothing here judges."""
