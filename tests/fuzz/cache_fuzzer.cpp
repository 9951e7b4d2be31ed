// A damaged file in the disk cache is a miss. So is a plan whose checksum missed the damage, unless it is sound.
#include <fstream>

#include "compiler/plan/stored_plans.h"
#include "tests/fuzz/bytecode_sample.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/scratch_folder.h"
#include "vm/plan_fields.h"

namespace kiln::fuzz {
namespace {

std::string sample_blob() {
  ArchiveWriter archive;
  archive(sample_plan(), std::vector<Digest>(1));
  return archive.bytes();
}

// A cache with one entry.
class Folder {
 public:
  Folder() {
    cache_.store("key", blob_);
    for (const auto& file : std::filesystem::directory_iterator(cache_.folder())) {
      if (file.file_size() > blob_.size()) path_ = file;
    }
    std::ifstream file(path_, std::ios::binary);
    entry_.assign(std::istreambuf_iterator<char>(file), {});
  }

  void load_edited(std::span<const uint8_t> edits) const {
    const std::string entry = edited(entry_, edits);
    std::fstream(path_, std::ios::binary | std::ios::in | std::ios::out) << entry;
    std::filesystem::resize_file(path_, entry.size());
    require(cache_.load("key") == (entry == entry_ ? std::optional(blob_) : std::nullopt), "just a whole entry loads");
  }

 private:
  test::ScratchFolder scratch_;
  DiskCache cache_{scratch_.path() / "cache", 1 << 20};
  std::string blob_ = sample_blob();
  std::filesystem::path path_;
  std::string entry_;
};

void read_edited_plan(std::span<const uint8_t> edits) {
  std::array<int64_t, 1> sizes{2};
  Array matrix = Array::describe(DType::Float32, std::array<int64_t, 2>{3, 4});
  Array vector = Array::describe(DType::Int64, std::array<int64_t, 1>{1});
  vector.data = reinterpret_cast<std::byte*>(sizes.data());
  const std::array<const Array*, 2> inputs{&matrix, &vector};
  const std::optional<StoredPlan> stored =
      read_stored_plan(edited(sample_blob(), edits), sample_program(), {0, inputs});
  require(stored || edits.size() >= 4, "the sample itself is sound");
  if (stored) exercise(stored->plan);
}

}  // namespace
}  // namespace kiln::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const kiln::fuzz::Folder folder;
  folder.load_edited({data, size});
  kiln::fuzz::read_edited_plan({data, size});
  return 0;
}
