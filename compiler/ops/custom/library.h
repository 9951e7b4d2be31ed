#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "compiler/graph/graph.h"

namespace kiln::custom {

class Definition;

// The ops that a host has named. Threads may share it.
class Library {
 public:
  // Keeps a copy, in the place of any earlier op of this name. Refuses the name of one of kiln's own ops.
  void add(const std::string& name, const Definition& definition);
  // Gives each node that names one of these ops that op as it is now.
  void resolve(Graph& graph) const;

 private:
  void resolve(std::vector<Node>& nodes) const;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const ops::OpDef>> ops_;
};

}  // namespace kiln::custom
