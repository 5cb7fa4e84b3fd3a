/* What the C++ library needs beyond TensorFlow Lite's C API. C++ can include this file. */
#ifndef TW_C_API_CONTROL_H
#define TW_C_API_CONTROL_H

#include "setup.h"
#include "subgraph.h"

/* Takes over `model`, even if there is no memory and it gives NULL. */
TfLiteModel *lite_model_adopt(twite_model *model);
const twite_model *lite_model_contents(const TfLiteModel *model);

void lite_options_set_up(TfLiteInterpreterOptions *options, const lite_setup *setup);

/* Lent until the setup or the kept tensors change. */
twite_runner *lite_interpreter_runner(const TfLiteInterpreter *interpreter);
/* Whether it has run since it was made or reset. */
bool lite_interpreter_has_run(const TfLiteInterpreter *interpreter);
/* Opens it on first use. The index is in range. NULL on failure. */
lite_subgraph *lite_interpreter_subgraph(TfLiteInterpreter *interpreter, int index,
                                         twite_error *error);

/* Each of these reports its failure. */
TfLiteStatus lite_interpreter_bind(TfLiteInterpreter *interpreter, lite_subgraph *subgraph,
                                   int index, const TfLiteCustomAllocation *memory, int64_t flags);
TfLiteStatus lite_interpreter_allocate(TfLiteInterpreter *interpreter, lite_subgraph *subgraph);
TfLiteStatus lite_interpreter_invoke(TfLiteInterpreter *interpreter, lite_subgraph *subgraph);

/* These two keep the shapes, the inputs and the state, or else fail and change nothing. */
bool lite_interpreter_configure(TfLiteInterpreter *interpreter, const lite_setup *setup,
                                twite_error *error);
/* Gives these tensors of the main subgraph data, as outputs have. Each index is in range. */
bool lite_interpreter_keep(TfLiteInterpreter *interpreter, const int *indices, size_t count,
                           twite_error *error);

#endif
