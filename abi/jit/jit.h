#pragma once

#include "abi/handles.h"
#include "compiler/ops/custom/library.h"
#include "compiler/plan/compiler.h"

// This folder holds the functions of kiln.h that need the compiler. Each has a twin in abi/rt that refuses.
namespace kiln::api {

// What a runtime compiles with.
struct Jit {
  std::shared_ptr<KernelCache> kernels;
  custom::Library ops;
};

// A new handle on the model of a graph, wherever that came from.
kiln_model* make_model(const kiln_runtime& runtime, Graph graph);
// Refuses a model that was compiled ahead of time.
const Compiler& compiler_of(const kiln_model* model);

}  // namespace kiln::api
