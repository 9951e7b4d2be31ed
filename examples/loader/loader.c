/* Opens kiln at run time, builds y = Softmax(x) and runs it. It links only libdl. Usage: loader [LIBRARY] */
#include <kiln/loader.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 3 };

static kiln_library kiln;

static void fail(const char* message) {
  fprintf(stderr, "loader: %s\n", message);
  exit(1);
}

static kiln_model* build_softmax(void) {
  const kiln_value_info input = {
      .struct_size = sizeof input, .name = "x", .dtype = KILN_FLOAT32, .rank = 1, .shape = {COUNT}};
  kiln_runtime* runtime = NULL;
  kiln_graph* graph = NULL;
  kiln_model* model = NULL;
  kiln_error* error = NULL;
  kiln_value x = 0;
  kiln_value y = 0;

  if (kiln.runtime_create(NULL, &runtime, &error) != KILN_OK || kiln.graph_create(0, &graph, &error) != KILN_OK ||
      kiln.graph_add_input(graph, &input, &x, &error) != KILN_OK ||
      kiln.graph_add_node(graph, "Softmax", &x, 1, NULL, 0, &y, 1, &error) != KILN_OK ||
      kiln.graph_add_output(graph, "y", y, &error) != KILN_OK ||
      kiln.model_build(runtime, graph, &model, &error) != KILN_OK) {
    fail(kiln.error_message(error));
  }
  kiln.graph_release(graph);
  kiln.runtime_release(runtime);
  return model;
}

static void run(kiln_model* model) {
  float x[COUNT] = {1, 2, 3};
  float y[COUNT];
  const kiln_tensor input = {
      .struct_size = sizeof input, .data = x, .size = sizeof x, .dtype = KILN_FLOAT32, .rank = 1, .shape = {COUNT}};
  kiln_tensor output = {.struct_size = sizeof output, .data = y, .size = sizeof y};
  kiln_context* context = NULL;
  kiln_error* error = NULL;

  if (kiln.context_create(model, &context, &error) != KILN_OK ||
      kiln.run(context, &input, 1, &output, 1, 0, &error) != KILN_OK) {
    fail(kiln.error_message(error));
  }
  printf("softmax(1, 2, 3) = %.3f %.3f %.3f\n", y[0], y[1], y[2]);
  kiln.context_release(context);
}

int main(int argc, char** argv) {
  if (kiln_library_open(&kiln, argc > 1 ? argv[1] : NULL) != KILN_OK) fail(kiln.problem);
  kiln_model* model = build_softmax();
  run(model);
  kiln.model_release(model);
  kiln_library_close(&kiln);
  return 0;
}
