/* Loads what "kiln compile" made of the digits example. */
#include <kiln/kiln.h>
#include <stdio.h>

extern const kiln_compiled digits_model;

int main(void) {
  kiln_runtime* runtime = NULL;
  kiln_model* model = NULL;
  kiln_value_info input = {.struct_size = sizeof input};
  if (kiln_runtime_create(NULL, &runtime, NULL) != KILN_OK) return 1;
  if (kiln_model_load_compiled(runtime, &digits_model, &model, NULL) != KILN_OK) return 1;
  if (kiln_model_input_info(model, 0, &input, NULL) != KILN_OK) return 1;
  printf("%s, in batches of %d\n", input.name, (int)input.shape[0]);
  kiln_model_release(model);
  kiln_runtime_release(runtime);
  return 0;
}
