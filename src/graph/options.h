/* Operator options, described as data, so that every reader and printer shares one description. */
#ifndef TW_GRAPH_OPTIONS_H
#define TW_GRAPH_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

/* What a field is in its source and, in the comment, in the options struct. */
typedef enum tw_option_kind {
  TW_OPTION_BOOL,      /* bool */
  TW_OPTION_ENUM,      /* int32_t, from a one-byte enum */
  TW_OPTION_INT32,     /* int32_t */
  TW_OPTION_INT64,     /* int64_t */
  TW_OPTION_FLOAT,     /* float */
  TW_OPTION_STRING,    /* const char *, never NULL */
  TW_OPTION_BOOLS,     /* tw_integers */
  TW_OPTION_INT32S,    /* tw_integers */
  TW_OPTION_INT64S,    /* tw_integers */
  TW_OPTION_FLOATS,    /* tw_floats */
  TW_OPTION_SUBGRAPH,  /* int32_t, checked to be in range */
  TW_OPTION_SUBGRAPHS, /* tw_integers, checked to be in range */
} tw_option_kind;

/* `items` is NULL where the list is absent, rather than empty. */
typedef struct tw_integers {
  const int64_t *items;
  size_t count;
} tw_integers;

typedef struct tw_floats {
  const float *items;
  size_t count;
} tw_floats;

typedef struct tw_option_field {
  const char *name; /* the schema's */
  uint8_t kind;
  uint8_t slot;
  uint16_t offset; /* in the options struct */
  float fallback;  /* of a scalar that is absent */
} tw_option_field;

typedef enum tw_option_source {
  TW_FROM_TABLE,      /* a builtin's table, by slot */
  TW_FROM_FLEXBUFFER, /* a custom operator's map, by name */
  TW_FROM_WORDS,      /* a custom operator's C struct of 32-bit words, by slot */
  TW_FROM_NODE_DEF,   /* a Flex operator's attributes, by name */
} tw_option_source;

/* Added to a tag of the schema's second options union, to tell it from those of the first. */
#define TW_SECOND_UNION 256

typedef struct tw_options_layout {
  uint8_t source;
  uint8_t field_count;
  uint16_t tag; /* of the table in the schema's union; a table of another kind counts as absent */
  uint16_t size;
  const tw_option_field *fields;
} tw_options_layout;

/* static const tw_options_layout pack_layout = TW_LAYOUT(pack_options, TW_FROM_TABLE, 59,
 *     TW_FIELD(pack_options, values_count, INT32, 0, 0), TW_FIELD(pack_options, axis, INT32, 1,
 * 0));
 */
#define TW_FIELD(type, member, kind, slot, fallback) \
  { #member, TW_OPTION_##kind, slot, offsetof(type, member), fallback }
#define TW_LAYOUT(type, source, tag, ...) \
  { \
    source, sizeof((tw_option_field[]){__VA_ARGS__}) / sizeof(tw_option_field), tag, sizeof(type), \
        (const tw_option_field[]){__VA_ARGS__}, \
  }

#endif
