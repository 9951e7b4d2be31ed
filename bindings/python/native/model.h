#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

#include "library.h"

namespace kiln::python {

namespace nb = nanobind;

// kiln.Model: runs on a mapping from input names to arrays, from any number of Python threads at once.
class FedModel {
 public:
  explicit FedModel(Model model);
  FedModel(const FedModel&) = delete;
  FedModel& operator=(const FedModel&) = delete;

  const Model& model() const { return model_; }
  void prepare(nb::handle feeds) const;
  nb::list run(nb::handle feeds);
  nb::list profile(nb::handle feeds);

 private:
  // All that one run needs, kept for later runs so that they allocate only their results.
  struct Workspace {
    Context context;
    std::vector<nb::object> arrays;  // keep the inputs alive while the GIL is released
    std::vector<kiln_tensor> inputs;
    std::vector<kiln_tensor> outputs;
  };
  struct GiveBack {
    FedModel* owner;
    void operator()(Workspace* workspace) const;
  };
  using Lease = std::unique_ptr<Workspace, GiveBack>;

  Lease lease_workspace();
  Lease execute(nb::handle feeds, int32_t flags);
  void refuse_unknown_names(const nb::dict& feeds) const;

  Model model_;
  std::vector<nb::str> input_names_;
  size_t output_count_;
  std::vector<std::unique_ptr<Workspace>> idle_;  // guarded by the GIL
};

}  // namespace kiln::python
