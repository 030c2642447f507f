"""Layouts and codecs. Nothing here judges what it reads."""
