"""Bytes written as text: plain hex, C arrays, xxd, hexdump, od and gdb's `x/`."""
