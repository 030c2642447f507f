"""One module a command. Heavy imports stay inside the functions, for start-up time."""
