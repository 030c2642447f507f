"""Launches on the AI Cores: their place in the queues, and findings from the checker's records."""
