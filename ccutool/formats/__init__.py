"""Layouts and codecs. The checks on what they read are in `rules`."""
