/* Reads a whole file into a model, checking every offset and index on the way. */
#include <stdlib.h>

#include "base/numeric.h"
#include "model/bundle/bundle.h"
#include "model/reader.h"

/* These are the slots of the schema's tables. */
enum { VERSION, OPERATOR_CODES, SUBGRAPHS, DESCRIPTION, BUFFERS, METADATA = 6, SIGNATURES };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { CODE_OLD_BUILTIN, CODE_CUSTOM_NAME, CODE_VERSION, CODE_BUILTIN };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS, SUBGRAPH_NAME };
enum {
  OP_CODE_INDEX,
  OP_INPUTS,
  OP_OUTPUTS,
  OP_OPTIONS_TAG,
  OP_OPTIONS,
  OP_CUSTOM_OPTIONS,
  OP_INTERMEDIATES = 8,
  OP_CUSTOM_OFFSET,
  OP_CUSTOM_SIZE,
  OP_OPTIONS_2_TAG,
  OP_OPTIONS_2,
};
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { ENTRY_NAME, ENTRY_INDEX };

#define SCHEMA_VERSION 3
#define CUSTOM_CODE 32

/* Each use of a tensor may read all its scales, so they count as visits. */
#define SCALES_PER_VISIT 16

/* Bytes lie inline or, in files beyond 2 GB, at an offset from the start of the file. The slot of
 * their size follows that of the offset. */
static tw_bytes read_bytes(tw_fb_table table, int inline_slot, int offset_slot) {
  tw_fb_vector stored = tw_fb_items(table, inline_slot, 1);
  uint64_t offset = tw_fb_unsigned(table, offset_slot, 8);
  uint64_t size = tw_fb_unsigned(table, offset_slot + 1, 8);
  if (stored.count > 0 || offset <= 1) return (tw_bytes){stored.items, stored.count};
  tw_flatbuffer *file = table.buffer;
  if (offset <= file->size && size <= file->size - offset) {
    return (tw_bytes){file->bytes + offset, (size_t)size};
  }
  file->damage = TW_FB_PAST_END;
  return (tw_bytes){0};
}

static bool read_buffers(tw_reader *reader, tw_fb_vector tables) {
  reader->buffers = tw_reader_allocate(reader, tables.count, sizeof(tw_bytes));
  reader->packed = tw_reader_allocate(reader, tables.count, sizeof(atomic_bool));
  if (!reader->buffers || !reader->packed) return false;
  reader->buffer_count = tables.count;
  for (size_t i = 0; i < tables.count; i++) {
    reader->buffers[i] = read_bytes(tw_fb_table_at(tables, i), BUFFER_DATA, BUFFER_OFFSET);
  }
  return true;
}

/* `lowest` is -1 where a tensor may be absent. */
static bool read_indices(tw_reader *reader, tw_fb_table table, int slot, const char *role,
                         int32_t lowest, const tw_model_subgraph *subgraph, tw_indices *indices) {
  tw_fb_vector stored = tw_fb_items(table, slot, sizeof(int32_t));
  indices->items = tw_reader_allocate(reader, stored.count, sizeof(int32_t));
  if (!indices->items) return false;
  indices->count = (int32_t)stored.count;
  for (size_t i = 0; i < stored.count; i++) {
    int32_t *index = memcpy(&indices->items[i], stored.items + 4 * i, sizeof *index);
    if (*index < lowest || *index >= subgraph->tensor_count) {
      return tw_malformed(reader, "%s %zu is tensor %d, but there are %d tensors", role, i,
                          (int)*index, (int)subgraph->tensor_count);
    }
    size_t scales = *index < 0 ? 0 : (size_t)subgraph->tensors[*index].quantization.count;
    if (!tw_reader_visit(reader, sizeof *index + scales / SCALES_PER_VISIT)) return false;
  }
  return true;
}

