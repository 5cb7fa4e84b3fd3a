#include "draft.h"

#include "base/flatbuffer.h"
#include "drive.h"
#include "ops/table.h"

/* The sanitizer's malloc would take most of a mutation's time. */
static _Alignas(8) uint8_t pool[(size_t)256 << 20];
static size_t pool_used;

static void *allocate(size_t size) {
  size = tw_round_up(size, 8);
  if (size > sizeof pool - pool_used) finding("the mutator's pool is too small");
  pool_used += size;
  return memset(pool + pool_used - size, 0, size);
}

void draft_forget(void) { pool_used = 0; }

static bool holds_tables(char form) { return form == '{' || form == '['; }
static bool is_single(char form) { return form == 'f' || (form >= '1' && form <= '8'); }

size_t width_of(char form) {
  if (holds_tables(form)) return sizeof(part *);
  if (form == '1' || form == 'b') return 1;
  return form == 'h' ? 2 : form == '8' || form == 'l' ? 8 : 4;
}

part *new_part(char form, size_t count) {
  part *made = allocate(sizeof *made);
  count = form == '{' ? SLOT_COUNT : is_single(form) ? 1 : count;
  void *items = allocate(count * width_of(form));
  *made = (part){form, count, items, items};
  return made;
}

part *copy_part(const part *original) {
  if (!original) return NULL;
  part *copy = new_part(original->form, original->count);
  memcpy(copy->bytes, original->bytes, copy->count * width_of(copy->form));
  for (size_t i = 0; holds_tables(copy->form) && i < copy->count; i++) {
    copy->children[i] = copy_part(copy->children[i]);
  }
  return copy;
}

part *field(part *table, int slot, char form) {
  if (!table->children[slot]) table->children[slot] = new_part(form, 0);
  return table->children[slot];
}

int64_t number_in(const part *table, int slot) {
  return table->children[slot] ? item(table->children[slot], 0) : 0;
}

int64_t item(const part *numbers, size_t i) {
  size_t width = width_of(numbers->form);
  uint64_t bits = 0, sign = (uint64_t)1 << (8 * width - 1);
  memcpy(&bits, numbers->bytes + i * width, width);
  return (int64_t)((bits ^ sign) - sign);
}

void set_item(part *numbers, size_t i, int64_t value) {
  memcpy(numbers->bytes + i * width_of(numbers->form), &value, width_of(numbers->form));
}

void set_count(part *list, size_t count) {
  part *grown = new_part(list->form, count);
  size_t had = list->count * width_of(list->form), size = count * width_of(list->form);
  for (size_t at = 0; had && at < size; at += had) {
    memcpy(grown->bytes + at, list->bytes, TW_MIN(had, size - at));
  }
  *list = *grown;
}

void insert_item(part *list, size_t at) {
  part *grown = new_part(list->form, list->count + 1);
  size_t width = width_of(list->form);
  memcpy(grown->bytes, list->bytes, at * width);
  memcpy(grown->bytes + (at + 1) * width, list->bytes + at * width, (list->count - at) * width);
  *list = *grown;
}

void remove_item(part *list, size_t at) {
  size_t width = width_of(list->form);
  memmove(list->bytes + at * width, list->bytes + (at + 1) * width, (--list->count - at) * width);
}

void append_number(part *list, int64_t value) {
  insert_item(list, list->count);
  set_item(list, list->count - 1, value);
}

int64_t append_table(part *list, part *table) {
  insert_item(list, list->count);
  list->children[list->count - 1] = table;
  return (int64_t)list->count - 1;
}

/* ---- Reading ---- */

const char *option_forms(int tag) {
  static const char by_kind[] = {
      [TW_OPTION_BOOL] = '1',     [TW_OPTION_ENUM] = '1',      [TW_OPTION_INT32] = '4',
      [TW_OPTION_INT64] = '8',    [TW_OPTION_FLOAT] = 'f',     [TW_OPTION_STRING] = 'b',
      [TW_OPTION_INT32S] = 'i',   [TW_OPTION_INT64S] = 'l',    [TW_OPTION_FLOATS] = 'r',
      [TW_OPTION_SUBGRAPH] = '4', [TW_OPTION_SUBGRAPHS] = 'i', [TW_OPTION_BOOLS] = 'b',
  };
  static char known[2 * TW_SECOND_UNION][SLOT_COUNT + 1];
  char *forms = known[tag];
  if (forms[0]) return forms;
  memset(forms, '-', SLOT_COUNT);
  for (tw_opcode code = 0; code < TW_OPCODE_COUNT; code++) {
    const tw_options_layout *layout = tw_opcode_op(code) ? tw_opcode_op(code)->options : NULL;
    if (!layout || layout->source != TW_FROM_TABLE || layout->tag != tag) continue;
    for (int i = 0; i < layout->field_count; i++) {
      forms[layout->fields[i].slot] = by_kind[layout->fields[i].kind];
    }
  }
  return forms;
}

/* The schema, as far as twite reads it. A capital stands for the table that is described here. */
#define MODEL_FORMS "4CG-B--S"
static const struct {
  char form;
  const char *slots;
} tables['Z' + 1] = {
    ['B'] = {'[', "b"},             /* buffers */
    ['C'] = {'[', "1b44"},          /* operator codes */
    ['D'] = {'[', "141X1X"},        /* levels of a sparse tensor */
    ['G'] = {'[', "TiiN"},          /* subgraphs */
    ['K'] = {'{', "444i"},          /* blockwise quantization */
    ['M'] = {'[', "b4"},            /* a signature's ports */
    ['N'] = {'[', "4ii1Ob--i--1O"}, /* operators */
    ['O'] = {'{', NULL},            /* options, by the tag before them */
    ['P'] = {'{', "iiD"},           /* sparsity */
    ['Q'] = {'{', "--rl1K4"},       /* quantization */
    ['S'] = {'[', "MMb-4"},         /* signatures */
    ['T'] = {'[', "i14-Q1Pi"},      /* tensors */
    ['X'] = {'{', NULL},            /* sparse indices, by the tag before them */
};

