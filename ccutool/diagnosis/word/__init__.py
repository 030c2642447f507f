"""From a verdict to findings."""
