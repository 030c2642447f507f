"""From each process's lines to facts, and from its facts to its state."""
