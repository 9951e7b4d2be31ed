#pragma once

#include "vm/archive.h"
#include "vm/plan.h"

// Puts plans into archives. The structured bindings stop compiling when a struct gains a member that is not here.
namespace kiln {

void fields(auto& archive, Plan::Parameter& parameter) {
  auto& [dtype, rank, contents] = parameter;
  archive(dtype, rank, contents);
}

void fields(auto& archive, Plan::Result& result) {
  auto& [dtype, shape] = result;
  archive(dtype, shape);
}

void fields(auto& archive, Plan::Argument& argument) {
  auto& [space, index] = argument;
  archive(space, index);
}

void fields(auto& archive, Plan::Site& site) {
  auto& [kernel, buffers, lengths, sizes, tasks, points, cost, flops, bytes, name] = site;
  archive(kernel, buffers, lengths, sizes, tasks, points, cost, flops, bytes, name);
}

void fields(auto& archive, Plan::Constant& constant) {
  auto& [recipe, bytes, weight, fillers] = constant;
  archive(recipe, bytes, weight, fillers);
}

void fields(auto& archive, Plan& plan) {
  auto& [parameters, results, constants, sites, kernel_count, indexing_nodes, registers, arena_bytes, scratch_bytes,
         prologue, body] = plan;
  archive(parameters, results, constants, sites, kernel_count, indexing_nodes, registers, arena_bytes, scratch_bytes,
          prologue, body);
}

}  // namespace kiln
