// The functions of the stand-in, whose signatures cuda.h checks.
#include <bit>
#include <cstring>
#include <utility>

#include "tests/cuda/stand_in_state.h"

using namespace stand_in;

namespace {

constexpr int kSharedBytes = 227 << 10;
const auto kPrimaryContext = reinterpret_cast<CUcontext>(&state);

template <class Handle>
CUresult make(const char* name, Handle* handle, const char* kind) {
  return call(name, kContext, [&] { *handle = static_cast<Handle>(create(kind)); });
}

CUresult remove(const char* name, const void* handle, const char* kind) {
  return call(name, kContext | kCleanUp, [&] { destroy(handle, kind); });
}

void enqueue(CUstream stream, std::function<void()> work) { find(stream, "stream").work.push_back(std::move(work)); }

CUresult copy(const char* name, uint64_t to, uint64_t from, size_t bytes, CUstream stream, bool to_device,
              bool from_device) {
  const auto is_device = [bytes](uint64_t address) {
    const Object* memory = memory_at(address, bytes);
    return memory && memory->kind == "device memory";
  };
  return call(name, kContext, [&] {
    enqueue(stream, [=] {
      require(is_device(to) == to_device && is_device(from) == from_device, "a copy goes the way that it says");
      std::memcpy(std::bit_cast<void*>(to), std::bit_cast<void*>(from), bytes);
    });
  });
}

}  // namespace

