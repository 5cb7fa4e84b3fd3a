/* A reference that is in files: saved outputs, or a folder that `dump` or `run -o` wrote. Each
 * function reports its own failure. */
#ifndef CLI_COMPARE_SAVED_H
#define CLI_COMPARE_SAVED_H

#include "session/inputs.h"
#include "side.h"

typedef struct saved_tensor {
  long long sequence, step; /* state is reset before each sequence */
  size_t run;
  int tensor;
  int output; /* its position among the outputs, or -1 where that is of no use */
  bool is_input;
  char *path;
} saved_tensor;

typedef struct saved {
  saved_tensor *items; /* in the order of the runs */
  size_t count, run_count;
  bool has_inputs, has_layers;
  bool is_real; /* quantized tensors are saved as real values */
  bool is_raw;
} saved;

/* `paths` is one folder, or a file for each output, run after run. Free it even on failure. */
bool saved_list(saved *files, const session *open, text_list paths);
void saved_free(saved *files);

bool saved_continues_sequence(const saved *files, size_t run);
bool saved_feed(const saved *files, size_t run, session *open);
/* After the session's run, whose shapes raw and text files take. `expected` is by tensor, and the
 * caller frees the data in it. */
bool saved_read(const saved *files, size_t run, const session *open, reading *expected);

#endif
