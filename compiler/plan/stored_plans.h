#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/regions.h"
#include "compiler/plan/backend.h"
#include "compiler/te/stages.h"
#include "vm/disk_cache.h"
#include "vm/plan.h"
#include "vm/signature.h"

namespace kiln {

struct StoredPlan {
  Plan plan;
  std::vector<Digest> kernels;  // their identities
};

// The plan in an entry of the cache, if it is sound and serves the signature's inputs.
std::optional<StoredPlan> read_stored_plan(std::string_view bytes, const Program& program, const Signature& signature);

// One model's plans in the disk cache, which spare a later process the planning as well as the compiling.
//
// A plan refers to weights by number, and its packings are made anew from the model at hand. But the elements that
// legalization reads end up in its shapes and kernels. So the key covers the graph, every weight's type, and the
// contents of the small weights; and a plan that read from a larger one is not stored.
class StoredPlans {
 public:
  StoredPlans(const Graph& graph, const Partition& partition, const Backend& backend, DiskCache disk);

  // A verified plan that serves the signature's inputs.
  std::optional<StoredPlan> load(const Signature& signature) const;
  void store(const Signature& signature, const StoredPlan& stored, const Stages& made_from) const;

 private:
  std::vector<std::string> keys_of(const Signature& signature) const;

  const Program& program_;
  DiskCache disk_;
  std::string model_key_;
};

}  // namespace kiln
