"""The host program's world: its process, handles, memory, streams and communicators."""
