#include "abi/jit/jit.h"

#include "abi/jit/backends.h"
#include "targets/llvm/machine.h"
#include "vm/mimalloc_heap.h"

namespace kiln::api {

std::shared_ptr<Jit> make_jit(const kiln_runtime& runtime, const kiln_runtime_options& options) {
  KernelCache::Progress progress;
  if (options.progress) progress = std::bind_front(options.progress, options.progress_user);
  // LLVM needs more stack and time than a host's job may have.
  const int threads = options.parallel_for ? 1 : runtime.threads;
  auto jit = std::make_shared<Jit>();
  jit->kernels = std::make_shared<KernelCache>(backend_for({runtime.device, runtime.instruction_set}, options), threads,
                                               runtime.disk, progress);
  return jit;
}

std::string processor_name() { return host_machine().processor; }

HostHeap default_heap() {
#ifdef KILN_SANITIZED
  return system_heap();  // which the sanitizers watch
#else
  return mimalloc_heap();
#endif
}

kiln_model* make_model(const kiln_runtime& runtime, Graph graph) {
  runtime.jit->ops.resolve(graph);
  auto made = std::make_unique<kiln_model>();
  made->compiler = std::make_shared<Compiler>(std::move(graph), runtime.jit->kernels);
  made->model = std::make_shared<Model>(made->compiler->program(), runtime.device, made->compiler, runtime.most_plans,
                                        runtime.allocator);
  return made.release();
}

const Compiler& compiler_of(const kiln_model* model) {
  if (const std::shared_ptr<Compiler>& compiler = required(model, "model").compiler) return *compiler;
  fail(Status::Unsupported, "this model is already compiled and has no graph: load its ONNX file instead");
}

}  // namespace kiln::api

int32_t kiln_has_compiler() { return 1; }
