/* The command line of Arm NN's ExecuteNetwork. */
#ifndef CLI_ARMNN_FLAGS_H
#define CLI_ARMNN_FLAGS_H

#include "session/session.h"

/* In the order of -T's choices. */
enum { BY_PARSER, BY_DELEGATE, BY_OPAQUE_DELEGATE, BY_TFLITE };

typedef struct network_job {
  bool wants_help;
  session_options session;
  int executor, iterations;
  double threshold; /* in milliseconds; 0 for none */
  text_list input_names, input_files, output_names, output_files;
  bool quantizes, dequantizes, is_quiet, reuses_buffers;
  bool prints_layers, saves_layers, draws_graph;
  bool prints_events, prints_details, prints_only_details, prints_profile;
  text_list compared_files;
  const char *compared_backends; /* twite's list, or NULL */
  bool compares_with_tflite;
} network_job;

/* NULL on failure, which is reported. */
const network_job *read_network_job(int argc, char **argv);
void print_network_help(void);

/* As `session_open`, but fails for lack of a GPU if no other backend is named. */
bool open_on_backends(session *open, const session_options *wanted);

#endif
