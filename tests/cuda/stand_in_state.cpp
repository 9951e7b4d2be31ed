#include "tests/cuda/stand_in_state.h"

#include <utility>

namespace stand_in {

State state;
thread_local int context_depth = 0;

namespace {

struct Violation {
  std::string rule;
};

}  // namespace

void require(bool holds, std::string_view rule) {
  if (!holds) throw Violation{std::string(rule)};
}

void* create(const char* kind, size_t bytes) {
  Object object{.kind = kind, .bytes = std::vector<char>(bytes, 0x55)};
  void* handle = object.bytes.data();
  state.objects.emplace(handle, std::move(object));
  return handle;
}

Object& find(const void* handle, const char* kind) {
  const auto found = state.objects.find(handle);
  require(found != state.objects.end() && found->second.kind == kind, std::string("it needs a live ") + kind);
  return found->second;
}

void destroy(const void* handle, const char* kind) {
  require(find(handle, kind).work.empty(), "a stream is idle when it goes");
  state.objects.erase(handle);
}

const Object* memory_at(uint64_t address, size_t bytes) {
  for (const auto& [start, object] : state.objects) {
    const auto first = reinterpret_cast<uint64_t>(start);
    if (object.kind.ends_with("memory") && first <= address && address + bytes <= first + object.bytes.size()) {
      return &object;
    }
  }
  return nullptr;
}

Launch read_launch(const CUDA_KERNEL_NODE_PARAMS_v1& node) {
  const Object& module = find(node.func, "module");
  require(node.gridDimX > 0 && node.gridDimY == 1 && node.gridDimZ == 1, "blocks lie along x");
  require(node.blockDimX > 0 && node.blockDimX <= 1024, "a block has 1 to 1024 threads");
  require(node.sharedMemBytes <= module.shared_limit, "more shared memory must be asked for");
  Launch launch{node.func, node.gridDimX};
  for (int i = 0; i < module.parameter_count; ++i) {
    launch.parameters.push_back(*static_cast<const uint64_t*>(node.kernelParams[i]));
  }
  return launch;
}

void reach(const Launch& launch) {
  find(launch.function, "module");
  std::string line = "kernel " + std::to_string(launch.blocks);
  for (const uint64_t parameter : launch.parameters) {
    const bool is_size = parameter < (uint64_t{1} << 24);
    require(is_size || (memory_at(parameter, 0) && parameter % 16 == 0), "a buffer is live and aligned");
    line += " " + std::to_string(parameter);
  }
  state.log += line + "\n";
}

CUresult call(const char* name, int needs, const std::function<void()>& body) {
  const std::scoped_lock lock(state.mutex);
  state.log += std::string(name) + "\n";
  const bool may_fail = !(needs & kCleanUp) && state.calls_until_failure >= 0;
  if (may_fail && state.calls_until_failure-- == 0) {
    state.log += "injected " + std::string(name) + "\n";
    return state.failure;
  }
  try {
    require(!(needs & kContext) || context_depth > 0, "the context is current");
    body();
    return CUDA_SUCCESS;
  } catch (const Violation& violation) {
    state.log += "violation in " + std::string(name) + ": " + violation.rule + "\n";
    return CUDA_ERROR_INVALID_VALUE;
  } catch (const CUresult refusal) {
    return refusal;
  }
}

}  // namespace stand_in

// ---- What the tests call ----

using stand_in::state;

extern "C" const char* stand_in_take_log() {
  static std::string taken;
  taken = std::exchange(state.log, "");
  return taken.c_str();
}

// A negative count injects nothing.
extern "C" void stand_in_fail_after(int calls, CUresult failure) {
  state.calls_until_failure = calls;
  state.failure = failure;
}

extern "C" int stand_in_context_depth() { return stand_in::context_depth; }
extern "C" int stand_in_live_objects() { return static_cast<int>(state.objects.size()) + state.context_references; }
extern "C" void stand_in_set_free_bytes(size_t bytes) { state.device_bytes_left = bytes; }
