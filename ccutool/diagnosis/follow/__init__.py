"""From states to the wait graph, and to the candidates for the fault."""
