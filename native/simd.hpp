// Kernels are written once, as loops and vector types that the compiler vectorises. On x86-64 each is
// compiled for AVX-512, AVX2 and the baseline, and the loader picks one. On ARM the baseline has NEON.
#pragma once

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(ALIGHT_ONE_TARGET)
#if __GNUC__ >= 12
#define ALIGHT_KERNEL __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define ALIGHT_KERNEL __attribute__((target_clones("arch=haswell", "avx2", "default")))
#endif
#else
#define ALIGHT_KERNEL
#endif

#define ALIGHT_INLINE inline __attribute__((always_inline))

#include <cstdint>

namespace alight {

using Float4 = float __attribute__((vector_size(16), aligned(4), may_alias));
using Byte16 = uint8_t __attribute__((vector_size(16), aligned(1), may_alias));

ALIGHT_INLINE Byte16 shuffled(Byte16 bytes, Byte16 order) {
#ifdef __clang__
    return __builtin_shufflevector(bytes, order);
#else
    return __builtin_shuffle(bytes, order);
#endif
}

}  // namespace alight
