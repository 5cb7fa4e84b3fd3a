/* The reference kernel of every convolution and GEMM. It sums in double precision, which
 * is exact for integers, so that one loop nest serves all types. */
#ifndef TW_OPS_GEMM_H
#define TW_OPS_GEMM_H

#include "ops/nn/convolution.h"

/* In the notation of ops/types.h: input, filter, bias and output, arranged by `FORM`. */
#define TW_GEMM_TYPES(FORM) \
  FORM("float32", "float32|float16|int8|uint8|int4|int2", "float32?", "float32") \
  ";" FORM("qint8", "int8|int4|int2", "int32|int64?", "qint8") ";" FORM( \
      "quint8", "uint8", "int32|int64?", "quint8") ";" FORM("qint16", "int8|int4|int2", \
                                                            "int32|int64?", "qint16")
#define TW_INPUT_FIRST(input, filter, bias, output) input " " filter " " bias " > " output

/* What happens to a float input before it meets an integer filter. */
typedef enum tw_dynamic_range {
  TW_STAYS_FLOAT,
  TW_QUANTIZED_SYMMETRICALLY,
  TW_QUANTIZED_ASYMMETRICALLY,
} tw_dynamic_range;

/* How an integer sum becomes an output. LiteRT's choice varies with the operator and the type. */
typedef enum tw_rounding {
  TW_ROUND_TWICE,     /* tw_rescale */
  TW_ROUND_WIDE,      /* tw_rescale_wide */
  TW_ROUND_IN_DOUBLE, /* to nearest, ties away from zero */
  TW_UNSCALED,        /* the sum of the stored values, whatever their quantization */
} tw_rounding;

typedef struct tw_ref_gemm {
  tw_convolution convolution;
  const tw_tensor *output;
  tw_interrupt *interrupt;
  int channel_axis; /* the dimension of the filter that counts output channels */
  tw_dynamic_range dynamic_range;
  tw_rounding rounding;
  bool is_matrix;           /* each position has its own dynamic range, rather than each batch */
  bool input_is_transposed; /* of a matrix: stored channel by channel */
  bool filter_is_shuffled;  /* of a matrix: signed bytes, in tiles of 4 outputs by 16 inputs */
} tw_ref_gemm;

/* Starts `prepare`: makes the call's state, with one group and unit axes. */
tw_ref_gemm *tw_ref_gemm_start(tw_call *call, const tw_tensor *input, const tw_tensor *filter,
                               const tw_tensor *bias);
/* Describes `rows` by `depth` inputs and `units` by `depth` weights. */
void tw_ref_gemm_set_matrix(tw_ref_gemm *p, int32_t rows, int32_t depth, int32_t units);
/* Ends `prepare`: vets the bias and the filter's quantization, and asks for scratch. */
bool tw_ref_gemm_finish(tw_call *call, const tw_ref_gemm *gemm);

/* The first element of each operand. */
typedef struct tw_ref_gemm_origin {
  size_t input, filter, output;
} tw_ref_gemm_origin;

void tw_ref_gemm_compute(const tw_ref_gemm *p, tw_ref_gemm_origin origin, void *scratch);
/* A whole `run`. */
bool tw_ref_gemm_run(tw_call *call);

#endif
