/* Starts every program. The host defines:
 *
 *   INPUT, OUTPUT  how tensors are stored: float, half, or uchar for bytes of either sign
 *   WEIGHT         float, half, char or short
 *   ALIGNED        1 if all rows are whole vectors of four
 *   PACKED         1 if the rows of the weights are, which packing sees to
 *   RARE           1 if the epilogue needs a rare function
 *
 * Kernels work on four floats at a time, which hold bytes exactly. A load may run past the end of a
 * row, and so into the slack behind a buffer; a store does only if there is no other row. */

/* A contracted multiply-add would change quantized results. Products ask for one by name. */
#pragma OPENCL FP_CONTRACT OFF

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define BYTES_IN_float 4
#define BYTES_IN_half 2
#define BYTES_IN_uchar 1
#define BYTES_IN_char 1
#define BYTES_IN_short 2
#define INPUT_SIZE JOIN(BYTES_IN_, INPUT)
#define OUTPUT_SIZE JOIN(BYTES_IN_, OUTPUT)

#if INPUT_SIZE == 2 && defined(cl_khr_fp16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

/* Some compilers split a load that they cannot prove to be aligned. */
#define LOAD_ALIGNED(type, from) (*(global const JOIN(type, 4) *)(from))
#if ALIGNED
#define LOAD LOAD_ALIGNED
#define STORE(type, to, x) (*(global JOIN(type, 4) *)(to) = (x))
#define LOAD_F16 vloada_half4
#define STORE_F16 vstorea_half4
#else
#define LOAD(type, from) vload4(0, from)
#define STORE(type, to, x) vstore4(x, 0, to)
#define LOAD_F16 vload_half4
#define STORE_F16 vstore_half4
#endif

#define load_float(from, sign) LOAD(float, from)
#define load_half(from, sign) LOAD_F16(0, from)
#define load_uchar(from, sign) convert_float4((convert_int4(LOAD(uchar, from)) ^ sign) - sign)
#define load_one_float(from, sign) (*(from))
#define load_one_half(from, sign) vload_half(0, from)
#define load_one_uchar(from, sign) (float)((*(from) ^ sign) - sign)
#define store_float(to, x) STORE(float, to, x)
#define store_half(to, x) STORE_F16(x, 0, to)
#define store_uchar(to, x) STORE(uchar, to, convert_uchar4(convert_int4(x) & 255))
#define store_one_float(to, x) (*(to) = x)
#define store_one_half(to, x) vstore_half(x, 0, to)
#define store_one_uchar(to, x) (*(to) = (uchar)(int)x)

#define INPUTS(at) JOIN(load_, INPUT)(input + (at), p->input.sign)
#define ONE_INPUT(at) JOIN(load_one_, INPUT)(input + (at), p->input.sign)

/* All kernels have one signature. */
#define EPILOGUE_PARAMETERS \
  constant tw_cl_parameters *p, global OUTPUT *restrict output, global const OUTPUT *first, \
      global const OUTPUT *second, global const short *tables
#define KERNEL \
  kernel void run(EPILOGUE_PARAMETERS, global const INPUT *input, global const WEIGHT *weights, \
                  global const int *extra)

/* Takes the next digit, in base `extent`, off an index. */
int take(int *index, int extent) {
  int digit = *index % extent;
  *index /= extent;
  return digit;
}

int vec4s(int count) { return (count + 3) / 4; }

int offset_of(constant tw_cl_broadcast *b, int i) {
  if (b->divisor) i = i / b->divisor % b->modulus;
  return i * b->stride;
}

#define FETCH(type, from, operand, row, column) \
  ((operand).has_columns \
       ? JOIN(load_, type)(from + offset_of(&(operand).rows, row) + column, (operand).sign) \
       : (float4)(JOIN(load_one_, type)(from + offset_of(&(operand).rows, row), (operand).sign)))

/* NaN stays NaN in floats, and becomes the lowest byte. */
float4 limit(float4 x, constant tw_cl_range *range) {
#if OUTPUT_SIZE == 1
  return rint(fmin(fmax(x, range->low), range->high)) + range->zero_point;
#else
  float4 low = range->low, high = range->high;
  return select(select(x, high, x > high), low, x < low);
#endif
}

float4 identity_of(int reducer) {
  return reducer < TW_CL_TO_MINIMUM ? 0.0f : reducer == TW_CL_TO_MINIMUM ? INFINITY : -INFINITY;
}

float4 combine(int reducer, float4 a, float4 b) {
  switch (reducer) {
    case TW_CL_TO_MINIMUM: return select(b, a, (a < b) | isnan(a));
    case TW_CL_TO_MAXIMUM: return select(b, a, (a > b) | isnan(a));
    case TW_CL_TO_LARGEST_NUMBER: return fmax(a, b);
    default: return a + b;
  }
}

/* A running float sum drifts. Sums of more terms than this use Kahan's summation. */
#define LONGEST_PLAIN_SUM 256

/* Adds `x` and the error carried in `lost` to `total`, and leaves the new rounding error there. */
float4 add_compensated(float4 total, float4 x, float4 *lost) {
  float4 term = x + *lost, sum = total + term;
  *lost = select((float4)(0), term - (sum - total), isfinite(sum));
  return sum;
}