// ---- Devices and contexts ----

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "from the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  return call(__func__, kNothing, [&] { *version = CUDA_VERSION; });
}

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, kNothing, [&] { *count = 1; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call(__func__, kNothing, [&] { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return call(__func__, kNothing, [&] { std::strncpy(name, "Stand-in", size); });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) {
  return call(__func__, kNothing, [&] { *bytes = size_t{1} << 30; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const std::map<int, int> values{{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
                                  {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
                                  {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kSharedBytes}};
  return call(__func__, kNothing, [&] { *value = values.at(attribute); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return call(__func__, kNothing, [&] {
    ++state.context_references;
    *context = kPrimaryContext;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice) {
  return call(__func__, kCleanUp, [&] { require(--state.context_references >= 0, "the context was retained"); });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return call(__func__, kCleanUp, [&] {
    require(context == kPrimaryContext && state.context_references > 0, "the context is retained");
    ++context_depth;
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext*) {
  return call(__func__, kContext | kCleanUp, [&] { --context_depth; });
}

// ---- Code. A cubin is the number of the kernel's parameters, as text. ----

CUresult cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* link) {
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) std::strcpy(static_cast<char*>(values[i]), "the assembler's log");
  }
  return call(__func__, kContext, [&] { *link = static_cast<CUlinkState>(create("link", 16)); });
}

CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void* data, size_t size, const char*, unsigned,
                          CUjit_option*, void**) {
  return call(__func__, kContext, [&] {
    const std::string_view ptx(static_cast<const char*>(data), size);
    require(type == CU_JIT_INPUT_PTX && ptx.ends_with('\0'), "PTX ends with a zero");
    const size_t entry = ptx.find(".entry kernel(");
    require(entry != ptx.npos, "the entry is called kernel");
    int count = 0;
    for (size_t at = entry; (at = ptx.find(".param", at + 1)) < ptx.find(')', entry);) ++count;
    std::strcpy(find(link, "link").bytes.data(), std::to_string(count).c_str());
  });
}

CUresult cuLinkComplete(CUlinkState link, void** cubin, size_t* size) {
  return call(__func__, kContext, [&] {
    *cubin = find(link, "link").bytes.data();
    *size = find(link, "link").bytes.size();
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return call(__func__, kContext, [&] {
    *module = static_cast<CUmodule>(create("module"));
    find(*module, "module").parameter_count = std::stoi(static_cast<const char*>(image));
    find(*module, "module").shared_limit = 48 << 10;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char*) {
  return call(__func__, kContext, [&] { *function = reinterpret_cast<CUfunction>(module); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call(__func__, kContext, [&] {
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= kSharedBytes, "the GPU has that");
    find(function, "module").shared_limit = value;
  });
}

CUresult cuLinkDestroy(CUlinkState link) { return remove(__func__, link, "link"); }
CUresult cuModuleUnload(CUmodule module) { return remove(__func__, module, "module"); }

// ---- Memory ----

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return call(__func__, kContext, [&] {
    require(bytes > 0, "an allocation is not empty");
    if (bytes > state.device_bytes_left) throw CUDA_ERROR_OUT_OF_MEMORY;
    state.device_bytes_left -= bytes;
    *address = reinterpret_cast<CUdeviceptr>(create("device memory", bytes));
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return call(__func__, kContext | kCleanUp, [&] {
    state.device_bytes_left += find(std::bit_cast<void*>(address), "device memory").bytes.size();
    destroy(std::bit_cast<void*>(address), "device memory");
  });
}

CUresult cuMemHostAlloc(void** data, size_t bytes, unsigned) {
  return call(__func__, kContext, [&] { *data = create("pinned memory", bytes); });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* data, unsigned) {
  return call(__func__, kContext,
              [&] { *address = reinterpret_cast<CUdeviceptr>(find(data, "pinned memory").bytes.data()); });
}

CUresult cuMemFreeHost(void* data) { return remove(__func__, data, "pinned memory"); }

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return copy(__func__, to, reinterpret_cast<uint64_t>(from), bytes, stream, true, false);
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(__func__, reinterpret_cast<uint64_t>(to), from, bytes, stream, false, true);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(__func__, to, from, bytes, stream, true, true);
}

// ---- Streams and events ----

CUresult cuStreamCreate(CUstream* stream, unsigned) { return make(__func__, stream, "stream"); }
CUresult cuStreamDestroy_v2(CUstream stream) { return remove(__func__, stream, "stream"); }
CUresult cuEventCreate(CUevent* event, unsigned) { return make(__func__, event, "event"); }
CUresult cuEventDestroy_v2(CUevent event) { return remove(__func__, event, "event"); }

CUresult cuStreamSynchronize(CUstream stream) {
  return call(__func__, kContext, [&] {
    state.log += "stream " + std::to_string(reinterpret_cast<uint64_t>(stream)) + "\n";
    for (const auto& work : std::exchange(find(stream, "stream").work, {})) work();
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call(__func__, kContext, [&] { enqueue(stream, [=] { find(event, "event").origin = stream; }); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call(__func__, kContext, [&] {
    require(find(start, "event").origin && find(end, "event").origin, "both events have happened");
    *milliseconds = 1;
  });
}

// ---- Launches and graphs. A node is its position in the chain, from 1. ----

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned tx, unsigned ty, unsigned tz,
                        unsigned shared, CUstream stream, void** parameters, void** extra) {
  return call(__func__, kContext, [&] {
    enqueue(stream, std::bind_front(reach, read_launch({function, x, y, z, tx, ty, tz, shared, parameters, extra})));
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return make(__func__, graph, "graph"); }
CUresult cuGraphDestroy(CUgraph graph) { return remove(__func__, graph, "graph"); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return remove(__func__, executable, "executable"); }

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return call(__func__, kContext, [&] {
    std::vector<Launch>& chain = find(graph, "graph").launches;
    require(chain.size() == (count == 1 ? std::bit_cast<size_t>(*after) : 0), "each node waits for the one before");
    chain.push_back(read_launch(*parameters));
    *node = std::bit_cast<CUgraphNode>(chain.size());
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return call(__func__, kContext, [&] {
    *executable = static_cast<CUgraphExec>(create("executable"));
    find(*executable, "executable").launches = find(graph, "graph").launches;
    find(*executable, "executable").origin = graph;
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return call(__func__, kContext, [&] {
    Object& object = find(executable, "executable");
    find(object.origin, "graph");
    object.launches.at(std::bit_cast<size_t>(node) - 1) = read_launch(*parameters);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call(__func__, kContext, [&] {
    for (const Launch& launch : find(executable, "executable").launches)
      enqueue(stream, std::bind_front(reach, launch));
  });
}
