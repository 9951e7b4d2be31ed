#include "compiler/onnx/obstacles.h"

namespace kiln::onnx {
namespace {

// The name of an attribute stays, as it is the cause and not the place.
std::string without_names(std::string_view message) {
  std::string rest;
  bool is_quoted = false;
  bool is_kept = true;
  for (const char c : message) {
    if (c == '"') {
      is_quoted = !is_quoted;
      is_kept = !is_quoted || rest.ends_with("attribute ");
    }
    if (is_kept) rest += c;
  }
  return rest;
}

}  // namespace

void Obstacles::add(const std::string& message) {
  const auto [entry, is_new] = positions_.try_emplace(without_names(message), kinds_.size());
  if (is_new) kinds_.push_back({message});
  kinds_[entry->second].count += 1;
}

std::vector<std::string> Obstacles::summary() const {
  std::vector<std::string> lines;
  for (const auto& [first, count] : kinds_) {
    lines.push_back(count == 1 ? first : fmt::format("{} (and {} more like it)", first, count - 1));
  }
  return lines;
}

}  // namespace kiln::onnx
