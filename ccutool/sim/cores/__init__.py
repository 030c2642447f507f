"""AI cores: flags, barriers and state calls."""
