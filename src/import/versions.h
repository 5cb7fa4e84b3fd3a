#ifndef TW_IMPORT_VERSIONS_H
#define TW_IMPORT_VERSIONS_H

#include "model/model.h"

/* A converter raises a builtin operator's version when it adds an option or a meaning, which an
 * older reader would miss. This fails for a version above the newest that twite knows. */
bool tw_require_known_version(const tw_model_operator *stored, twite_error *error);

#endif
