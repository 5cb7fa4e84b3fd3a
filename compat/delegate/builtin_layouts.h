/* Where LiteRT keeps each option of a builtin operator, in a node's `builtin_data`. */
#ifndef TW_DELEGATE_BUILTIN_LAYOUTS_H
#define TW_DELEGATE_BUILTIN_LAYOUTS_H

#include "ops/table.h"

/* How a member differs from the file's field. Otherwise a bool is one byte, an enum is an int, and
 * other numbers are as wide as in the file. */
typedef enum host_form {
  AS_IN_FILE,
  FROM_ONE,     /* an enum that starts with an extra "unknown" */
  TENSOR_TYPE,  /* a TfLiteType */
  SUM_TYPE,     /* a TfLiteType that matters only for int16, and that hosts before 2.15 lack */
  COUNTED_LIST, /* room for HOST_LIST_ROOM items, and then their number as an int */
  RANK_LIST,    /* the same room, with an item for each dimension of the first input */
  FLOAT_LIST,   /* a host_floats */
} host_form;

#define HOST_LIST_ROOM 8

typedef struct host_floats {
  int count;
  const float *items;
} host_floats;

typedef struct host_field {
  const char *name; /* the schema's */
  uint16_t offset;
  uint8_t form;
} host_field;

/* Returns NULL if LiteRT's struct for the operator has no such option, or is not declared here. */
const host_field *find_host_field(tw_opcode code, const char *name);

#endif
