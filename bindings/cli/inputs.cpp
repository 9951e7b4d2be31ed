#include "inputs.h"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <random>
#include <set>

#include "array_files.h"
#include "text.h"

namespace kiln::cli {
namespace {

// The values of NAME=VALUE arguments by input index. Both sides may hold '=', so the longest known name wins.
std::map<size_t, std::string> by_input(const Model& model, const std::vector<std::string>& arguments) {
  std::map<size_t, std::string> values;
  for (const std::string& argument : arguments) {
    size_t length = argument.find('=');
    if (length == std::string::npos) throw UsageError(fmt::format("\"{}\" must begin with NAME=", argument));
    for (const kiln_value_info& info : model.inputs()) {
      const std::string name = info.name;
      if (argument.starts_with(name + "=")) length = std::max(length, name.size());
    }
    const std::string name = argument.substr(0, length);
    if (!values.emplace(model.find_input(name), argument.substr(length + 1)).second) {
      throw UsageError(fmt::format("input \"{}\" is given twice", name));
    }
  }
  return values;
}

// An argument is NAME=FILE, or an archive whose arrays have the names of inputs. The first kind wins.
std::map<size_t, Array> read_inputs(const Model& model, std::vector<std::string> arguments) {
  std::set<std::string> names;
  for (const kiln_value_info& info : model.inputs()) names.insert(info.name);
  const auto is_archive = [&](const std::string& argument) {
    const auto is_named = [&](const std::string& name) { return argument.starts_with(name + "="); };
    return argument.ends_with(".npz") && std::ranges::none_of(names, is_named);
  };
  std::map<size_t, Array> arrays;
  for (const std::string& argument : arguments) {
    if (!is_archive(argument)) continue;
    for (auto& [name, array] : read_arrays(argument, names)) arrays[model.find_input(name)] = std::move(array);
  }
  std::erase_if(arguments, is_archive);
  for (const auto& [i, path] : by_input(model, arguments)) arrays[i] = read_array(path, model.inputs()[i].name);
  return arrays;
}

std::vector<int64_t> parse_shape(const std::string& text) {
  std::vector<int64_t> shape;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const bool is_separated = shape.empty() || *next++ == 'x';
    int64_t size = 0;
    const auto [rest, error] = std::from_chars(next, end, size);
    if (!is_separated || error != std::errc() || size < 0) {
      throw UsageError(fmt::format("\"{}\" is not a shape such as 1x3x224x224", text));
    }
    shape.push_back(size);
    next = rest;
  }
  return shape;
}

void record_named_sizes(const kiln_value_info& info, std::span<const int64_t> shape, NamedSizes& sizes) {
  if (info.rank != shape.size()) return;
  for (int axis = 0; axis < info.rank; ++axis) {
    if (*info.dim_names[axis] != '\0') sizes.emplace(info.dim_names[axis], shape[axis]);
  }
}

std::vector<int64_t> default_shape(const kiln_value_info& info, const NamedSizes& sizes) {
  if (info.rank < 0) {
    throw std::runtime_error(fmt::format("input \"{}\" declares no shape: give it --input or --shape", info.name));
  }
  std::vector<int64_t> shape(info.shape, info.shape + info.rank);
  for (int axis = 0; axis < info.rank; ++axis) {
    const auto named = sizes.find(size_name(info, axis));
    if (shape[axis] < 0) shape[axis] = named != sizes.end() ? named->second : 1;
  }
  return shape;
}

// Floats between 0 and 1 suit roots and logarithms, and integers that are 0 or 1 suit indices and masks.
void generate(Array& array, std::mt19937_64& random) {
  const size_t bytes = byte_count(array.dtype, array.shape);
  try {
    array.data.resize(bytes);
  } catch (const std::bad_alloc&) {
    throw std::runtime_error("not enough memory for an input of " + describe(array.view()));
  }
  const size_t count = bytes / kiln_dtype_size(array.dtype);
  for (size_t i = 0; i < count; ++i) {
    store_element(array, i, is_float(array.dtype) ? random() * 0x1p-64L : random() % 2);
  }
}

}  // namespace

std::string size_name(const kiln_value_info& info, int axis) {
  return *info.dim_names[axis] != '\0' ? info.dim_names[axis] : fmt::format("{}:{}", info.name, axis);
}

Inputs::Inputs(const Model& model, const Options& options, Missing missing, NamedSizes sizes) {
  const std::vector<kiln_value_info> declared = model.inputs();
  std::map<size_t, Array> files = read_inputs(model, options.inputs);
  const std::map<size_t, std::string> shapes = by_input(model, options.shapes);

  arrays_.resize(declared.size());
  for (const auto& [i, shape] : shapes) {
    if (files.contains(i)) throw UsageError(fmt::format("input \"{}\" has both a file and a shape", declared[i].name));
    arrays_[i] = {declared[i].dtype, parse_shape(shape)};
  }
  for (auto& [i, array] : files) arrays_[i] = std::move(array);

  for (size_t i = 0; i < declared.size(); ++i) record_named_sizes(declared[i], arrays_[i].shape, sizes);

  std::mt19937_64 random(options.seed);
  for (size_t i = 0; i < declared.size(); ++i) {
    Array& array = arrays_[i];
    if (!files.contains(i)) {
      if (!shapes.contains(i)) array = {declared[i].dtype, default_shape(declared[i], sizes)};
      if (missing == Missing::Generate) generate(array, random);
      fmt::print(stderr, "kiln: input \"{}\" is not given: using {}{}\n", printable(declared[i].name),
                 describe(array.view()),
                 missing == Missing::Generate ? fmt::format(" generated with seed {}", options.seed) : "");
    }
    tensors_.push_back(array.view());
  }
}

}  // namespace kiln::cli
