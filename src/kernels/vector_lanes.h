/* Operations across the lanes of a vector. */
#ifndef TW_KERNELS_VECTOR_LANES_H
#define TW_KERNELS_VECTOR_LANES_H

#include "kernels/vector.h"

/* f(0), f(1) and so on, for every lane. */
#define FOUR_LANES(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#if LANES == 4
#define EACH_LANE(f) FOUR_LANES(f, 0)
#elif LANES == 8
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4)
#else
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4), FOUR_LANES(f, 8), FOUR_LANES(f, 12)
#endif

/* Lane i is lane f(i) of `a` followed by `b`. */
#if defined(__clang__)
#define PICK_LANES(a, b, f) __builtin_shufflevector(a, b, EACH_LANE(f))
#else
#define PICK_LANES(a, b, f) __builtin_shuffle(a, b, (vi){EACH_LANE(f)})
#endif

#define SAME_LANE(i) (i)
#define EVEN_LANE(i) (2 * (i))
#define ODD_LANE(i) (2 * (i) + 1)
#define PARTNER_LANE(i) ((i) ^ 1)

INLINE vi vi_lane_numbers(void) { return (vi){EACH_LANE(SAME_LANE)}; }
INLINE vi vi_first_lanes(size_t count) { return vi_lane_numbers() < (int32_t)count; }

/* `x` where a comparison's result is true, and zero elsewhere. */
INLINE vf vf_keep(vi mask, vf x) { return (vf)(mask & (vi)x); }

#endif
