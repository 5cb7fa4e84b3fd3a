/* An expression, compiled to a list of kernel calls that each pass over one block of elements. The
 * block is small enough for L1, so the expression as a whole passes over memory once.
 *
 * Instructions name registers. Register 0 is the node's result, the next are the inputs of the
 * expression in order, and the rest are temporaries on the stack. program.c compiles, and
 * interpreter.c runs. */
#ifndef TW_BACKENDS_CPU_MAP_PROGRAM_H
#define TW_BACKENDS_CPU_MAP_PROGRAM_H

#include "backends/cpu/map/map_op.h"
#include "backends/cpu/move/move.h"

enum {
  TW_RESULT_REGISTER,
  TW_FIRST_INPUT_REGISTER,
  TW_FIRST_TEMPORARY = TW_FIRST_INPUT_REGISTER + TW_MOST_INPUTS,
  TW_REGISTERS = 2 * TW_FIRST_TEMPORARY + TW_MOST_TERMS,
  TW_NO_REGISTER = UINT8_MAX
};

/* All temporaries together. */
#define TW_TEMPORARY_BYTES ((size_t)16384)

typedef struct tw_instruction {
  int kind;              /* as in a `tw_map_op` */
  tw_map_kernel *kernel; /* NULL for a selection or a move */
  tw_map_constants constants;
  uint8_t output, a, b, c; /* A selection gives `b` where `a` holds, and `c` elsewhere. */
  uint8_t output_size;     /* of an element */
} tw_instruction;

typedef struct tw_program {
  const tw_kernels *kernels;
  const tw_instruction *instructions;
  int length;
  size_t capacity;        /* the most elements in a block; SIZE_MAX if there are no temporaries */
  size_t temporary_bytes; /* of each */
} tw_program;

/* How the tiles of a register will lie. */
typedef enum tw_access {
  TW_IN_ROWS,   /* the elements of a row are consecutive */
  TW_BY_ROW,    /* there is one element for each row */
  TW_SCATTERED, /* any other way */
} tw_access;

static inline tw_access tw_access_of(ptrdiff_t row_stride, ptrdiff_t stride) {
  if (row_stride < 0) return TW_SCATTERED;
  return stride == 1 ? TW_IN_ROWS : stride == 0 ? TW_BY_ROW : TW_SCATTERED;
}

/* Whether the one term of a new map can be compiled. Any expression of such terms can. */
bool tw_term_compiles(tw_partition *partition, const tw_term *term);

/* Compiles what gives `result`, which is a term or the node's own result. `accesses` has the result
 * and then the inputs of the expression. If the node has a result of its own, register 0 starts
 * with that, and is used as a temporary too. Sets the error on failure. */
bool tw_compile(tw_partition *partition, const tw_plan_node *node, tw_argument result,
                const tw_access *accesses, tw_program *program);

/* Runs it on a block of any size. `tiles` has room for TW_REGISTERS, of which the first
 * `tile_count` are the result and the inputs. They are left changed. */
void tw_run_program(const tw_program *program, tw_tile *tiles, int tile_count, size_t rows,
                    size_t count);

/* Short rows waste the vectors, so an input that is the same short row throughout is laid out this
 * many times over. */
size_t tw_row_repeats(const tw_kernels *kernels, size_t row_bytes);
void tw_repeat_row(const void *row, size_t row_bytes, size_t repeats, char *to);

#endif
