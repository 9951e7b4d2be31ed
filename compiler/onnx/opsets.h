#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace kiln::onnx {

// The version of each domain that a model or a function imports. The default domain may be spelled "" or "ai.onnx".
class Opsets {
 public:
  // From OperatorSetIdProtos, whose bytes must outlive this. A function has its model's for any that it leaves out.
  explicit Opsets(std::span<const std::string_view> imports, const Opsets* of_model = nullptr);

  // Fails if the domain is not imported, or at a version in which kiln does not read this op.
  int version_of(std::string_view domain, std::string_view op) const;
  // Such as "ai.onnx 17, com.microsoft 1".
  std::string text() const;

 private:
  const Opsets* of_model_;
  std::map<std::string_view, int64_t> versions_;
};

// The name that Node::op holds.
std::string qualified_op(std::string_view domain, std::string_view op);

}  // namespace kiln::onnx
