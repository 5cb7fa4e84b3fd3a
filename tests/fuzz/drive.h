/* How the fuzzers of models put one through the public API. */
#ifndef FUZZ_DRIVE_H
#define FUZZ_DRIVE_H

#include "twite.h"

/* Reports a broken promise, in a way that makes libFuzzer keep the input. */
_Noreturn void finding(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Settings and values follow from this, so that a saved file repeats its finding. */
uint64_t fingerprint(const uint8_t *bytes, size_t size);

/* One of this CPU's instruction-set levels. */
const char *some_level(uint64_t choice);

/* Readies an error for a call, so that a failure which leaves it alone is still seen. */
twite_error *blank(twite_error *error);
/* Passes `success` on. A failure without a message is a finding. */
bool succeeded(bool success, const twite_error *error);

/* Adds a tight memory budget and a deadline. NULL if the model is refused. */
twite_runner *open_runner(twite_model *model, twite_options options, twite_error *error);

/* Gives one input of the selected subgraph a shape near its own. */
bool resize_an_input(twite_runner *runner, int subgraph, uint64_t choice);

/* Fills the inputs, from their buffers in the file where they have one, runs, and reads every byte
 * of the outputs. */
twite_status feed_and_run(twite_runner *runner, int subgraph, uint64_t seed, twite_error *error);

/* Lets the sanitizer check that all of a readable tensor is there. */
void read_tensor(const twite_tensor *tensor);

#endif
