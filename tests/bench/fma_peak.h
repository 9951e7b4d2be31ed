#pragma once

#include <cstdint>
#include <vector>

// A loop of nothing but independent float32 multiply-adds.
struct FmaLoop {
  const char* instruction_set;
  const char* device;  // that makes kiln use the same vectors
  int64_t flops;       // of one call
  void (*run)();
};

// One for each width of vector that the host has, widest first.
std::vector<FmaLoop> fma_loops();
