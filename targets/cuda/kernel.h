#pragma once

#include <memory>
#include <string>

#include "targets/cuda/device.h"
#include "targets/cuda/gpu.h"

namespace kiln::cuda {

// An image is a cubin followed by what a launch must know about it.
std::string assemble_image(const std::shared_ptr<const Gpu>& gpu, const PtxKernel& kernel);

class LoadedKernel final : public Kernel, public std::enable_shared_from_this<LoadedKernel> {
 public:
  LoadedKernel(const std::shared_ptr<const Gpu>& gpu, const std::string& image);

  // The parameters are borrowed.
  KernelNode node(unsigned blocks, void** parameters) const {
    return {function_, {blocks, 1, 1}, {block_.threads, 1, 1}, block_.shared_bytes, parameters, nullptr};
  }

  struct Block {
    unsigned threads;
    unsigned shared_bytes;
  };

 private:
  Module module_;
  FunctionHandle function_ = nullptr;
  Block block_{};
};

// The context must be current.
void launch_node(const KernelNode& node, StreamHandle stream);

}  // namespace kiln::cuda
