#include "ops/types.h"

typedef struct text {
  const char *at, *end;
} text;

typedef struct binding {
  text choices;
  const tw_tensor *first; /* the first operand that stood for T */
} binding;

/* Takes what precedes the next `separator` off the front, along with the separator. */
static text take(text *from, char separator) {
  while (from->at < from->end && *from->at == ' ') from->at++;
  const char *stop = memchr(from->at, separator, (size_t)(from->end - from->at));
  text taken = {from->at, stop ? stop : from->end};
  from->at = stop ? stop + 1 : from->end;
  return taken;
}

static bool is_empty(text word) { return word.at == word.end; }

static bool spells(text word, const char *name) {
  size_t length = (size_t)(word.end - word.at);
  return strlen(name) == length && memcmp(word.at, name, length) == 0;
}

bool tw_is_quantized(const tw_tensor *tensor) {
  int64_t low, high;
  return tensor->quantization.count == 1 && tensor->scale > 0 &&
         tw_type_range(tensor->type, &low, &high) && tensor->zero_point >= low &&
         tensor->zero_point <= high;
}

static bool fits_type(text type, const tw_tensor *tensor) {
  if (spells(type, "any")) return tw_type_size(tensor->type) > 0;
  bool needs_scale = *type.at == 'q';
  type.at += needs_scale;
  return spells(type, twite_type_name(tensor->type)) && (!needs_scale || tw_is_quantized(tensor));
}

static bool fits_one_of(text types, char separator, const tw_tensor *tensor) {
  for (text type = take(&types, separator); !is_empty(type); type = take(&types, separator)) {
    if (fits_type(type, tensor)) return true;
  }
  return false;
}

static bool fits_operand(text operand, binding *variable, const tw_tensor *tensor) {
  if (!spells(operand, "T")) return fits_one_of(operand, '|', tensor);
  if (!variable->first) variable->first = tensor;
  if (tensor->type != variable->first->type) return false;
  return is_empty(variable->choices) ? tw_type_size(tensor->type) > 0
                                     : fits_one_of(variable->choices, ' ', tensor);
}

static bool fits_operands(text operands, binding *variable, tw_tensor *const *tensors, int count) {
  int i = 0;
  for (text operand = take(&operands, ' '); !is_empty(operand); operand = take(&operands, ' ')) {
    char mark = operand.end[-1];
    bool repeats = mark == '+' || mark == '*', optional = mark == '?' || mark == '*';
    operand.end -= repeats || optional;
    if (i == count && !optional) return false;
    for (int stop = repeats ? count : TW_MIN(i + 1, count); i < stop; i++) {
      if (tensors[i] ? !fits_operand(operand, variable, tensors[i]) : mark != '?') return false;
    }
  }
  return i == count;
}

bool tw_types_match(const char *forms, const tw_call *call) {
  for (text rest = {forms, forms + strlen(forms)}; !is_empty(rest);) {
    text form = take(&rest, ';');
    text inputs = take(&form, '>'), outputs = take(&form, ':');
    binding variable = {form, NULL};
    if (fits_operands(inputs, &variable, call->inputs, call->input_count) &&
        fits_operands(outputs, &variable, call->outputs, call->output_count)) {
      return true;
    }
  }
  return false;
}

static void describe_operands(tw_tensor *const *tensors, int count, twite_error *message) {
  for (int i = 0; i < count; i++) {
    const char *name = tensors[i] ? twite_type_name(tensors[i]->type) : "none";
    const char *prefix = tensors[i] && tw_is_quantized(tensors[i]) ? "q" : "";
    tw_error_append(message, "%s%s%s", i ? " " : "", prefix, name);
  }
}

void tw_types_describe(const tw_call *call, twite_error *message) {
  describe_operands(call->inputs, call->input_count, message);
  tw_error_append(message, " > ");
  describe_operands(call->outputs, call->output_count, message);
}
