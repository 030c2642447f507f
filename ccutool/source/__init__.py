"""Runs CCU kernels from C++: builds them, hosts the program, and lowers what it records."""
