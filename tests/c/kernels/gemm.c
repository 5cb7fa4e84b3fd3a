#include "harness.h"

/* What a GEMM stores. */
typedef enum epilogue { FLOATS, BYTES, I16, SUMS } epilogue;

static size_t weight_unit_bytes(tw_operands kind) { return kind == TW_I16X2_W8 ? 2 : 4; }

/* `values` of the unit count. */
static int64_t dot(tw_operands kind, const void *activations, const void *weights, size_t values) {
  const int16_t *pair = activations, *wide = weights;
  const int8_t *bytes = weights;
  int64_t sum = 0;
  for (size_t i = 0; i < values; i++) {
    if (kind == TW_F32) sum += (int64_t)(*(const float *)activations * *(const float *)weights);
    if (kind == TW_F16X2)
      sum +=
          (int64_t)(tw_float_from_half((uint16_t)pair[i]) * tw_float_from_half((uint16_t)wide[i]));
    if (kind == TW_I16X2) sum += (int64_t)pair[i] * wide[i];
    if (kind == TW_I16X2_W8) sum += (int64_t)pair[i] * bytes[i];
    if (kind == TW_I8X4)
      sum += (int64_t)tw_activation_byte(kind, ((const uint8_t *)activations)[i]) * bytes[i];
  }
  return sum;
}

static size_t activation_size(tw_operands kind) {
  return kind == TW_F32 ? 4 : kind == TW_I8X4 ? 1 : 2;
}

static int64_t sum_of(const tw_gemm *p, tw_operands kind, size_t padded, size_t r, size_t c) {
  const char *row = (const char *)p->input, *weights = p->weights;
  row += p->row_offsets ? p->row_offsets[r] : r * p->input_stride;
  weights += c * weight_unit_bytes(kind);
  int64_t sum = 0;
  for (size_t tap = 0; tap < p->taps; tap++) {
    for (size_t unit = 0; unit < p->depth; unit++, weights += padded * weight_unit_bytes(kind)) {
      size_t values = 4 / activation_size(kind) - (p->has_odd_runs && unit + 1 == p->depth);
      sum += dot(kind, row + p->tap_offsets[tap] + 4 * unit, weights, values);
    }
  }
  return sum;
}

/* Sums wrap. */
static float from_sum(int64_t sum) { return (float)(int32_t)(uint32_t)sum; }

static void work_out(const tw_gemm *p, tw_operands kind, epilogue end, size_t r, size_t c,
                     int64_t sum, void *row) {
  if (end == BYTES || end == SUMS) {
    sum += ((const int32_t *)p->bias)[c];
    if (end == SUMS) ((uint32_t *)row)[c] = (uint32_t)sum;
    if (end == BYTES)
      ((uint8_t *)row)[c] =
          p->multipliers ? requantized_byte(sum, p->multipliers, p->first_multiplier + c, p->range)
                         : to_byte(from_sum(sum) * p->scales[c], p->range);
    return;
  }
  float bias = ((const float *)p->bias)[c];
  if (end == I16) {
    float value = from_sum(sum) * p->scales[c] + bias;
    ((int16_t *)row)[c] = (int16_t)nearbyintf(TW_CLAMP(value, p->low, p->high));
    return;
  }
  double value = (double)sum;
  if (!tw_operands_are_real(kind)) {
    tw_row_quantization own = p->row_quantization[r * p->row_quantization_stride];
    if (kind == TW_I8X4) sum -= (int64_t)(own.zero_point - TW_I8X4_OFFSET) * p->weight_sums[c];
    value = (double)from_sum(sum) * own.scale * p->scales[c];
  }
  value += bias;
  if (p->residual) value += ((const float *)p->residual)[r * p->output_stride / 4 + c];
  ((float *)row)[c] = (float)TW_CLAMP(value, p->low, p->high);
}

/* The last offset is the largest, so that it reaches the operand's end, and the first is 0. */
static const uint32_t *random_offsets(size_t count, size_t largest, size_t step) {
  int32_t *offsets = random_ints(count, 0, (int32_t)(largest / step));
  for (size_t i = 0; i < count; i++) offsets[i] *= (int32_t)step;
  if (count) offsets[0] = 0, offsets[count - 1] = (int32_t)largest;
  return (const uint32_t *)offsets;
}

static void *random_units(tw_operands kind, size_t size, bool are_i16, int32_t reach) {
  if (kind == TW_F32) return whole_floats(size / 4, 20);
  if (kind == TW_F16X2) return whole_float16s(size / 2, 2);
  int16_t *units = random_bytes(size);
  if (kind == TW_I8X4 && one_in(4)) memset(units, 0x80, size); /* the largest products */
  for (size_t i = 0; are_i16 && i < size / 2; i++) units[i] = (int16_t)(units[i] % reach);
  return units;
}

