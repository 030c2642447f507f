"""Builds the user's files into a program, and maps its addresses back to their lines."""
