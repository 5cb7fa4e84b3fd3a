/* The parts of a .litertlm or .task bundle. */
#ifndef CLI_PARTS_H
#define CLI_PARTS_H

#include "twite.h"

/* Opens a model's file, or a part of a bundle. A null `part` means the main model. */
twite_model *open_model(const char *path, const char *part, twite_error *error);
/* As `twite_open`, for such a part. */
twite_runner *open_runner_of(const char *path, const char *part, const twite_options *options,
                             twite_error *error);

#endif
