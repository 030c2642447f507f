"""Groups MoE window dumps by device and run, and judges them."""
