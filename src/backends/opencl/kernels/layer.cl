/* The arithmetic of GEMMs. Bytes are summed exactly, in integers. In a tile, f16 values are
 * multiplied as f16, four terms at a time, and those short sums are added up in floats.
 *
 * `extra` holds the biases of all columns, and then their scales. */

#define IS_SCALED_float 0
#define IS_SCALED_half 0
#define IS_SCALED_char 1
#define IS_SCALED_short 1
#define IS_SCALED JOIN(IS_SCALED_, WEIGHT)

#if INPUT_SIZE == 2 && !IS_SCALED && !defined(cl_khr_fp16)
#define STORED_WEIGHTS(at) vload_half4(0, weights + (at))
#elif PACKED
#define STORED_WEIGHTS(at) LOAD_ALIGNED(WEIGHT, weights + (at))
#else
#define STORED_WEIGHTS(at) vload4(0, weights + (at))
#endif
#define WEIGHTS(at) JOIN(convert_, JOIN(FACTOR, 4))(STORED_WEIGHTS(at))

#if INPUT_SIZE == 1
#define FACTOR int
#define MASK int4
#define SUM int
#define MAD mad24
#define CENTRED(x) (((x) ^ p->input.sign) - (p->input.sign + p->input_zero_point))
#define FACTORS(at) CENTRED(convert_int4(LOAD(uchar, input + (at))))
#define ONE_FACTOR(at) CENTRED(input[at])
#elif INPUT_SIZE == 2 && !IS_SCALED && defined(cl_khr_fp16)
#define IN_F16
#define FACTOR half
#define MASK short4
#define SUM float
#define MAD mad
#define FACTORS(at) LOAD(half, input + (at))
#define ONE_FACTOR(at) input[at]
#else
#define FACTOR float
#define MASK int4
#define SUM float
#define MAD mad
#define FACTORS(at) INPUTS(at)
#define ONE_FACTOR(at) ONE_INPUT(at)
#endif

typedef JOIN(FACTOR, 4) factor4;
typedef JOIN(FACTOR, 8) factor8;
typedef JOIN(SUM, 4) sum4;
typedef JOIN(SUM, 8) sum8;

sum4 add_products(sum4 sum, factor4 a, factor4 b) {
  return MAD(JOIN(convert_, JOIN(SUM, 4))(a), JOIN(convert_, JOIN(SUM, 4))(b), sum);
}

/* Sums start from their bias, as the cpu backend's do, unless they have yet to be scaled. */
sum4 first_sum(global const int *extra, int column) {
#if INPUT_SIZE > 1 && IS_SCALED
  return 0;
#else
  return JOIN(as_, JOIN(SUM, 4))(LOAD(int, extra + column));
#endif
}

/* From the sums for four columns to the layer's own results. */
float4 complete(constant tw_cl_parameters *p, global const int *extra, sum4 sum, int column) {
  float4 result = convert_float4(sum);
#if IS_SCALED
  result *= as_float4(LOAD(int, extra + p->epilogue.columns + column));
#endif
#if INPUT_SIZE > 1 && IS_SCALED
  result += as_float4(LOAD(int, extra + column));
#endif
  return limit(result, &p->range);
}
