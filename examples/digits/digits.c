/* Reads digits drawn in a text file with a small trained network. Usage: digits MODEL.onnx DRAWINGS.txt
 *
 * The file has 8 lines. Each drawing is 8 characters wide, between bars, in shades from ' ' through '.' and '+'
 * to '#'.
 */
#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 8, CLASSES = 10, MAX_DRAWINGS = 32, MAX_LINE = MAX_DRAWINGS * (SIDE + 1) + 3 };

static float pixels[MAX_DRAWINGS][SIDE][SIDE];
static float probabilities[MAX_DRAWINGS][CLASSES];

static void fail(const char* message) {
  fprintf(stderr, "digits: %s\n", message);
  exit(1);
}

static float shade(char character) {
  switch (character) {
    case ' ': return 0.0f;
    case '.': return 0.3f;
    case '+': return 0.65f;
    default: return 1.0f;
  }
}

/* Prints the drawings, fills in their pixels and returns how many there are. */
static size_t read_drawings(const char* path) {
  FILE* file = fopen(path, "r");
  size_t count = MAX_DRAWINGS;
  if (!file) fail("cannot open the drawings");
  for (int y = 0; y < SIDE; ++y) {
    char line[MAX_LINE];
    if (!fgets(line, sizeof line, file)) fail("the drawings need 8 lines");
    fputs(line, stdout);
    if (strlen(line) / (SIDE + 1) < count) count = strlen(line) / (SIDE + 1);
    for (size_t i = 0; i < count; ++i) {
      for (int x = 0; x < SIDE; ++x) pixels[i][y][x] = shade(line[1 + i * (SIDE + 1) + x]);
    }
  }
  fclose(file);
  return count;
}

static void classify(const char* model_path, size_t count) {
  const kiln_tensor input = {.struct_size = sizeof input,
                             .data = pixels,
                             .size = sizeof pixels,
                             .dtype = KILN_FLOAT32,
                             .rank = 4,
                             .shape = {(int64_t)count, 1, SIDE, SIDE}};
  kiln_tensor output = {.struct_size = sizeof output, .data = probabilities, .size = sizeof probabilities};
  kiln_runtime* runtime = NULL;
  kiln_model* model = NULL;
  kiln_context* context = NULL;
  kiln_error* error = NULL;

  if (kiln_runtime_create(NULL, &runtime, &error) != KILN_OK ||
      kiln_model_load_file(runtime, model_path, &model, &error) != KILN_OK ||
      kiln_context_create(model, &context, &error) != KILN_OK ||
      kiln_run(context, &input, 1, &output, 1, 0, &error) != KILN_OK) {
    fail(kiln_error_message(error));
  }

  kiln_context_release(context);
  kiln_model_release(model);
  kiln_runtime_release(runtime);
}

static void print_readings(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    int best = 0;
    for (int digit = 1; digit < CLASSES; ++digit) {
      if (probabilities[i][digit] > probabilities[i][best]) best = digit;
    }
    printf("  %d %3.0f%% ", best, 100 * probabilities[i][best]);
  }
  printf("\n\nUnder each drawing is the digit that the network reads, and how sure it is.\n");
}

int main(int argc, char** argv) {
  if (argc != 3) fail("usage: digits MODEL.onnx DRAWINGS.txt");
  const size_t count = read_drawings(argv[2]);
  classify(argv[1], count);
  print_readings(count);
  return 0;
}
