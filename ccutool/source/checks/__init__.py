"""What a run says beyond its races and hangs: whether its result is right, and what never ran."""
