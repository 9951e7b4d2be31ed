/* A host of libkiln_rt, for any platform: runner DEVICE CALLS RESULTS
 *
 * Both files are 64-bit words and bytes. A call is a model's position in kModels and then a tensor for each input. A
 * tensor is its dtype, rank, KILN_MAX_RANK sizes and length, and then its data. A result is a tensor for each output.
 * It also prints how many more mappings are executable at its end than at its start. */
#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const kiln_compiled* const kModels[];

enum { kMostTensors = 16 };

typedef struct {
  int64_t dtype, rank, shape[KILN_MAX_RANK], size;
} Header;

static kiln_error* error;

static void require(int holds, const char* problem) {
  if (holds) return;
  fprintf(stderr, "%s\n", problem);
  exit(1);
}

static void check(kiln_status status) { require(status == KILN_OK, kiln_error_message(error)); }

static int executable_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char access[5];
  int count = 0;
  while (maps && fscanf(maps, "%*s %4s%*[^\n]", access) == 1) count += access[2] == 'x';
  if (maps) fclose(maps);
  return count;
}

static kiln_tensor read_tensor(FILE* file) {
  Header header;
  require(fread(&header, sizeof header, 1, file) == 1, "a call is cut short");
  kiln_tensor tensor = {.struct_size = sizeof tensor,
                        .data = malloc(header.size + 1),
                        .size = header.size,
                        .dtype = (kiln_dtype)header.dtype,
                        .rank = (int32_t)header.rank};
  memcpy(tensor.shape, header.shape, sizeof header.shape);
  require(tensor.data && fread(tensor.data, 1, tensor.size, file) == tensor.size, "a tensor is cut short");
  return tensor;
}

static void write_tensor(const kiln_tensor* tensor, FILE* file) {
  Header header = {.dtype = tensor->dtype, .rank = tensor->rank, .size = (int64_t)tensor->size};
  memcpy(header.shape, tensor->shape, sizeof header.shape);
  fwrite(&header, sizeof header, 1, file);
  fwrite(tensor->data, 1, tensor->size, file);
}

static void call(kiln_model* model, FILE* calls, FILE* results) {
  const size_t input_count = kiln_model_input_count(model);
  const size_t output_count = kiln_model_output_count(model);
  require(input_count <= kMostTensors && output_count <= kMostTensors, "the model has too many tensors");
  kiln_tensor inputs[kMostTensors];
  kiln_tensor outputs[kMostTensors];
  for (size_t i = 0; i < input_count; ++i) inputs[i] = read_tensor(calls);
  for (size_t i = 0; i < output_count; ++i) outputs[i] = (kiln_tensor){.struct_size = sizeof(kiln_tensor)};

  kiln_context* context = NULL;
  check(kiln_context_create(model, &context, &error));
  check(kiln_run(context, inputs, input_count, outputs, output_count, 0, &error));
  kiln_context_release(context);
  for (size_t i = 0; i < input_count; ++i) free(inputs[i].data);
  for (size_t i = 0; i < output_count; ++i) {
    write_tensor(&outputs[i], results);
    kiln_buffer_release(outputs[i].buffer);
  }
}

int main(int argc, char** argv) {
  require(argc == 4, "usage: runner DEVICE CALLS RESULTS");
  const int mappings = executable_mappings();
  FILE* calls = fopen(argv[2], "rb");
  FILE* results = fopen(argv[3], "wb");
  require(calls && results, "cannot open the files");

  const kiln_runtime_options options = {.struct_size = sizeof options, .device = argv[1], .threads = 3};
  kiln_runtime* runtime = NULL;
  kiln_model* model = NULL;
  check(kiln_runtime_create(&options, &runtime, &error));
  require(!kiln_has_compiler() && kiln_model_load_file(runtime, argv[2], &model, NULL) == KILN_UNSUPPORTED,
          "this is not libkiln_rt");
  for (int64_t index = 0; fread(&index, sizeof index, 1, calls) == 1;) {
    kiln_model_release(model);
    check(kiln_model_load_compiled(runtime, kModels[index], &model, &error));
    call(model, calls, results);
  }
  printf("%d new executable mappings\n", executable_mappings() - mappings);
  kiln_model_release(model);
  kiln_runtime_release(runtime);
  fclose(calls);
  return fclose(results) != 0;
}
