"""The CCU's formats: instructions, kernels, Xn messages, SQEs and launch tags."""
