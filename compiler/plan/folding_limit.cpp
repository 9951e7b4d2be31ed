#include "compiler/plan/folding_limit.h"

#include <set>

#include "vm/error.h"

namespace kiln {
namespace {

// Each limit is a base, and so much for each byte of weights. 4-bit weights grow eightfold, and are then packed.
constexpr double kBaseBytes = 0x1p31;
constexpr double kBytesPerByte = 64;
constexpr double kBasePoints = 0x1p35;
constexpr double kPointsPerByte = 1024;

// In floating point, as sizes that are each within the limits can overflow together.
double points_of(const Nest& nest) {
  double points = 1;
  for (const Expr& limit : limits_of(nest.all_axes())) points *= static_cast<double>(hint(limit));
  return points;
}

}  // namespace

void check_folding(const std::vector<PlannedLaunch>& launches, const Dataflow& flow, const Program& program) {
  std::set<int> filled;
  double bytes = 0;
  double points = 0;
  for (const PlannedLaunch& launch : launches) {
    const Buffer& output = flow.buffers.at(launch.output);
    if (!output.is_constant) continue;
    if (filled.insert(launch.output).second) bytes += static_cast<double>(output.bytes_hint());
    for (const Nest& nest : launch.scheduled.schedule.group().nests) points += points_of(nest);
  }

  double weights = 0;
  for (const Array& weight : program.weights) weights += static_cast<double>(weight.bytes());
  const auto check = [](double amount, double limit, const char* unit) {
    if (amount <= limit) return;
    fail(Status::Unsupported, "folding the model's constants takes {:.3g} {}, and the limit for its size is {:.3g}",
         amount, unit, limit);
  };
  check(bytes, kBaseBytes + kBytesPerByte * weights, "bytes");
  check(points, kBasePoints + kPointsPerByte * weights, "steps");
}

}  // namespace kiln
