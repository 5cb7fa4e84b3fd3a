/* Tables between strings and int64 values, which are filled once: HASHTABLE, HASHTABLE_IMPORT,
 * HASHTABLE_FIND and HASHTABLE_SIZE. They are kept sorted, which no choice of keys can slow. */
#include <stdlib.h>

#include "ops/host.h"

#define STATEFUL (TW_OP_STATEFUL | TW_OP_HOSTED)

typedef struct entry {
  twite_string text;
  int64_t number;
  size_t position; /* in the import */
} entry;

typedef struct table {
  bool is_filled;
  twite_type key_type;
  entry *entries;
  size_t count;
  tw_region region;
} table;

static void clear(void *record) {
  tw_region_free(&((table *)record)->region);
  *(table *)record = (table){0};
}

static const tw_state_kind table_kind = {.size = sizeof(table), .reset = clear, .release = clear};

typedef int ordering(const void *a, const void *b);

static int by_text(const void *a, const void *b) {
  twite_string x = ((const entry *)a)->text, y = ((const entry *)b)->text;
  if (x.size != y.size) return x.size < y.size ? -1 : 1;
  return x.size ? memcmp(x.bytes, y.bytes, x.size) : 0;
}

static int by_number(const void *a, const void *b) {
  int64_t x = ((const entry *)a)->number, y = ((const entry *)b)->number;
  return (x > y) - (x < y);
}

static ordering *order_of(const table *of) {
  return of->key_type == TWITE_STRING ? by_text : by_number;
}

/* Sets the half of an entry that has the tensor's type. */
static void load(entry *into, const tw_tensor *tensor, size_t i) {
  if (tensor->type == TWITE_STRING) into->text = ((const twite_string *)tensor->data)[i];
  if (tensor->type == TWITE_INT64) into->number = ((const int64_t *)tensor->data)[i];
}

typedef struct table_options {
  int32_t table_id, key_dtype, value_dtype;
} table_options;

static const tw_options_layout table_layout =
    TW_LAYOUT(table_options, TW_FROM_TABLE, 107, TW_FIELD(table_options, table_id, INT32, 0, 0),
              TW_FIELD(table_options, key_dtype, ENUM, 1, 0),
              TW_FIELD(table_options, value_dtype, ENUM, 2, 0));

static bool check_table(tw_call *call) {
  const table_options *options = call->options;
  int32_t key = options->key_dtype, value = options->value_dtype;
  TW_REQUIRE(call,
             (key == TWITE_STRING && value == TWITE_INT64) ||
                 (key == TWITE_INT64 && value == TWITE_STRING),
             "it maps %s to %s, but must map string to int64 or int64 to string",
             twite_type_name((twite_type)key), twite_type_name((twite_type)value));
  return true;
}

static bool prepare_one_element(tw_call *call) {
  return tw_set_output(call, 0, &(tw_shape){1, {1}});
}

static bool run_table(tw_call *call) {
  *(int32_t *)call->outputs[0]->data = ((const table_options *)call->options)->table_id;
  return true;
}

const tw_op tw_op_HASHTABLE = {
    .types = " > resource",
    .options = &table_layout,
    .check = check_table,
    .prepare = prepare_one_element,
    .run = run_table,
};

static bool prepare_import(tw_call *call) {
  return tw_require_count(call, call->inputs[0], 1) &&
         tw_require_shape(call, call->inputs[2], &call->inputs[1]->shape);
}

/* Of equal keys, the first imported stays. */
static void sort_and_thin(table *filled, size_t count) {
  ordering *order = order_of(filled);
  entry *entries = filled->entries;
  qsort(entries, count, sizeof *entries, order);
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || order(&entries[filled->count - 1], &entries[i]) != 0) {
      entries[filled->count++] = entries[i];
    } else if (entries[i].position < entries[filled->count - 1].position) {
      entries[filled->count - 1] = entries[i];
    }
  }
}

/* Only the first import counts. */
static bool run_import(tw_call *call) {
  table *target = tw_call_resource(call, &table_kind, call->inputs[0]);
  if (!target || target->is_filled) return target != NULL;
  clear(target);
  target->region.budget = call->region->budget;
  size_t count = tw_tensor_count(call->inputs[1]);
  target->key_type = call->inputs[1]->type;
  target->entries = TW_NEW(&target->region, entry, count);
  if (!target->entries) return tw_fail_memory(call->error);
  for (size_t i = 0; i < count; i++) {
    entry *next = &target->entries[i];
    next->position = i;
    load(next, call->inputs[1], i);
    load(next, call->inputs[2], i);
    next->text.bytes = tw_region_copy(&target->region, next->text.bytes, next->text.size, 1);
    if (!next->text.bytes) return tw_fail_memory(call->error);
  }
  sort_and_thin(target, count);
  target->is_filled = true;
  return true;
}

const tw_op tw_op_HASHTABLE_IMPORT = {
    .types = "resource string int64 > ; resource int64 string > ",
    .flags = STATEFUL,
    .prepare = prepare_import,
    .run = run_import,
};

static bool prepare_find(tw_call *call) {
  TW_REQUIRE(call, call->inputs[2]->bytes > 0, "its default value, " TW_TENSOR ", is empty",
             TW_OF(call->inputs[2]));
  return tw_require_count(call, call->inputs[0], 1) &&
         tw_set_output(call, 0, &call->inputs[1]->shape);
}

static bool run_find(tw_call *call) {
  const table *source = tw_call_resource(call, &table_kind, call->inputs[0]);
  if (!source) return false;
  const tw_tensor *keys = call->inputs[1];
  TW_REQUIRE(call, source->is_filled,
             "nothing was imported into the table that " TW_TENSOR " names",
             TW_OF(call->inputs[0]));
  TW_REQUIRE(call, keys->type == source->key_type, TW_TENSOR " must be %s, as the table's keys are",
             TW_OF(keys), twite_type_name(source->key_type));
  entry wanted = {0};
  load(&wanted, call->inputs[2], 0);
  void *values = call->outputs[0]->data;
  for (size_t i = 0, count = tw_tensor_count(keys); i < count; i++) {
    load(&wanted, keys, i);
    if (!tw_may_spend(call->interrupt, 1 + wanted.text.size)) break;
    const entry *found =
        bsearch(&wanted, source->entries, source->count, sizeof wanted, order_of(source));
    if (!found) found = &wanted; /* whose other half is the default */
    if (keys->type == TWITE_STRING) ((int64_t *)values)[i] = found->number;
    if (keys->type == TWITE_INT64) ((twite_string *)values)[i] = found->text;
  }
  return true;
}

const tw_op tw_op_HASHTABLE_FIND = {
    .types = "resource string int64 > int64; resource int64 string > string",
    .flags = STATEFUL,
    .prepare = prepare_find,
    .run = run_find,
};

static bool prepare_size(tw_call *call) {
  return tw_require_count(call, call->inputs[0], 1) && prepare_one_element(call);
}

static bool run_size(tw_call *call) {
  const table *source = tw_call_resource(call, &table_kind, call->inputs[0]);
  if (source) *(int64_t *)call->outputs[0]->data = (int64_t)source->count;
  return source != NULL;
}

const tw_op tw_op_HASHTABLE_SIZE = {
    .types = "resource > int64",
    .flags = STATEFUL,
    .prepare = prepare_size,
    .run = run_size,
};
