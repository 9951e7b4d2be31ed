#pragma once

#include <map>
#include <string>
#include <vector>

#include "vm/error.h"

namespace kiln::onnx {

// All that keeps a well-formed model from running, where an error would stop at the first.
class Obstacles {
 public:
  // Makes a note if the call needs something that kiln lacks or cannot find.
  template <class Call>
  void note_failure_of(const Call& call) {
    try {
      call();
    } catch (const Error& error) {
      if (error.status() != Status::Unsupported && error.status() != Status::IoError) throw;
      add(error.what());
    }
  }
  void add(const std::string& message);

  // The first message of each kind, and how many more there were. Those of a kind differ only in quoted names.
  std::vector<std::string> summary() const;

 private:
  struct Kind {
    std::string first;
    int64_t count = 0;
  };

  std::vector<Kind> kinds_;
  std::map<std::string, size_t> positions_;
};

}  // namespace kiln::onnx
