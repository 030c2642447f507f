"""Tables and drawings made from results."""