/* Returns about how large the sums are. */
static float make_operands(tw_gemm *p, tw_operands kind, size_t padded) {
  size_t step = activation_size(kind); /* between possible starts */
  size_t last_tap = p->taps > 1 ? step * pick(0, 40, 0) : 0;
  p->tap_offsets = random_offsets(p->taps, last_tap, step);
  p->input_stride = one_in(2) ? step * pick(0, 40, 0) : 4 * p->depth;
  size_t last_row = (p->rows - 1) * p->input_stride;
  if (one_in(2)) p->row_offsets = random_offsets(p->rows, last_row, step), p->input_stride = 0;

  int32_t reach = kind == TW_I16X2 && one_in(4) ? 32768 : 256;
  p->input = random_units(kind, last_row + last_tap + 4 * p->depth, kind != TW_I8X4, reach);
  size_t units = p->taps * p->depth;
  p->weights =
      random_units(kind, units * padded * weight_unit_bytes(kind), kind == TW_I16X2, reach);
  if (one_in(2)) p->upcoming = random_bytes(p->upcoming_bytes = pick(1, 200, 0));
  return (float)reach * (float)(kind == TW_I16X2 ? reach : 128) * sqrtf((float)units + 1);
}

static void make_row_quantization(tw_gemm *p, epilogue end) {
  p->row_quantization_stride = pick(0, 1, 1);
  size_t count = p->row_quantization_stride ? p->rows : 1;
  tw_row_quantization *rows = random_bytes(count * sizeof *rows);
  for (size_t r = 0; r < count; r++) {
    rows[r].scale = end == I16 ? 1 : random_float(0.5f, 2);
    rows[r].zero_point = random_int(0, 255);
  }
  p->row_quantization = rows;
}

static void make_epilogue(tw_gemm *p, tw_operands kind, epilogue end, size_t padded,
                          float typical) {
  if (!tw_operands_are_real(kind) && end != SUMS) {
    float reach = end == I16 ? 40000 : 200;
    float *scales = random_floats(padded, reach / 10 / typical, reach / typical);
    /* Ties, and values as large as they may be. */
    if (end == BYTES && one_in(4)) scales[random_int(0, (int32_t)p->columns - 1)] = 0x1p-7f;
    if (end == BYTES && one_in(4)) scales[random_int(0, (int32_t)p->columns - 1)] = 0.99f;
    p->scales = scales;
  }
  if (end == BYTES || end == SUMS) {
    p->bias = random_ints(padded, -10000, 10000);
    p->range = random_byte_range();
    return;
  }
  p->bias = whole_floats(padded, 100);
  if (!tw_operands_are_real(kind)) make_row_quantization(p, end);
  if (kind == TW_I8X4) p->weight_sums = random_ints(padded, -300, 300);
  if (end == I16) {
    p->gives_i16 = true, p->low = one_in(2) ? 0 : INT16_MIN, p->high = INT16_MAX;
    return;
  }
  if (one_in(2)) p->residual = whole_floats(extent(p->rows, p->output_stride / 4, p->columns), 100);
  random_limits(500, &p->low, &p->high);
}

static void check_kernel(const tw_kernels *k, tw_gemm_form form, tw_operands kind, epilogue end) {
  const tw_gemm_kernel *kernel = k->gemm[kind][form];
  if (!kernel) return;
  size_t lanes = k->lanes, widest = kernel->panel_width;
  tw_gemm p = {0};
  p.columns = sweep(1, widest, widest);
  /* The same work at every level when timing. */
  p.rows = sweep(1, 2 * TW_TILE_ROWS + 2, (size_t)TW_TILE_ROWS * 256 / widest);
  size_t deepest = kind == TW_F16X2 && one_in(40) ? 300 : lanes > 4 ? 5 : one_in(3) ? 27 : 11;
  p.depth = form == TW_GEMM_DOT ? sweep(1, 2 * lanes + 1, 128) : pick(1, deepest, 128);
  p.has_odd_runs = kind == TW_F16X2 && one_in(2);
  p.taps = pick(0, 3, 1);
  size_t padded = tw_round_up(p.columns, kernel->column_multiple);
  float typical = make_operands(&p, kind, padded);
  size_t element = end == BYTES ? 1 : end == I16 ? 2 : 4;
  p.output_stride = element * (p.columns + pick(0, 3, 0));
  make_epilogue(&p, kind, end, tw_round_up(p.columns, lanes), typical);
  tw_column_multipliers multipliers;
  if (end == BYTES && one_in(2)) {
    p.first_multiplier = pick(0, 3, 0);
    multipliers = random_multipliers(p.first_multiplier + p.columns + lanes);
    p.multipliers = &multipliers, p.scales = NULL;
  }
  output result = new_output(extent(p.rows, p.output_stride, element * p.columns));
  p.output = result.got;

  for (size_t r = 0; r < p.rows; r++) {
    for (size_t c = 0; c < p.columns; c++) {
      void *row = (char *)result.wanted + r * p.output_stride;
      work_out(&p, kind, end, r, c, sum_of(&p, kind, padded, r, c), row);
    }
  }
  if (kernel->arrange) kernel->arrange((void *)p.weights, p.taps, p.depth, p.columns);
  CALL(kernel->run(&p));
  bool is_exact = tw_operands_are_real(kind);
  end == FLOATS ? expect_floats(result, is_exact ? 0 : 1e-4, is_exact ? 0 : 1e-6)
                : expect_bytes(result);
}

