#include "compiler/onnx/opsets.h"

#include <algorithm>
#include <utility>

#include "compiler/onnx/message.h"
#include "compiler/onnx/schema.h"
#include "vm/error.h"

namespace kiln::onnx {
namespace {

constexpr std::string_view kDefaultDomain = "ai.onnx";
// Before this, ops broadcast by attributes and not as NumPy does.
constexpr int64_t kOldestOpset = 7;
// The one op that is still in a version older than that, which tools therefore give to a model that has no other.
constexpr std::string_view kUnchangedOp = "Not";

std::string_view spelled_out(std::string_view domain) { return domain.empty() ? kDefaultDomain : domain; }

}  // namespace

Opsets::Opsets(std::span<const std::string_view> imports, const Opsets* of_model) : of_model_(of_model) {
  if (imports.empty() && !of_model) fail(Status::InvalidModel, "the model has no opset import, so it may be truncated");
  for (const std::string_view bytes : imports) {
    const Message<OpsetField> opset(bytes);
    const int64_t version = opset.integer(OpsetField::Version);
    int64_t& highest = versions_.try_emplace(spelled_out(opset.bytes(OpsetField::Domain)), version).first->second;
    highest = std::max(highest, version);
  }
}

int Opsets::version_of(std::string_view domain, std::string_view op) const {
  domain = spelled_out(domain);
  const auto found = versions_.find(domain);
  if (found == versions_.end() && of_model_) return of_model_->version_of(domain, op);
  if (found == versions_.end()) fail(Status::InvalidModel, "the model has no opset import for domain \"{}\"", domain);
  const int64_t version = found->second;
  if (version < 0 || !std::in_range<int>(version)) {
    fail(Status::InvalidModel, "domain \"{}\" is imported at the impossible version {}", domain, version);
  }
  if (domain == kDefaultDomain && version < kOldestOpset && op != kUnchangedOp) {
    fail(Status::Unsupported, "opset {} is too old: convert the model to opset {} or later", version, kOldestOpset);
  }
  return static_cast<int>(version);
}

std::string Opsets::text() const {
  std::string text;
  for (const auto& [domain, version] : versions_)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", domain, version);
  return text;
}

std::string qualified_op(std::string_view domain, std::string_view op) {
  return spelled_out(domain) == kDefaultDomain ? std::string(op) : fmt::format("{}.{}", domain, op);
}

}  // namespace kiln::onnx
