"""The command layer: the only code that prints, exits, or knows typer and rich."""
