/* The delegate's log lines and error texts. */
#ifndef TW_DELEGATE_MESSAGES_H
#define TW_DELEGATE_MESSAGES_H

#include "base/error.h"
#include "base/memory.h"
#include "tensorflow/lite/c/common.h"

/* Returns a copy of the error's text, or NULL for lack of memory. */
const char *keep_message(tw_region *region, const twite_error *cause);

/* Hands a failure to LiteRT, and gives the status to return to it. */
TfLiteStatus report_to_host(TfLiteContext *context, const twite_error *error);

/* Writes a line to the standard error, since LiteRT shows a plugin's words only after a failure. */
void print_line(const char *format, ...) TW_PRINTF(1, 2);

#endif
