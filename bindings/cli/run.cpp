// kiln run: writes the outputs to files, or summarizes them.
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "commands.h"
#include "files.h"
#include "inputs.h"
#include "npy.h"
#include "progress.h"
#include "text.h"

namespace kiln::cli {
namespace {

constexpr size_t kValuesShown = 12;

std::string format_value(kiln_dtype dtype, long double value) {
  if (dtype == KILN_BOOL) return value != 0 ? "true" : "false";
  return is_float(dtype) ? fmt::format("{:.6g}", value) : fmt::format("{:.0f}", value);
}

void print_statistics(const kiln_tensor& tensor, size_t count) {
  long double least = std::numeric_limits<long double>::infinity();
  long double greatest = -least;
  long double sum = 0;
  size_t greatest_index = 0;
  size_t nans = 0;
  for (size_t i = 0; i < count; ++i) {
    const long double value = load_element(tensor, i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (value > greatest) greatest_index = i;
    greatest = std::max(greatest, value);
    least = std::min(least, value);
    sum += value;
  }
  if (nans < count) {
    fmt::print("  min {}, mean {:.6g}, max {} at element {}\n", format_value(tensor.dtype, least), sum / (count - nans),
               format_value(tensor.dtype, greatest), greatest_index);
  }
  if (nans > 0) fmt::print("  {} of {} are NaN\n", nans, count);
}

void print_summary(const std::string& name, const kiln_tensor& tensor) {
  const size_t count = byte_count(tensor.dtype, shape_of(tensor)) / kiln_dtype_size(tensor.dtype);
  std::vector<std::string> first(std::min(count, kValuesShown));
  for (size_t i = 0; i < first.size(); ++i) first[i] = format_value(tensor.dtype, load_element(tensor, i));
  fmt::print("{}: {}\n", printable(name), describe(tensor));
  fmt::print("  [{}{}]\n", fmt::join(first, ", "), count > first.size() ? ", ..." : "");
  if (count > 1) print_statistics(tensor, count);
}

}  // namespace

void run(const Options& options) {
  const Model model(runtime_with_progress(options), options.model);
  const Inputs inputs(model, options, Inputs::Missing::Generate);
  const std::vector<Output> outputs = Context(model).run(inputs.tensors());

  std::vector<std::string> names;
  for (const kiln_value_info& info : model.outputs()) names.emplace_back(info.name);
  const std::vector<std::string> stems = file_stems(names);

  for (size_t i = 0; i < outputs.size(); ++i) {
    if (options.output.empty()) {
      print_summary(names[i], outputs[i].tensor);
    } else {
      const std::filesystem::path path = std::filesystem::path(options.output) / (stems[i] + ".npy");
      write_npy(path, outputs[i].tensor);
      fmt::print("{}: {} -> {}\n", printable(names[i]), describe(outputs[i].tensor), printable(path.string()));
    }
  }
}

}  // namespace kiln::cli
