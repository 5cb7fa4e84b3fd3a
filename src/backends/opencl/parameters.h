/* What the host tells a kernel. Both compile this file, so every field is 32 bits wide.
 *
 * A tensor lies on the device as it does on the host, and a kernel sees its result as rows of
 * columns. Offsets count elements. A byte's `sign` is 128 for int8 and 0 for uint8. */
#ifndef TW_BACKENDS_OPENCL_PARAMETERS_H
#define TW_BACKENDS_OPENCL_PARAMETERS_H

enum {
  TW_CL_GROUP_SIZE = 64,
  TW_CL_TEAMS_GROUP_SIZE = 256,
  TW_CL_TERMS = 6,
  TW_CL_OPERANDS = 2,
  TW_CL_COPY_RANK = 17, /* a walk's, and one more */
  /* The results of one work-item of a GEMM. */
  TW_CL_TILE_ROWS = 4,
  TW_CL_TILE_COLUMNS = 8
};

enum tw_cl_function {
  TW_CL_IDENTITY,
  TW_CL_RESCALE, /* (a - a_zero_point) * a_scale */
  /* Of bytes, as the cpu backend has them. */
  TW_CL_LOOK_UP,
  TW_CL_ADD_BYTES,
  TW_CL_MULTIPLY_BYTES,
  TW_CL_PRELU_BYTES,
  /* Of floats. */
  TW_CL_ADD,
  TW_CL_SUBTRACT,
  TW_CL_MULTIPLY,
  TW_CL_DIVIDE,
  TW_CL_MAXIMUM,
  TW_CL_MINIMUM,
  TW_CL_SQUARED_DIFFERENCE,
  TW_CL_PRELU,
  TW_CL_HARD_SWISH,
  TW_CL_LOGISTIC,
  TW_CL_TANH,
  TW_CL_GELU,
  TW_CL_GELU_TANH,
  TW_CL_ABS,
  TW_CL_RSQRT,
  /* From here on they are too rare, or too long, to be compiled into every kernel. */
  TW_CL_FIRST_RARE,
  TW_CL_ELU = TW_CL_FIRST_RARE,
  TW_CL_SQRT,
  TW_CL_EXP,
  TW_CL_LOG,
  TW_CL_POW,
  TW_CL_SIN,
  TW_CL_COS,
  TW_CL_FLOOR,
  TW_CL_CEIL,
  TW_CL_ROUND
};

/* Where a term finds its second value. */
enum tw_cl_source {
  TW_CL_FROM_FIRST, /* of the operands */
  TW_CL_FROM_SECOND,
  TW_CL_FROM_SCALAR,
  TW_CL_FROM_ITSELF,
  TW_CL_FROM_SAVED
};

enum tw_cl_reducer {
  TW_CL_TO_SUM,
  TW_CL_TO_NORM,
  TW_CL_TO_MINIMUM, /* NaN if any term is */
  TW_CL_TO_MAXIMUM,
  TW_CL_TO_LARGEST_NUMBER /* passes over NaN */
};

/* A result is clamped. For bytes it is then rounded to even, and gains the zero point. */
typedef struct tw_cl_range {
  float low, high, zero_point;
} tw_cl_range;

/* One element-wise node. Its `a` is the running value, unless that is `swapped` with `b`. */
typedef struct tw_cl_term {
  int function, source, swapped;
  float scalar;
  float a_scale, b_scale, a_zero_point, b_zero_point, offset;
  tw_cl_range range;
} tw_cl_term;

/* Index i stands for the offset i / divisor % modulus * stride. A divisor of 0 means i * stride. */
typedef struct tw_cl_broadcast {
  int divisor, modulus, stride;
} tw_cl_broadcast;

typedef struct tw_cl_operand {
  tw_cl_broadcast rows;
  int has_columns; /* rather than one value for each row */
  int sign;
} tw_cl_operand;

/* What happens to every result before it is stored. */
typedef struct tw_cl_epilogue {
  int columns, term_count;
  int saved_at; /* the term whose running value later ones may read again */
  tw_cl_operand operands[TW_CL_OPERANDS];
  tw_cl_term terms[TW_CL_TERMS];
} tw_cl_epilogue;

/* Output `step * spread + phase` reads, for each tap, input `step * stride + shift / spread`, where
 * `shift = phase + tap * dilation - padding`, if that divides evenly. Only a transposed convolution
 * has a spread above 1, and so more than one phase. */
typedef struct tw_cl_axis {
  int input, output, steps, phases;
  int filter, stride, dilation, padding, spread;
} tw_cl_axis;

/* A part is a group of a convolution, a phase of a transposed one, or one of a batch of matrices.
 */
typedef struct tw_cl_gemm {
  int rows, depth, columns;        /* of one part and one tap */
  int input_stride, weight_stride; /* from row to row */
  int lanes, tiles, panels;        /* work-items across a panel, down it, and panels in a part */
  tw_cl_broadcast inputs, weights; /* by part */
  int part_rows, part_columns;     /* how far apart the results of parts lie */
} tw_cl_gemm;

/* Of [outer, count, inner] to [outer, inner]. */
typedef struct tw_cl_reduction {
  int reducer, count, inner;
  float scale;
} tw_cl_reduction;

typedef struct tw_cl_dimension {
  int extent, to, from;
} tw_cl_dimension;

/* The innermost dimension comes first. The first two are walked four elements at a time. */
typedef struct tw_cl_copy {
  int rank, to, from;
  tw_cl_dimension dimensions[TW_CL_COPY_RANK];
} tw_cl_copy;

/* Each kernel reads the fields that concern it. */
typedef struct tw_cl_parameters {
  int items;
  int team_size; /* work-items that share an item: a power of two */
  tw_cl_operand input;
  int input_zero_point;
  tw_cl_range range; /* of the kernel's own result */
  tw_cl_axis depth, height, width;
  int blends; /* whether a resize does, or only picks pixels */
  tw_cl_gemm gemm;
  tw_cl_reduction reduction;
  tw_cl_copy copy;
  tw_cl_epilogue epilogue;
} tw_cl_parameters;

#endif