static bool read_operator(tw_reader *reader, tw_fb_table table, tw_fb_vector codes,
                          const tw_model_subgraph *subgraph, tw_model_operator *op) {
  size_t code_index = (size_t)tw_fb_unsigned(table, OP_CODE_INDEX, 4);
  if (code_index >= codes.count) {
    return tw_malformed(reader, "it names operator code %zu of %zu", code_index, codes.count);
  }
  tw_fb_table code = tw_fb_table_at(codes, code_index);
  int64_t old_builtin = tw_fb_signed(code, CODE_OLD_BUILTIN, 1, 0);
  int64_t builtin = tw_fb_signed(code, CODE_BUILTIN, 4, 0);
  op->code = (int32_t)TW_MAX(old_builtin, builtin);
  if (op->code < 0) return tw_malformed(reader, "its code %d is negative", (int)op->code);
  op->version = (int32_t)tw_fb_signed(code, CODE_VERSION, 4, 1);
  if (op->code == CUSTOM_CODE) {
    op->custom_name = tw_reader_string(reader, code, CODE_CUSTOM_NAME);
    if (!op->custom_name) return false;
  }

  int32_t second_tag = (int32_t)tw_fb_unsigned(table, OP_OPTIONS_2_TAG, 1);
  op->in_second_union = second_tag != 0;
  op->options_tag = second_tag ? second_tag : (int32_t)tw_fb_unsigned(table, OP_OPTIONS_TAG, 1);
  op->options = tw_fb_child(table, second_tag ? OP_OPTIONS_2 : OP_OPTIONS);
  op->custom_options = read_bytes(table, OP_CUSTOM_OPTIONS, OP_CUSTOM_OFFSET);
  return tw_reader_visit(reader, op->custom_options.size) &&
         read_indices(reader, table, OP_INPUTS, "input", -1, subgraph, &op->inputs) &&
         read_indices(reader, table, OP_OUTPUTS, "output", 0, subgraph, &op->outputs) &&
         read_indices(reader, table, OP_INTERMEDIATES, "intermediate", -1, subgraph,
                      &op->intermediates);
}

/* Tools that remove an unused input may leave -1 in its place. */
static void drop_absent(tw_indices *inputs) {
  int32_t kept = 0;
  for (int32_t i = 0; i < inputs->count; i++) {
    if (inputs->items[i] >= 0) inputs->items[kept++] = inputs->items[i];
  }
  inputs->count = kept;
}

static bool read_subgraph(tw_reader *reader, tw_fb_table table, tw_fb_vector codes,
                          tw_model_subgraph *subgraph) {
  subgraph->name = tw_reader_string(reader, table, SUBGRAPH_NAME);
  if (!subgraph->name ||
      !tw_read_tensors(reader, tw_fb_tables(table, SUBGRAPH_TENSORS), subgraph) ||
      !read_indices(reader, table, SUBGRAPH_INPUTS, "input", -1, subgraph, &subgraph->inputs) ||
      !read_indices(reader, table, SUBGRAPH_OUTPUTS, "output", 0, subgraph, &subgraph->outputs)) {
    return false;
  }
  drop_absent(&subgraph->inputs);
  tw_fb_vector operators = tw_fb_tables(table, SUBGRAPH_OPERATORS);
  if (!tw_reader_count(reader, &reader->operator_count, operators.count, "operators")) return false;
  subgraph->operators = tw_reader_allocate(reader, operators.count, sizeof(tw_model_operator));
  if (!subgraph->operators) return false;
  subgraph->operator_count = (int32_t)operators.count;
  for (size_t i = 0; i < operators.count; i++) {
    tw_model_operator *op = &subgraph->operators[i];
    if (read_operator(reader, tw_fb_table_at(operators, i), codes, subgraph, op)) continue;
    tw_error_prepend(reader->error, "operator %zu: ", i);
    return false;
  }
  return true;
}