static part *read_table(tw_fb_table stored, const char *forms);

static part *read_tables(tw_fb_table parent, int slot, char name) {
  const char *forms = tables[(int)name].slots;
  if (!forms) {
    int tag = (int)tw_fb_unsigned(parent, slot - 1, 1);
    const char *indices = tag == 1 ? "i" : tag == 2 ? "h" : "b";
    forms =
        name == 'X' ? indices : option_forms(slot == NODE_OPTIONS ? tag : tag + TW_SECOND_UNION);
  }
  if (tables[(int)name].form == '{') {
    tw_fb_table child = tw_fb_child(parent, slot);
    return child.at ? read_table(child, forms) : NULL;
  }
  tw_fb_vector stored = tw_fb_tables(parent, slot);
  part *list = new_part('[', stored.count);
  for (size_t i = 0; i < stored.count; i++) {
    list->children[i] = read_table(tw_fb_table_at(stored, i), forms);
  }
  return list;
}

static part *read_slot(tw_fb_table table, int slot, char form) {
  if (form >= 'A' && form <= 'Z') return read_tables(table, slot, form);
  if (is_single(form)) {
    int64_t value = tw_fb_signed(table, slot, width_of(form), 0);
    if (value != tw_fb_signed(table, slot, width_of(form), 1)) return NULL;
    part *number = new_part(form, 1);
    set_item(number, 0, value);
    return number;
  }
  tw_fb_vector stored = tw_fb_items(table, slot, width_of(form));
  if (!stored.items) return NULL;
  part *list = new_part(form, stored.count);
  memcpy(list->bytes, stored.items, stored.count * width_of(form));
  return list;
}

static part *read_table(tw_fb_table stored, const char *forms) {
  part *table = new_part('{', 0);
  for (int slot = 0; forms[slot]; slot++) {
    if (forms[slot] != '-') table->children[slot] = read_slot(stored, slot, forms[slot]);
  }
  return table;
}

part *draft_read(tw_bytes file) {
  tw_flatbuffer buffer = {.bytes = file.data, .size = file.size};
  return read_table(tw_fb_root(&buffer), MODEL_FORMS);
}

/* ---- Writing: parents first, as offsets point forwards ---- */

typedef struct writer {
  uint8_t *bytes;
  size_t size, capacity;
} writer;

static size_t put(writer *out, const void *bytes, size_t size) {
  if (size && out->size + size <= out->capacity) memcpy(out->bytes + out->size, bytes, size);
  out->size += size;
  return out->size - size;
}

static size_t put_number(writer *out, uint64_t value, size_t size) {
  return put(out, &value, size);
}

static void align(writer *out) { put_number(out, 0, -out->size % 4); }

static void point(writer *out, size_t from, size_t to) {
  uint32_t offset = (uint32_t)(to - from);
  if (from + 4 <= out->capacity) memcpy(out->bytes + from, &offset, 4);
}

static size_t write_part(writer *out, const part *written);

static size_t write_table(writer *out, const part *table) {
  size_t count = SLOT_COUNT, places[SLOT_COUNT] = {0}, size = 4;
  while (count > 0 && !table->children[count - 1]) count--;
  for (size_t i = 0; i < count; i++) {
    if (!table->children[i]) continue;
    places[i] = size;
    size += table->children[i]->form == '8' ? 8 : 4;
  }
  size_t vtable = put_number(out, 4 + 2 * count, 2);
  put_number(out, size, 2);
  for (size_t i = 0; i < count; i++) put_number(out, places[i], 2);
  align(out);
  size_t at = put_number(out, out->size - vtable, 4);
  for (size_t i = 0; i < count; i++) {
    const part *child = table->children[i];
    if (!child) continue;
    put_number(out, is_single(child->form) ? item(child, 0) : 0, child->form == '8' ? 8 : 4);
  }
  for (size_t i = 0; i < count; i++) {
    const part *child = table->children[i];
    if (child && !is_single(child->form)) point(out, at + places[i], write_part(out, child));
  }
  return at;
}

static size_t write_part(writer *out, const part *written) {
  align(out);
  if (written->form == '{') return write_table(out, written);
  size_t at = put_number(out, written->count, 4);
  if (written->form != '[') {
    put(out, written->bytes, written->count * width_of(written->form));
    if (written->form == 'b') put_number(out, 0, 1); /* it may be text */
    return at;
  }
  for (size_t i = 0; i < written->count; i++) put_number(out, 0, 4);
  for (size_t i = 0; i < written->count; i++) {
    point(out, at + 4 + 4 * i, write_part(out, written->children[i]));
  }
  return at;
}

size_t draft_write(const part *root, uint8_t *into, size_t capacity) {
  writer out = {allocate(capacity), 0, capacity};
  put(&out, "\0\0\0\0TFL3", 8);
  point(&out, 0, write_part(&out, root));
  if (out.size > capacity) return 0;
  memcpy(into, out.bytes, out.size);
  return out.size;
}
