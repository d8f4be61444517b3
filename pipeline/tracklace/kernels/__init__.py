"""What compiled code is built from: the decorators, their disk cache, SIMD lanes, records and top-k lists."""