static bool read_subgraphs(tw_reader *reader, tw_fb_vector tables, tw_fb_vector codes) {
  twite_model *model = reader->model;
  if (tables.count == 0) return tw_malformed(reader, "the model has no subgraph");
  if (!tw_reader_count(reader, &(size_t){0}, tables.count, "subgraphs")) return false;
  model->subgraphs = tw_reader_allocate(reader, tables.count, sizeof(tw_model_subgraph));
  if (!model->subgraphs) return false;
  model->subgraph_count = (int32_t)tables.count;
  for (size_t i = 0; i < tables.count; i++) {
    if (read_subgraph(reader, tw_fb_table_at(tables, i), codes, &model->subgraphs[i])) continue;
    tw_error_prepend(reader->error, "subgraph %zu, ", i);
    return false;
  }
  return true;
}

static bool read_ports(tw_reader *reader, tw_fb_vector tables, const twite_signature *signature,
                       const twite_port **result, int32_t *count) {
  twite_port *ports = tw_reader_allocate(reader, tables.count, sizeof *ports);
  if (!ports) return false;
  uint64_t tensor_count = (uint64_t)reader->model->subgraphs[signature->subgraph].tensor_count;
  for (size_t i = 0; i < tables.count; i++) {
    tw_fb_table table = tw_fb_table_at(tables, i);
    uint64_t tensor = tw_fb_unsigned(table, ENTRY_INDEX, 4);
    ports[i] = (twite_port){tw_reader_string(reader, table, ENTRY_NAME), (int32_t)tensor};
    if (!ports[i].name) return false;
    if (tensor < tensor_count) continue;
    return tw_malformed(reader, "signature '%s': '%s' is tensor %u, but there are %u tensors",
                        signature->key, ports[i].name, (unsigned)tensor, (unsigned)tensor_count);
  }
  *result = ports;
  *count = (int32_t)tables.count;
  return true;
}

static bool read_signatures(tw_reader *reader, tw_fb_vector tables) {
  twite_model *model = reader->model;
  model->signatures = tw_reader_allocate(reader, tables.count, sizeof(twite_signature));
  if (!model->signatures) return false;
  model->signature_count = (int32_t)tables.count;
  for (size_t i = 0; i < tables.count; i++) {
    tw_fb_table table = tw_fb_table_at(tables, i);
    twite_signature *signature = &model->signatures[i];
    signature->key = tw_reader_string(reader, table, SIGNATURE_KEY);
    if (!signature->key) return false;
    uint64_t subgraph = tw_fb_unsigned(table, SIGNATURE_SUBGRAPH, 4);
    if (subgraph >= (uint64_t)model->subgraph_count) {
      return tw_malformed(reader, "signature '%s' names subgraph %u of %d", signature->key,
                          (unsigned)subgraph, (int)model->subgraph_count);
    }
    signature->subgraph = (int32_t)subgraph;
    if (!read_ports(reader, tw_fb_tables(table, SIGNATURE_INPUTS), signature, &signature->inputs,
                    &signature->input_count) ||
        !read_ports(reader, tw_fb_tables(table, SIGNATURE_OUTPUTS), signature, &signature->outputs,
                    &signature->output_count)) {
      return false;
    }
  }
  return true;
}

static bool read_metadata(tw_reader *reader, tw_fb_vector tables) {
  twite_model *model = reader->model;
  model->metadata = tw_reader_allocate(reader, tables.count, sizeof(tw_model_metadata));
  if (!model->metadata) return false;
  model->metadata_count = (int32_t)tables.count;
  for (size_t i = 0; i < tables.count; i++) {
    tw_fb_table table = tw_fb_table_at(tables, i);
    const char *name = tw_reader_string(reader, table, ENTRY_NAME);
    if (!name) return false;
    size_t buffer = (size_t)tw_fb_unsigned(table, ENTRY_INDEX, 4);
    if (buffer >= reader->buffer_count) {
      return tw_malformed(reader, "metadata '%s' names buffer %zu of %zu", name, buffer,
                          reader->buffer_count);
    }
    model->metadata[i] = (tw_model_metadata){name, reader->buffers[buffer]};
  }
  return true;
}

