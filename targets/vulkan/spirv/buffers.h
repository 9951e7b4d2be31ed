#pragma once

#include <map>
#include <optional>

#include "compiler/tir/tir.h"
#include "targets/vulkan/description.h"
#include "targets/vulkan/spirv/value.h"

namespace kiln::spirv {

// The memory of a kernel. Every buffer is an array of 32-bit words, whatever its dtype, which any device can read.
class Buffers {
 public:
  // Gives the value of an Index as a word.
  using Addresser = std::function<Value(const Expr& index)>;

  // `spare_shared_bytes` of the device's shared memory are kept for others.
  Buffers(Module& module, const tir::Kernel& kernel, const vulkan::Description& device, int64_t spare_shared_bytes,
          Addresser address);

  // Whether `count` elements from `first` on are aligned and one instruction wide.
  bool is_run(int buffer, const Expr& first, int64_t count) const;
  // Lays a shared buffer out for runs of this length. It must come before any access to the buffer.
  void favour_runs(int buffer, int64_t count);

  // One element, or a run.
  std::vector<Value> load(int buffer, const Expr& first, int64_t count);
  void store(int buffer, const Expr& first, const std::vector<Value>& values);

  // Stores 1 into the word that is bound after the arguments.
  void report_out_of_range();

 private:
  struct Layout {
    spv::StorageClass storage;
    DType dtype;           // as stored: the buffer's own, or its register type
    int64_t elements = 0;  // unless it is an argument
    uint32_t binding = 0;
    bool is_written = true;
    bool holds_bools = false;
    bool holds_vectors = false;
    std::map<Id, Id> views;  // the variable through which it is an array of each type

    // Floats stay floats, so that drivers need not see through casts to keep them in registers.
    DType word() const { return dtype == DType::Float32 ? dtype : DType::UInt32; }
  };

  Id view(Layout& layout, Id element, uint32_t element_bytes);
  Id pointer(Layout& layout, Id element, uint32_t element_bytes, Value index);
  Id word_pointer(Layout& layout, const Expr& index);
  std::optional<Id> vector_type(const Layout& layout, uint32_t count);
  std::vector<Value> read_words(Layout& layout, const Expr& first, uint32_t count);
  void write_words(Layout& layout, const Expr& first, const std::vector<Value>& words);

  std::optional<Id> narrow_type(const Layout& layout);
  Value read_part_of_word(Layout& layout, const Expr& index);
  void write_part_of_word(Layout& layout, const Expr& index, Value bits);

  Module& module_;
  const vulkan::Description& device_;
  Addresser address_;
  std::vector<Layout> layouts_;  // the last is the error word's
};

// The least shared memory that a kernel's buffers take.
int64_t packed_shared_bytes(const tir::Kernel& kernel);

}  // namespace kiln::spirv
