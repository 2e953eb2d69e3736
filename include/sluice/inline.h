// For the functions of the headers that go inside kernels, where a call would cost registers.
#ifndef SLUICE_INLINE
#define SLUICE_INLINE static inline __attribute__((always_inline))
#endif
