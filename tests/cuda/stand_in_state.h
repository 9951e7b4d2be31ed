// A stand-in for NVIDIA's driver that checks how it is called. It runs no kernel, so it shows nothing about numbers.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

struct Launch {
  CUfunction function;
  unsigned blocks;
  std::vector<uint64_t> parameters;
};

// Whatever a handle or an allocation stands for.
struct Object {
  std::string kind;
  std::vector<char> bytes;       // of memory, or a link's cubin
  int parameter_count = 0;       // of a module
  unsigned shared_limit = 0;     // of a module
  std::vector<Launch> launches;  // of a graph
  const void* origin = nullptr;  // an executable's graph, or the stream that has reached an event
  // A stream does its work only when it is waited for, so that a missing wait shows.
  std::vector<std::function<void()>> work;
};

struct State {
  std::mutex mutex;
  std::map<const void*, Object> objects;
  int context_references = 0;
  std::string log;  // a line for each call, each kernel that was reached, and each violation
  int calls_until_failure = -1;
  CUresult failure = CUDA_SUCCESS;
  size_t device_bytes_left = size_t{1} << 30;
};

extern State state;
extern thread_local int context_depth;

void require(bool holds, std::string_view rule);

void* create(const char* kind, size_t bytes = 1);
Object& find(const void* handle, const char* kind);
void destroy(const void* handle, const char* kind);
// The allocation that holds the range, or null.
const Object* memory_at(uint64_t address, size_t bytes);

Launch read_launch(const CUDA_KERNEL_NODE_PARAMS_v1& node);
void reach(const Launch& launch);

enum Needs { kNothing = 0, kContext = 1, kCleanUp = 2 };  // no failure is injected into cleaning up

// The frame of every function of the driver.
CUresult call(const char* name, int needs, const std::function<void()>& body);

}  // namespace stand_in
