#include "targets/cuda/kernel.h"

#include <bit>
#include <cstring>

#include "vm/error.h"

namespace kiln::cuda {

std::string assemble_image(const std::shared_ptr<const Gpu>& gpu, const PtxKernel& kernel) {
  const Driver& cu = driver();
  const Gpu::Current current(*gpu);

  // The driver writes to the log and the options for as long as the link lives.
  std::string log(4096, '\0');
  int options[] = {kErrorLog, kErrorLogBytes, kTarget};
  void* values[] = {log.data(), std::bit_cast<void*>(log.size() - 1), std::bit_cast<void*>(size_t{kSm90a})};
  // The target is otherwise the GPU's, without the instructions that are its alone.
  const bool names_target = kernel.is_for_sm_90_alone();
  Link link(gpu);
  cu.link_create(names_target ? 3U : 2U, options, values, link.receive());

  const auto with_log = [&](const auto& entry, auto... arguments) {
    const Result result = entry.unchecked(link.get(), arguments...);
    if (result != kSuccess) report_failure(entry.symbol, result, log.substr(0, log.find('\0')));
  };
  std::string ptx = kernel.ptx;
  with_log(cu.link_add, kPtxInput, ptx.data(), ptx.size() + 1, "kernel.ptx", 0U, nullptr, nullptr);
  void* cubin = nullptr;
  size_t cubin_bytes = 0;
  with_log(cu.link_complete, &cubin, &cubin_bytes);

  const LoadedKernel::Block block{static_cast<unsigned>(kernel.threads), static_cast<unsigned>(kernel.shared_bytes)};
  std::string image(static_cast<const char*>(cubin), cubin_bytes);
  return image.append(reinterpret_cast<const char*>(&block), sizeof block);
}

LoadedKernel::LoadedKernel(const std::shared_ptr<const Gpu>& gpu, const std::string& image) : module_(gpu) {
  ensure(image.size() > sizeof block_, "an image holds a cubin");
  std::memcpy(&block_, image.data() + image.size() - sizeof block_, sizeof block_);

  const Driver& cu = driver();
  const Gpu::Current current(*gpu);
  cu.module_load(module_.receive(), image.data());
  cu.module_function(&function_, module_.get(), "kernel");
  constexpr unsigned kSharedBytesUnasked = 48 << 10;
  if (block_.shared_bytes > kSharedBytesUnasked) cu.function_set(function_, kDynamicSharedBytes, block_.shared_bytes);
}

void launch_node(const KernelNode& node, StreamHandle stream) {
  driver().launch(node.function, node.grid[0], node.grid[1], node.grid[2], node.block[0], node.block[1], node.block[2],
                  node.shared_bytes, stream, node.parameters, node.extra);
}

}  // namespace kiln::cuda
