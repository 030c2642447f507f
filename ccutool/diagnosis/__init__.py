"""From every rank's areas and logs to the rank and call at fault."""
