#include "compiler/onnx/opsets.h"

#include <utility>

#include "compiler/onnx/message.h"
#include "compiler/onnx/schema.h"
#include "vm/error.h"

namespace kiln::onnx {
namespace {

constexpr std::string_view kDefaultDomain = "ai.onnx";
// Before this, ops broadcast by attributes and not as NumPy does.
constexpr int64_t kOldestOpset = 7;

std::string_view spelled_out(std::string_view domain) { return domain.empty() ? kDefaultDomain : domain; }

}  // namespace

Opsets::Opsets(std::span<const std::string_view> imports) {
  if (imports.empty()) fail(Status::InvalidModel, "the model has no opset import, so it may be truncated");
  for (const std::string_view bytes : imports) {
    const Message<OpsetField> opset(bytes);
    versions_[spelled_out(opset.bytes(OpsetField::Domain))] = opset.integer(OpsetField::Version);
  }
}

int Opsets::version_of(std::string_view domain) const {
  domain = spelled_out(domain);
  const auto found = versions_.find(domain);
  if (found == versions_.end()) fail(Status::InvalidModel, "the model has no opset import for domain \"{}\"", domain);
  const int64_t version = found->second;
  if (version < 0 || !std::in_range<int>(version)) {
    fail(Status::InvalidModel, "domain \"{}\" is imported at the impossible version {}", domain, version);
  }
  if (domain == kDefaultDomain && version < kOldestOpset) {
    fail(Status::Unsupported, "opset {} is too old: convert the model to opset {} or later", version, kOldestOpset);
  }
  return static_cast<int>(version);
}

std::string qualified_op(std::string_view domain, std::string_view op) {
  return spelled_out(domain) == kDefaultDomain ? std::string(op) : fmt::format("{}.{}", domain, op);
}

}  // namespace kiln::onnx
