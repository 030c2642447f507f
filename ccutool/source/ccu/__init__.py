"""CCU kernels: their statements as instructions, and their instances, pools and rounds."""
