// Stands in for libFuzzer in the ordinary build: gives a fuzzer each of the files that are named.
#include <fstream>
#include <iterator>
#include <vector>

#include "tests/fuzz/fuzzer.h"

int main(int argc, char** argv) {
  kiln::fuzz::require(argc > 1, "there is a corpus");
  for (int i = 1; i < argc; ++i) {
    std::puts(argv[i]);
    std::fflush(stdout);
    std::ifstream file(argv[i], std::ios::binary);
    kiln::fuzz::require(file.is_open(), "the file can be read");
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
