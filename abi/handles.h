#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "abi/boundary.h"
#include "compiler/ops/custom/library.h"
#include "compiler/plan/compiler.h"
#include "vm/context.h"

struct kiln_buffer : kiln::api::Counted {
  kiln::Memory memory;
};

struct kiln_runtime : kiln::api::Counted {
  int threads = 1;
  size_t most_plans = kiln::Model::kDefaultMostPlans;
  kiln::DiskCache disk;
  std::shared_ptr<kiln::Device> device;
  std::shared_ptr<kiln::KernelCache> kernels;
  kiln::custom::Library ops;
  std::mutex transfer_mutex;
  std::unique_ptr<kiln::Queue> transfers;  // made by the first kiln_copy
};

struct kiln_model : kiln::api::Counted {
  std::shared_ptr<kiln::Compiler> compiler;
  std::shared_ptr<kiln::Model> model;
};

struct kiln_context : kiln::api::Counted {
  explicit kiln_context(std::shared_ptr<kiln::Model> model) : context(std::move(model)) {}
  kiln::Context context;
};

namespace kiln::api {

// A new handle on the model of a graph, wherever that came from.
kiln_model* make_model(const kiln_runtime& runtime, Graph graph);

}  // namespace kiln::api
