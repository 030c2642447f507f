"""From a diagnosed hang to a scenario that hangs in the same way."""
