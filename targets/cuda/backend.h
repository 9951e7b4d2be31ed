#pragma once

#include <memory>
#include <string_view>

#include "compiler/plan/backend.h"
#include "targets/cuda/device.h"

namespace kiln {

// TF32 lets float32 products use the tensor cores, at 10 bits of precision in each factor.
std::shared_ptr<Backend> make_cuda_backend(const std::shared_ptr<CudaDevice>& device, bool allows_tf32);

// For a typical GPU of an architecture such as "sm_90". It cannot load, and its images are archives of a PtxKernel.
std::shared_ptr<Backend> make_cuda_backend(std::string_view architecture);

}  // namespace kiln
