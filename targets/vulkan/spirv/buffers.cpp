#include "targets/vulkan/spirv/buffers.h"

#include "targets/vulkan/spirv/conversions.h"
#include "targets/vulkan/spirv/indices.h"
#include "vm/error.h"
#include "vm/integer.h"

namespace kiln::spirv {
namespace {

constexpr int kWordBytes = 4;
constexpr int kVectorBytes = 16;

DType widened(DType dtype) { return dtype == DType::Bool ? DType::UInt32 : register_type(dtype); }

int64_t shared_bytes(const tir::Kernel& kernel, bool widens) {
  int64_t bytes = 0;
  for (const auto& [dtype, scope, elements, has_spare_lanes] : kernel.buffers) {
    if (scope != tir::Scope::Shared) continue;
    bytes += round_up(std::max<int64_t>(elements->integer, 1) * size_of(widens ? widened(dtype) : dtype), kVectorBytes);
  }
  return bytes;
}

// The word in which an element starts.
Expr word_of(DType dtype, const Expr& index) {
  const int size = size_of(dtype);
  return size >= kWordBytes ? index * (size / kWordBytes) : index / (kWordBytes / size);
}

}  // namespace

int64_t packed_shared_bytes(const tir::Kernel& kernel) { return shared_bytes(kernel, false); }

Buffers::Buffers(Module& module, const tir::Kernel& kernel, const vulkan::Description& device,
                 int64_t spare_shared_bytes, Addresser address)
    : module_(module), device_(device), address_(std::move(address)) {
  // Narrow elements are far cheaper to use if each has a word to itself.
  const bool widens_shared = shared_bytes(kernel, true) + spare_shared_bytes <= device.shared_bytes;
  uint32_t binding = 0;
  for (const auto& [dtype, scope, elements, has_spare_lanes] : kernel.buffers) {
    ensure(scope != tir::Scope::Scratch, "a GPU kernel has no scratch");
    if (scope == tir::Scope::Private) {
      layouts_.push_back({spv::StorageClassFunction, widened(dtype), elements->integer});
    } else if (scope == tir::Scope::Shared) {
      layouts_.push_back({spv::StorageClassWorkgroup, widens_shared ? widened(dtype) : dtype, elements->integer});
    } else {
      layouts_.push_back({spv::StorageClassStorageBuffer, dtype, 0, binding++, scope == tir::Scope::Output});
    }
    layouts_.back().holds_bools = dtype == DType::Bool;
  }
  layouts_.push_back({spv::StorageClassStorageBuffer, DType::UInt32, 0, binding});
}

// ---- Elements ----

bool Buffers::is_run(int buffer, const Expr& first, int64_t count) const {
  const Layout& layout = layouts_[buffer];
  const int64_t bytes = count * size_of(layout.dtype);
  return layout.storage != spv::StorageClassFunction && bytes >= kWordBytes && bytes <= kVectorBytes &&
         is_multiple(first, count);
}

void Buffers::favour_runs(int buffer, int64_t count) {
  Layout& layout = layouts_[buffer];
  layout.holds_vectors |= layout.storage == spv::StorageClassWorkgroup && size_of(layout.dtype) >= kWordBytes &&
                          count * size_of(layout.dtype) == kVectorBytes;
}

std::vector<Value> Buffers::load(int buffer, const Expr& first, int64_t count) {
  Layout& layout = layouts_[buffer];
  const DType dtype = layout.holds_bools ? DType::Bool : layout.dtype;
  const int size = size_of(layout.dtype);
  if (count * size < kWordBytes) return {decode(dtype, read_part_of_word(layout, first))};

  const std::vector<Value> words = read_words(layout, word_of(layout.dtype, first), count * size / kWordBytes);
  std::vector<Value> values;
  for (int byte = 0; byte < count * size; byte += size) {
    const Value* at = &words[byte / kWordBytes];
    const int skipped_bits = byte % kWordBytes * 8;
    if (size > kWordBytes) {
      values.push_back(decode(dtype, make_pair(DType::UInt64, at[0], at[1])));
    } else {
      values.push_back(decode(dtype, skipped_bits == 0 ? *at : *at >> skipped_bits));
    }
  }
  return values;
}

void Buffers::store(int buffer, const Expr& first, const std::vector<Value>& values) {
  Layout& layout = layouts_[buffer];
  const DType dtype = layout.holds_bools ? DType::Bool : layout.dtype;
  const int size = size_of(layout.dtype);
  if (values.size() * size < kWordBytes) return write_part_of_word(layout, first, encode(dtype, values[0]));

  std::vector<Value> words;
  for (size_t i = 0; i < values.size(); ++i) {
    const Value bits = dtype == DType::Float32 ? values[i] : encode(dtype, values[i]);
    if (bits.is_pair()) {
      words.insert(words.end(), {bits.low(), bits.high()});
    } else if (const size_t skipped_bits = i * size % kWordBytes * 8; skipped_bits > 0) {
      words.back() = words.back() | bits << skipped_bits;
    } else {
      words.push_back(bits);
    }
  }
  write_words(layout, word_of(layout.dtype, first), words);
}

void Buffers::report_out_of_range() {
  const Id error_word = pointer(layouts_.back(), type_of(module_, DType::UInt32), kWordBytes, word(module_, 0));
  module_.perform(spv::OpStore, {error_word, word(module_, 1).id});
}

// ---- Words ----

// An argument may be seen as arrays of several types, which share its binding. Other buffers have one view.
Id Buffers::view(Layout& layout, Id element, uint32_t element_bytes) {
  Id& variable = layout.views[element];
  if (variable != 0) return variable;
  if (layout.storage != spv::StorageClassStorageBuffer) {
    const int64_t length = div_up(std::max<int64_t>(layout.elements, 1) * size_of(layout.dtype), element_bytes);
    const Id array = module_.type(spv::OpTypeArray, {element, word(module_, length).id});
    return variable = module_.variable(layout.storage, array);
  }
  const Id array = module_.type(spv::OpTypeRuntimeArray, {element});
  const Id block = module_.type(spv::OpTypeStruct, {array});
  module_.decorate(array, spv::DecorationArrayStride, {element_bytes});
  module_.decorate(block, spv::DecorationBlock);
  module_.decorate_member(block, 0, spv::DecorationOffset, {0});
  variable = module_.variable(layout.storage, block);
  module_.decorate(variable, spv::DecorationDescriptorSet, {0});
  module_.decorate(variable, spv::DecorationBinding, {layout.binding});
  if (!layout.is_written) module_.decorate(variable, spv::DecorationNonWritable);
  if (layout.is_written && layout.views.size() > 1) {
    for (const auto& [type, alias] : layout.views) module_.decorate(alias, spv::DecorationAliased);
  }
  return variable;
}

Id Buffers::pointer(Layout& layout, Id element, uint32_t element_bytes, Value index) {
  Words path{view(layout, element, element_bytes), index.id};
  if (layout.storage == spv::StorageClassStorageBuffer) path.insert(path.begin() + 1, word(module_, 0).id);
  return module_.compute(spv::OpAccessChain, module_.type(spv::OpTypePointer, {layout.storage, element}), path);
}

Id Buffers::word_pointer(Layout& layout, const Expr& index) {
  const Id type = type_of(module_, layout.word());
  if (!layout.holds_vectors) return pointer(layout, type, kWordBytes, address_(index));
  const Id vectors = view(layout, module_.type(spv::OpTypeVector, {type, 4}), kVectorBytes);
  return module_.compute(spv::OpAccessChain, module_.type(spv::OpTypePointer, {layout.storage, type}),
                         {vectors, address_(index / 4).id, address_(index % 4).id});
}

// The type through which this many aligned words move at once, if there is one.
std::optional<Id> Buffers::vector_type(const Layout& layout, uint32_t count) {
  const bool exists = layout.storage == spv::StorageClassStorageBuffer ? count > 1 : layout.holds_vectors && count == 4;
  return exists ? std::optional(module_.type(spv::OpTypeVector, {type_of(module_, layout.word()), count}))
                : std::nullopt;
}

std::vector<Value> Buffers::read_words(Layout& layout, const Expr& first, uint32_t count) {
  const Id type = type_of(module_, layout.word());
  const std::optional<Id> vector = vector_type(layout, count);
  const Id whole = vector ? module_.compute(spv::OpLoad, *vector,
                                            {pointer(layout, *vector, count * kWordBytes, address_(first / count))})
                          : 0;
  std::vector<Value> words;
  for (uint32_t i = 0; i < count; ++i) {
    const Id id = vector ? module_.compute(spv::OpCompositeExtract, type, {whole, i})
                         : module_.compute(spv::OpLoad, type, {word_pointer(layout, first + i)});
    words.push_back({&module_, layout.word(), id});
  }
  return words;
}

void Buffers::write_words(Layout& layout, const Expr& first, const std::vector<Value>& words) {
  Words ids;
  for (const Value& value : words) ids.push_back(value.id);
  const auto count = static_cast<uint32_t>(ids.size());
  if (const std::optional<Id> vector = vector_type(layout, count)) {
    const Id whole = module_.compute(spv::OpCompositeConstruct, *vector, ids);
    module_.perform(spv::OpStore, {pointer(layout, *vector, count * kWordBytes, address_(first / count)), whole});
    return;
  }
  for (uint32_t i = 0; i < count; ++i) module_.perform(spv::OpStore, {word_pointer(layout, first + i), ids[i]});
}

// ---- Parts of words ----

// The type of one element, if the device can address it.
std::optional<Id> Buffers::narrow_type(const Layout& layout) {
  const bool is_byte = size_of(layout.dtype) == 1;
  if (layout.storage != spv::StorageClassStorageBuffer || !(is_byte ? device_.storage8 : device_.storage16)) {
    return std::nullopt;
  }
  if (is_byte) module_.require(spv::CapabilityStorageBuffer8BitAccess, "SPV_KHR_8bit_storage");
  if (!is_byte) module_.require(spv::CapabilityStorageBuffer16BitAccess);
  return module_.type(spv::OpTypeInt, {8U * size_of(layout.dtype), 0});
}

Value Buffers::read_part_of_word(Layout& layout, const Expr& index) {
  const int size = size_of(layout.dtype);
  if (const std::optional<Id> type = narrow_type(layout)) {
    const Id element = module_.compute(spv::OpLoad, *type, {pointer(layout, *type, size, address_(index))});
    return compute(spv::OpUConvert, DType::UInt32, {{&module_, layout.dtype, element}});
  }
  const Value byte = address_(index) * size;
  const Id whole = pointer(layout, type_of(module_, DType::UInt32), kWordBytes, byte >> 2);
  return compute(spv::OpLoad, DType::UInt32, {{&module_, DType::UInt32, whole}}) >> ((byte & 3) << 3);
}

// Without a type for it, atomics leave alone the rest of the word, which other threads may be writing.
void Buffers::write_part_of_word(Layout& layout, const Expr& index, Value bits) {
  const int size = size_of(layout.dtype);
  if (const std::optional<Id> type = narrow_type(layout)) {
    const Id element = module_.compute(spv::OpUConvert, *type, {bits.id});
    return module_.perform(spv::OpStore, {pointer(layout, *type, size, address_(index)), element});
  }
  const Id type = type_of(module_, DType::UInt32);
  const Value byte = address_(index) * size;
  const Value skipped_bits = (byte & 3) << 3;
  const Id whole = pointer(layout, type, kWordBytes, byte >> 2);
  const Id scope =
      word(module_, layout.storage == spv::StorageClassWorkgroup ? spv::ScopeWorkgroup : spv::ScopeDevice).id;
  const Id relaxed = word(module_, spv::MemorySemanticsMaskNone).id;
  const Value others = (word(module_, (1 << 8 * size) - 1) << skipped_bits) ^ -1;
  module_.compute(spv::OpAtomicAnd, type, {whole, scope, relaxed, others.id});
  module_.compute(spv::OpAtomicOr, type, {whole, scope, relaxed, (bits << skipped_bits).id});
}

}  // namespace kiln::spirv
