#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "abi/boundary.h"
#include "targets/cpu/instruction_set.h"
#include "vm/context.h"
#include "vm/disk_cache.h"

// Only abi/jit may see inside these two.
namespace kiln {
class Compiler;
namespace api {
struct Jit;
}
}  // namespace kiln

struct kiln_buffer : kiln::api::Counted {
  kiln::Memory memory;
};

struct kiln_runtime : kiln::api::Counted {
  int threads = 1;
  size_t most_plans = kiln::Model::kDefaultMostPlans;
  kiln::Allocator allocator;
  kiln::DiskCache disk;
  std::shared_ptr<kiln::Device> device;
  const kiln::InstructionSet* instruction_set = nullptr;  // if the CPU is kept to one
  std::shared_ptr<kiln::api::Jit> jit;                    // null in libkiln_rt
  std::mutex transfer_mutex;
  std::unique_ptr<kiln::Queue> transfers;  // made by the first kiln_copy
};

struct kiln_model : kiln::api::Counted {
  std::shared_ptr<kiln::Compiler> compiler;  // null for a model that was compiled ahead of time
  std::shared_ptr<kiln::Model> model;
};

struct kiln_context : kiln::api::Counted {
  explicit kiln_context(std::shared_ptr<kiln::Model> model) : context(std::move(model)) {}
  kiln::Context context;
  kiln_tensor* outputs = nullptr;  // of a run in slices
};

namespace kiln::api {

inline const Program& program_of(const kiln_model* model) { return required(model, "model").model->program(); }

// kiln_run, but throwing.
void run(Context& context, const kiln_tensor* inputs, size_t input_count, kiln_tensor* outputs, size_t output_count,
         int32_t flags);

// libkiln has these from abi/jit, and libkiln_rt from abi/rt.
std::shared_ptr<Jit> make_jit(const kiln_runtime& runtime, const kiln_runtime_options& options);
std::string processor_name();
HostHeap default_heap();

}  // namespace kiln::api
