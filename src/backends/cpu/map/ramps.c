#include "backends/cpu/map/ramps.h"

#include "backends/cpu/map/tables.h"

/* The nearest slopes are tried first. */
#define SLOPES_TRIED 7

/* Before its shift, and in units of 2^-16, a line is 256 x * slope + low * slope + 65536 * offset.
 * It must give the entries [first, end), and may stay below the others. */
static bool fit_offsets(const uint8_t *levels, int first, int end, int shift, tw_ramp *line) {
  int64_t least = (int64_t)INT16_MIN * 65536, most = (int64_t)INT16_MAX * 65536;
  for (int64_t x = 0; x < TW_TABLE_BYTES; x++) {
    int64_t rise = 256 * x * line->slope, level = levels[x];
    if (level > 0 && x >= first && x < end) least = TW_MAX(least, (level << (shift + 16)) - rise);
    if (level < UINT8_MAX) most = TW_MIN(most, ((level + 1) << (shift + 16)) - 1 - rise);
  }
  for (int64_t low = 0; least <= most && low <= UINT8_MAX; low++) {
    int64_t offset = (most - low * line->slope) >> 16;
    if (offset * 65536 + low * line->slope < least || offset < INT16_MIN) continue;
    line->low = (uint8_t)low, line->offset = (int16_t)offset;
    return true;
  }
  return false;
}

static bool fit_line(const uint8_t *levels, int first, int end, int shift, float slope,
                     tw_ramp *line) {
  int nearest = (int)(slope * (float)(256 << shift) + 0.5f);
  for (int i = 0; i < SLOPES_TRIED; i++) {
    line->slope = (uint16_t)TW_CLAMP(nearest + (i % 2 ? (i + 1) / 2 : -i / 2), 0, INT16_MAX);
    if (fit_offsets(levels, first, end, shift, line)) return true;
  }
  return false;
}

bool tw_fit_ramps(const tw_kernels *kernels, const tw_call *call, const uint8_t *table,
                  tw_ramps *ramps) {
  int32_t code = call->node->code;
  if (!kernels->maps[TW_MAP_RAMPS] || (code != TW_LEAKY_RELU && code != TW_QUANTIZE)) return false;
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  float slope = input->scale / output->scale;
  float alpha = code == TW_LEAKY_RELU ? tw_node_float(call->node, "alpha") : 1;
  if (!(slope > 0 && slope < 32 && alpha >= 0 && alpha <= 1)) return false;
  *ramps = (tw_ramps){.input_flip = input->type == TWITE_INT8 ? 0x80 : 0,
                      .output_flip = output->type == TWITE_INT8 ? 0x80 : 0,
                      .shift = 7};
  while (slope * (float)(1 << ramps->shift) > 128) ramps->shift--;
  uint8_t levels[TW_TABLE_BYTES];
  for (int x = 0; x < TW_TABLE_BYTES; x++)
    levels[x] = table[x ^ ramps->input_flip] ^ ramps->output_flip;
  if (alpha == 1) return fit_line(levels, 0, TW_TABLE_BYTES, ramps->shift, slope, ramps->lines);
  int zero = (uint8_t)input->zero_point ^ ramps->input_flip;
  ramps->is_bent = true;
  return fit_line(levels, 0, zero, ramps->shift, alpha * slope, &ramps->lines[0]) &&
         fit_line(levels, zero, TW_TABLE_BYTES, ramps->shift, slope, &ramps->lines[1]);
}