#define GEMM(name, kind, end) \
  CHECK(gemm_##name, 900) { check_kernel(k, TW_GEMM_TILED, kind, end); }
#define DOT(name, kind, end) \
  CHECK(dot_##name, 500) { check_kernel(k, TW_GEMM_DOT, kind, end); }
#define PAIRED(name, kind, end) \
  CHECK(paired_##name, 340) { check_kernel(k, TW_GEMM_PAIRED, kind, end); }

GEMM(floats, TW_F32, FLOATS)
GEMM(float16s, TW_F16X2, FLOATS)
GEMM(i16x2_to_bytes, TW_I16X2, BYTES)
GEMM(i16x2_to_floats, TW_I16X2, FLOATS)
GEMM(i16x2_to_i16, TW_I16X2, I16)
GEMM(i16x2_to_sums, TW_I16X2, SUMS)
GEMM(i16x2_w8_to_bytes, TW_I16X2_W8, BYTES)
GEMM(i16x2_w8_to_floats, TW_I16X2_W8, FLOATS)
GEMM(i16x2_w8_to_sums, TW_I16X2_W8, SUMS)
GEMM(i8x4_to_sums, TW_I8X4, SUMS)
GEMM(i8x4_to_bytes, TW_I8X4, BYTES)
GEMM(i8x4_to_floats, TW_I8X4, FLOATS)
PAIRED(floats, TW_F32, FLOATS)
PAIRED(i8x4_to_sums, TW_I8X4, SUMS)
PAIRED(i8x4_to_bytes, TW_I8X4, BYTES)
PAIRED(i8x4_to_floats, TW_I8X4, FLOATS)
DOT(floats, TW_F32, FLOATS)
DOT(i16x2_to_bytes, TW_I16X2, BYTES)
DOT(i16x2_to_floats, TW_I16X2, FLOATS)
DOT(i16x2_to_i16, TW_I16X2, I16)
DOT(i16x2_to_sums, TW_I16X2, SUMS)

/* Random sums hardly ever lie next to a boundary between two bytes, so these biases are put there.
 */
CHECK(gemm_fixed_point_boundaries, 2000) {
  const tw_gemm_kernel *kernel = tw_tiled_kernel(k, TW_I16X2);
  size_t columns = kernel->panel_width;
  tw_column_multipliers multipliers = random_multipliers(columns);
  int32_t *bias = random_ints(columns, 0, 0);
  tw_byte_range range = {(int8_t)random_int(-128, 127), INT8_MIN, INT8_MAX, 0};
  output result = new_output(columns);
  for (size_t c = 0; c < columns; c++) {
    int shift = multipliers.shifts[c];
    double boundary = random_int(-128, 127) - range.zero_point + 0.5 - ldexp(0.5, shift);
    double sum = ldexp(boundary, 31 - shift) / TW_MAX(multipliers.mantissas[c], 1 << 30);
    bias[c] = (int32_t)TW_CLAMP(floor(sum), -2e9, 2e9) + random_int(0, 1);
    ((uint8_t *)result.wanted)[c] = requantized_byte(bias[c], &multipliers, c, range);
  }
  tw_gemm p = {1,
               columns,
               .input = bias,
               .depth = 1,
               .tap_offsets = (const uint32_t *)bias,
               .weights = bias,
               .output = result.got,
               .bias = bias,
               .multipliers = &multipliers,
               .range = range};
  CALL(kernel->run(&p));
  expect_bytes(result);
}

CHECK(sum_i8x4, 256) {
  const tw_gemm_kernel *kernel = tw_tiled_kernel(k, TW_I8X4);
  if (!kernel) return;
  size_t columns = sweep(1, k->panel_width, k->panel_width), units = pick(1, 20, 128);
  size_t padded = tw_round_up(columns, k->lanes);
  const int8_t *panel = random_bytes(units * padded * 4);
  output result = new_output(padded * 4);
  int32_t *wanted = memset(result.wanted, 0, result.size);
  for (size_t i = 0; i < units * padded * 4; i++) wanted[i / 4 % padded] += panel[i];
  CALL(kernel->sum_columns(panel, units, columns, result.got));
  expect_bytes(result);
}