static bool read_root(tw_reader *reader, tw_fb_table root) {
  uint64_t version = tw_fb_unsigned(root, VERSION, 4);
  if (version != SCHEMA_VERSION) {
    return tw_malformed(reader, "its schema version is %u, not %d", (unsigned)version,
                        SCHEMA_VERSION);
  }
  reader->model->description = tw_reader_string(reader, root, DESCRIPTION);
  return reader->model->description && read_buffers(reader, tw_fb_tables(root, BUFFERS)) &&
         read_subgraphs(reader, tw_fb_tables(root, SUBGRAPHS),
                        tw_fb_tables(root, OPERATOR_CODES)) &&
         read_signatures(reader, tw_fb_tables(root, SIGNATURES)) &&
         read_metadata(reader, tw_fb_tables(root, METADATA));
}

static bool read_model(twite_model *model, twite_error *error) {
  if (!tw_source_identify(&model->source, error)) return false;
  tw_flatbuffer *file = &model->flatbuffer;
  *file = (tw_flatbuffer){model->source.bytes.data, model->source.bytes.size, TW_FB_INTACT};
  tw_reader reader = {.model = model, .error = error};
  bool read = read_root(&reader, tw_fb_root(file));
  /* A damaged buffer is the real cause of any later error, so it is reported instead. */
  if (file->damage == TW_FB_PAST_END) {
    return tw_malformed(&reader,
                        "the file is truncated or damaged: it refers to data beyond its %zu bytes",
                        file->size);
  }
  if (file->damage) return tw_malformed(&reader, "the file is damaged: a table is malformed");
  return read;
}

static bool read_part(twite_model *model, const char *name, twite_error *error) {
  const tw_part *part = tw_bundle_find(model->bundle, name, error);
  if (!part || !model->bundle) return false;
  model->source = (tw_source){
      .bytes = part->bytes, .mapping = model->bundle->source.mapping, .is_borrowed = true};
  if (read_model(model, error)) return true;
  tw_error_prepend(error, "part '" TW_NAME "': ", part->name);
  return false;
}

/* Reads the model that the source is, or the main one of the bundle that it is. */
static bool read_source(twite_model *model, twite_error *error) {
  if (!tw_is_bundle(model->source.bytes)) return read_model(model, error);
  model->bundle = tw_bundle_adopt(&model->source, error);
  model->source = (tw_source){0};
  return model->bundle && read_part(model, NULL, error);
}

static twite_model *new_model(twite_error *error) {
  twite_model *model = calloc(1, sizeof *model);
  if (model) atomic_init(&model->references, 1);
  if (!model) (void)tw_fail_memory(error);
  return model;
}

twite_model *twite_model_from_file(const char *path, twite_error *error) {
  if (!path) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the model's path is NULL");
    return NULL;
  }
  twite_model *model = new_model(error);
  if (model && tw_source_open(&model->source, path, error) && read_source(model, error))
    return model;
  tw_error_prepend(error, "%s: ", path);
  twite_model_release(model);
  return NULL;
}

twite_model *twite_model_from_memory(const void *bytes, size_t size, twite_ownership ownership,
                                     twite_error *error) {
  if (!bytes && size > 0) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the model's bytes are NULL");
    return NULL;
  }
  twite_model *model = new_model(error);
  if (model && tw_source_adopt(&model->source, (tw_bytes){bytes, size}, ownership, error) &&
      read_source(model, error)) {
    return model;
  }
  twite_model_release(model);
  return NULL;
}

twite_model *twite_model_from_bundle(twite_bundle *bundle, const char *name, twite_error *error) {
  twite_model *model = new_model(error);
  if (!model) return NULL;
  if (bundle) atomic_fetch_add(&bundle->references, 1);
  model->bundle = bundle;
  if (read_part(model, name, error)) return model;
  twite_model_release(model);
  return NULL;
}

twite_model *tw_model_retain(twite_model *model) {
  atomic_fetch_add(&model->references, 1);
  return model;
}

void twite_model_release(twite_model *model) {
  if (!model || atomic_fetch_sub(&model->references, 1) > 1) return;
  tw_region_free(&model->region);
  tw_region_free(&model->expanded);
  tw_source_close(&model->source);
  twite_bundle_release(model->bundle);
  free(model);
}
