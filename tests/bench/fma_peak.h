#pragma once

#include <cstdint>

// A loop of nothing but independent float32 multiply-adds, in the widest vectors that the host has.
struct FmaLoop {
  const char* instruction_set;
  int64_t flops;  // of one call
  void (*run)();
};

FmaLoop widest_fma_loop();
