#include <stdio.h>
#include <twite.h>

int main(int argc, char **argv) { /* classify fashion_mnist_int8.tflite < 784_gray_bytes */
  twite_error error;
  twite_runner *runner = twite_open(argc > 1 ? argv[1] : "model.tflite", NULL, &error);
  int8_t *pixels = runner ? twite_tensor_mutable_data(twite_runner_input(runner, 0), &error) : NULL;
  size_t count = twite_tensor_bytes(twite_runner_input(runner, 0));
  for (size_t i = 0; pixels && i < count; i++) pixels[i] = (int8_t)(getchar() - 128);
  if (!pixels || twite_runner_run(runner, &error)) return fprintf(stderr, "%s\n", error.message), 1;
  const twite_tensor *output = twite_runner_output(runner, 0);
  const int8_t *scores = twite_tensor_data(output, NULL);
  for (size_t i = 0; i < twite_tensor_bytes(output); i++) printf("%zu %d\n", i, scores[i] + 128);
  twite_runner_release(runner);
}
