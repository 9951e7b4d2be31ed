// Compiles only if kiln's declarations of the Driver API agree with NVIDIA's.
#include <cuda.h>

#include <cstddef>
#include <type_traits>

#include "targets/cuda/driver.h"

namespace kiln::cuda {
namespace {

// Our type for each of theirs. An enumeration travels as an int.
template <class Theirs>
struct Translate : std::conditional<std::is_enum_v<Theirs> && sizeof(std::declval<Theirs*>()[0]) == 4, int, Theirs> {};
template <class Theirs>
using Ours = typename Translate<Theirs>::type;

template <class Theirs>
struct Translate<Theirs*> : std::type_identity<Ours<Theirs>*> {};
template <class Theirs>
struct Translate<const Theirs> : std::type_identity<const Ours<Theirs>> {};
template <class Returned, class... Parameters>
struct Translate<Returned(Parameters...)> : std::type_identity<Ours<Returned>(Ours<Parameters>...)> {};

#define KILN_SAME(theirs, ours) \
  template <>                   \
  struct Translate<theirs> : std::type_identity<ours> {}
KILN_SAME(void, void);
KILN_SAME(CUcontext, ContextHandle);
KILN_SAME(CUevent, EventHandle);
KILN_SAME(CUfunction, FunctionHandle);
KILN_SAME(CUgraph, GraphHandle);
KILN_SAME(CUgraphExec, ExecutableHandle);
KILN_SAME(CUgraphNode, NodeHandle);
KILN_SAME(CUlinkState, LinkHandle);
KILN_SAME(CUmodule, ModuleHandle);
KILN_SAME(CUstream, StreamHandle);
KILN_SAME(CUDA_KERNEL_NODE_PARAMS_v1, KernelNode);

#define KILN_CHECK_FUNCTION(name, symbol, ...) \
  static_assert(std::is_same_v<Ours<decltype(::symbol)>, Result(__VA_ARGS__)>, #symbol);
KILN_CUDA_FUNCTIONS(KILN_CHECK_FUNCTION)

#define KILN_CHECK_CONSTANT(name, original, value) static_assert((name) == (original), #original);
KILN_CUDA_CONSTANTS(KILN_CHECK_CONSTANT)

using TheirNode = CUDA_KERNEL_NODE_PARAMS_v1;
static_assert(sizeof(KernelNode) == sizeof(TheirNode));
static_assert(offsetof(KernelNode, function) == offsetof(TheirNode, func));
static_assert(offsetof(KernelNode, grid) == offsetof(TheirNode, gridDimX));
static_assert(offsetof(KernelNode, block) == offsetof(TheirNode, blockDimX));
static_assert(offsetof(KernelNode, shared_bytes) == offsetof(TheirNode, sharedMemBytes));
static_assert(offsetof(KernelNode, parameters) == offsetof(TheirNode, kernelParams));
static_assert(offsetof(KernelNode, extra) == offsetof(TheirNode, extra));

}  // namespace
}  // namespace kiln::cuda
