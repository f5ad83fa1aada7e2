"""What fast loops are made of: the kernel decorator, array types, hashing and SIMD."""
