"""What the fused engine and the compiled simulators are built from, with the same bits on any CPU.

Three rules keep the bits: no fastmath, no call to BLAS or the C library's mathematics, and every
sum in an order that the code fixes. A compiler may then vectorise only across independent results.
"""
