#include "document.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#define MAX_DEPTH 16

static json_t *scalar_of(const yaml_event_t *event) {
  const char *text = (const char *)event->data.scalar.value;
  if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return json_text(text);
  char *end;
  long long number = strtoll(text, &end, 10);
  if (end != text && !*end) return json_integer(number);
  if (!strcasecmp(text, "true")) return json_true();
  return strcasecmp(text, "false") ? json_text(text) : json_false();
}

static void set_member(json_t *object, const json_t *key, json_t *value) {
  phrase number = {0};
  phrase_add(&number, "%lld", (long long)json_integer_value(key));
  json_object_set(object, json_is_string(key) ? json_string_value(key) : number.text, value);
}

/* Returns NULL at the end of a collection, and on a fault, which the parser then holds. */
static json_t *next_value(yaml_parser_t *parser, int depth) {
  yaml_event_t event;
  if (depth > MAX_DEPTH) parser->error = YAML_PARSER_ERROR, parser->problem = "too deeply nested";
  if (parser->error || !yaml_parser_parse(parser, &event)) return NULL;
  yaml_event_type_t type = event.type;
  json_t *value = type == YAML_SCALAR_EVENT           ? scalar_of(&event)
                  : type == YAML_SEQUENCE_START_EVENT ? json_array()
                  : type == YAML_MAPPING_START_EVENT  ? json_object()
                  : type == YAML_ALIAS_EVENT          ? json_null()
                                                      : NULL;
  yaml_event_delete(&event);
  if (type == YAML_STREAM_START_EVENT || type == YAML_DOCUMENT_START_EVENT) {
    return next_value(parser, depth);
  }
  if (!json_is_array(value) && !json_is_object(value)) return value;
  for (json_t *item; (item = next_value(parser, depth + 1)); json_decref(item)) {
    json_t *member = json_is_object(value) ? next_value(parser, depth + 1) : NULL;
    if (member) set_member(value, item, member);
    if (json_is_array(value)) json_array_append(value, item);
    json_decref(member);
  }
  return value;
}

/* Python's dictionaries are valid YAML. JSON nearly is, but for its escapes of rare characters. */
json_t *parse_document(const char *text, phrase *fault) {
  json_t *document = json_loads(text, 0, NULL);
  if (document) return document;
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser)) exit_for_memory();
  yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
  document = next_value(&parser, 0);
  json_decref(next_value(&parser, 0)); /* This finds a fault after the value. */
  if (parser.error || !document) {
    phrase_add(fault, "line %zu: %s", parser.problem_mark.line + 1,
               parser.problem ? parser.problem : "there is no value");
    json_decref(document);
    document = NULL;
  }
  yaml_parser_delete(&parser);
  return document;
}
