#pragma once

#include <list>
#include <memory>
#include <vector>

#include "targets/cuda/launch_list.h"

namespace kiln::cuda {

// Sends lists of launches to the GPU, each as one CUDA graph from the second time that its kernels come.
class GraphCache {
 public:
  explicit GraphCache(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}

  // The context must be current.
  void submit(LaunchList& launches, StreamHandle stream);

 private:
  // A chain of kernel nodes, and the arguments that it now holds.
  struct Variant {
    Variant(const std::shared_ptr<const Gpu>& gpu, LaunchList& launches);
    void update(LaunchList& launches);

    LaunchList held;
    std::vector<NodeHandle> nodes;
    Graph graph;  // an update names its nodes
    Executable executable;
  };

  // All that is known about one sequence of kernels.
  struct Sequence {
    std::vector<const LoadedKernel*> kernels;
    // While graphs exist their modules stay loaded, and no other kernel can come to have one of those addresses.
    std::vector<std::shared_ptr<const LoadedKernel>> owners;
    std::list<Variant> variants;  // the latest first
  };

  Sequence* find_or_note(const LaunchList& launches);
  Variant& variant_for(Sequence& sequence, LaunchList& launches);

  std::shared_ptr<const Gpu> gpu_;
  std::list<Sequence> sequences_;  // the latest first
};

}  // namespace kiln::cuda
