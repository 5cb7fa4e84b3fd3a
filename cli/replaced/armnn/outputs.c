#include "outputs.h"

#include <stdlib.h>

#include "replaced/log.h"
#include "tensor_text.h"

shown_output show_output(const network_job *job, const session *open, int position) {
  const twite_tensor *tensor = twite_runner_output(open->runner, position);
  shown_output shown = {tensor, view_of(tensor), NULL};
  if (!job->dequantizes || !shown.values.quantization.count) return shown;
  size_t count = shape_count(shown.values.shape);
  double *reals = array_reals(shown.values);
  float *floats = shown.own = allocate(count, sizeof *floats);
  for (size_t i = 0; i < count; i++) floats[i] = (float)reals[i];
  free(reals);
  shown.values = (array){.type = TWITE_FLOAT32, .shape = shown.values.shape, .data = floats};
  return shown;
}

const char *file_for(text_list files, port_order ports, int iteration, size_t i) {
  return files.count ? files.items[((size_t)iteration * ports.count + i) % files.count] : NULL;
}

static bool give(const network_job *job, const session *open, shown_output shown, const char *path,
                 size_t i, int iteration) {
  const char *name = twite_tensor_name(shown.tensor);
  bool by_parser = job->executor == BY_PARSER;
  if (path && by_parser) {
    log_info("Writing output: %s bindingId: '%lld' of iteration: %d to file: '%s'", name,
             twite_tensor_index(shown.tensor) * 256LL + open->subgraph, iteration + 1, path);
  } else if (path) {
    log_info("Writing output %zu' of iteration: %d to file: '%s'", i, iteration + 1, path);
  }
  if (path && !save_values(path, by_parser ? name : NULL, shown.values)) return false;
  log_flush();
  /* The interpreter's values go to the file instead. */
  if (path && !by_parser) shown.values.shape = (shape){1, {0}};
  if (!job->is_quiet) print_values(name, shown.values);
  return true;
}

bool give_outputs(const network_job *job, const session *open, port_order outputs, int iteration) {
  bool given = true;
  for (size_t i = 0; given && i < outputs.count; i++) {
    shown_output shown = show_output(job, open, outputs.positions[i]);
    given =
        give(job, open, shown, file_for(job->output_files, outputs, iteration, i), i, iteration);
    free(shown.own);
  }
  return given;
}
