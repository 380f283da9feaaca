"""PPO for MLP policies in compiled kernels, with the same bits on every CPU.

Three rules keep the bits: no fastmath, no call to BLAS or the C library's mathematics, and every
sum in an order that the code fixes. A compiler may then vectorise only across independent results.
"""
