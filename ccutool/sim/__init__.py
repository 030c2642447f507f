"""Simulators, all on one deterministic scheduler."""
