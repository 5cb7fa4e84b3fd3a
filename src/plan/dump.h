/* A plan as text, for `twite info --plan` and for the tests of rewrites. Each node is a line:
 *
 *   t7 = convolution(t0, c1, c2) -> RELU(ADD(., t4))  # cpu: gemm f32; operators 0 1 2
 *
 * A value is named by its tensor's index: c for a constant, t for any other, and with a prime if a
 * rewrite has made it. Unless its view is dense, that follows as [extent:stride, ...]+offset. In an
 * expression, a dot is the node's own result, and $n is a term that is used more than once. The
 * further members of a group follow their leader on lines that start with "| ". */
#ifndef TW_PLAN_DUMP_H
#define TW_PLAN_DUMP_H

#include "base/error.h"
#include "plan/graph.h"

/* Receives the text in pieces. */
typedef struct tw_printer {
  void (*print)(void *context, const char *text);
  void *context;
} tw_printer;

void tw_print(const tw_printer *printer, const char *format, ...) TW_PRINTF(2, 3);

/* One member of a group, up to where its comment would start. */
void tw_print_node(const tw_printer *printer, const tw_plan_node *node);
/* The numbers of the file's operators whose work a node or a group does. */
void tw_print_credits(const tw_printer *printer, const tw_plan_node *node);

#endif
