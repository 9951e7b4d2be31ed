#pragma once

#include <cstddef>
#include <string>

// The part of NVIDIA's Driver API that kiln uses, declared here so that building needs no toolkit. A test holds all
// of it against cuda.h.
namespace kiln::cuda {

using Result = int;
using Ordinal = int;
using Address = unsigned long long;
using ContextHandle = struct OpaqueContext*;
using EventHandle = struct OpaqueEvent*;
using ExecutableHandle = struct OpaqueExecutable*;
using FunctionHandle = struct OpaqueFunction*;
using GraphHandle = struct OpaqueGraph*;
using LinkHandle = struct OpaqueLink*;
using ModuleHandle = struct OpaqueModule*;
using NodeHandle = struct OpaqueNode*;
using StreamHandle = struct OpaqueStream*;

struct KernelNode {
  FunctionHandle function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

// Our name, the name in cuda.h, and the value.
#define KILN_CUDA_CONSTANTS(X)                                                        \
  X(kSuccess, CUDA_SUCCESS, 0)                                                        \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                        \
  X(kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                   \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)               \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)               \
  X(kSharedBytesOnRequest, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(kDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)          \
  X(kTarget, CU_JIT_TARGET, 9)                                                        \
  X(kSm90a, CU_TARGET_COMPUTE_90A, 0x1005a)                                           \
  X(kErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                            \
  X(kErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                            \
  X(kPtxInput, CU_JIT_INPUT_PTX, 1)                                                   \
  X(kMapToDevice, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                       \
  X(kOrderedWithLegacyStream, CU_STREAM_DEFAULT, 0)                                   \
  X(kTimedEvent, CU_EVENT_DEFAULT, 0)

// Our name, the driver's symbol, and the parameters. Every driver since CUDA 11.4 has them all.
#define KILN_CUDA_FUNCTIONS(X)                                                                                    \
  X(init, cuInit, unsigned)                                                                                       \
  X(version, cuDriverGetVersion, int*)                                                                            \
  X(error_name, cuGetErrorName, Result, const char**)                                                             \
  X(error_text, cuGetErrorString, Result, const char**)                                                           \
  X(device_count, cuDeviceGetCount, int*)                                                                         \
  X(device_get, cuDeviceGet, Ordinal*, int)                                                                       \
  X(device_name, cuDeviceGetName, char*, int, Ordinal)                                                            \
  X(device_attribute, cuDeviceGetAttribute, int*, int, Ordinal)                                                   \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, Ordinal)                                                         \
  X(context_retain, cuDevicePrimaryCtxRetain, ContextHandle*, Ordinal)                                            \
  X(context_release, cuDevicePrimaryCtxRelease_v2, Ordinal)                                                       \
  X(context_push, cuCtxPushCurrent_v2, ContextHandle)                                                             \
  X(context_pop, cuCtxPopCurrent_v2, ContextHandle*)                                                              \
  X(link_create, cuLinkCreate_v2, unsigned, int*, void**, LinkHandle*)                                            \
  X(link_add, cuLinkAddData_v2, LinkHandle, int, void*, size_t, const char*, unsigned, int*, void**)              \
  X(link_complete, cuLinkComplete, LinkHandle, void**, size_t*)                                                   \
  X(link_destroy, cuLinkDestroy, LinkHandle)                                                                      \
  X(module_load, cuModuleLoadData, ModuleHandle*, const void*)                                                    \
  X(module_function, cuModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)                             \
  X(module_unload, cuModuleUnload, ModuleHandle)                                                                  \
  X(function_set, cuFuncSetAttribute, FunctionHandle, int, int)                                                   \
  X(allocate, cuMemAlloc_v2, Address*, size_t)                                                                    \
  X(free, cuMemFree_v2, Address)                                                                                  \
  X(pinned_allocate, cuMemHostAlloc, void**, size_t, unsigned)                                                    \
  X(pinned_address, cuMemHostGetDevicePointer_v2, Address*, void*, unsigned)                                      \
  X(pinned_free, cuMemFreeHost, void*)                                                                            \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, StreamHandle)                                     \
  X(download, cuMemcpyDtoHAsync_v2, void*, Address, size_t, StreamHandle)                                         \
  X(copy, cuMemcpyDtoDAsync_v2, Address, Address, size_t, StreamHandle)                                           \
  X(stream_create, cuStreamCreate, StreamHandle*, unsigned)                                                       \
  X(stream_wait, cuStreamSynchronize, StreamHandle)                                                               \
  X(stream_destroy, cuStreamDestroy_v2, StreamHandle)                                                             \
  X(event_create, cuEventCreate, EventHandle*, unsigned)                                                          \
  X(event_record, cuEventRecord, EventHandle, StreamHandle)                                                       \
  X(event_interval, cuEventElapsedTime, float*, EventHandle, EventHandle)                                         \
  X(event_destroy, cuEventDestroy_v2, EventHandle)                                                                \
  X(launch, cuLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    StreamHandle, void**, void**)                                                                                 \
  X(graph_create, cuGraphCreate, GraphHandle*, unsigned)                                                          \
  X(graph_add, cuGraphAddKernelNode, NodeHandle*, GraphHandle, const NodeHandle*, size_t, const KernelNode*)      \
  X(graph_destroy, cuGraphDestroy, GraphHandle)                                                                   \
  X(executable_create, cuGraphInstantiateWithFlags, ExecutableHandle*, GraphHandle, unsigned long long)           \
  X(executable_update, cuGraphExecKernelNodeSetParams, ExecutableHandle, NodeHandle, const KernelNode*)           \
  X(executable_launch, cuGraphLaunch, ExecutableHandle, StreamHandle)                                             \
  X(executable_destroy, cuGraphExecDestroy, ExecutableHandle)

#define KILN_DEFINE(name, original, value) inline constexpr int name = value;
KILN_CUDA_CONSTANTS(KILN_DEFINE)
#undef KILN_DEFINE

// Throws OutOfMemory or DeviceError, with the call and the driver's name for the result.
[[noreturn]] void report_failure(const char* symbol, Result result, const std::string& detail = "");

// One function of the driver. Calling it throws unless it succeeds.
template <class... Parameters>
struct Entry {
  const char* symbol;
  Result (*unchecked)(Parameters...) = nullptr;

  void operator()(Parameters... arguments) const {
    if (const Result result = unchecked(arguments...); result != kSuccess) report_failure(symbol, result);
  }
};

struct Driver {
#define KILN_DECLARE(name, symbol, ...) Entry<__VA_ARGS__> name{#symbol};
  KILN_CUDA_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE

  std::string problem;  // why none of the above may be called; empty if they may
};

// The first call opens libcuda.so.1 and initializes it. It stays loaded, as it has threads of its own.
const Driver& driver();

inline Address address_of(const std::byte* device_memory) { return reinterpret_cast<Address>(device_memory); }

}  // namespace kiln::cuda
