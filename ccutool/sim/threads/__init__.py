"""Communication threads and their notifies."""
