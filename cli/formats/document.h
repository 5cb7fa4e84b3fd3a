/* JSON, YAML and Python's literals, which is how exporters and data sets list their classes. */
#ifndef CLI_DOCUMENT_H
#define CLI_DOCUMENT_H

#include "common/json.h"

/* Returns NULL and describes the fault if the text is none of them. In YAML, only whole numbers,
 * true and false are told from strings. */
json_t *parse_document(const char *text, phrase *fault);

#endif
