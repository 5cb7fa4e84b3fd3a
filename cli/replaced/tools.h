/* The tools whose place the command takes when it is called by their names. Each returns 0 or 1, as
 * the original does. */
#ifndef CLI_TOOLS_H
#define CLI_TOOLS_H

int execute_network_main(int argc, char **argv);
int benchmark_model_main(int argc, char **argv);

#endif
