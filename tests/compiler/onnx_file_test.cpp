#include <sys/stat.h>

#include "tests/compiler/onnx_reading.h"
#include "tests/support/scratch_folder.h"

namespace kiln::test {
namespace {

using namespace std::string_literals;

std::string model_with_every_part() {
  return OnnxModel{
      .inputs = {value_info("x", kFloat, {"n", 2})},
      .initializers = {float_tensor("w", {2}, {1, 2}), tensor("k", kInt64, {2}).packed(7, {300, -1})},
      .sparse_initializers = {sparse_tensor(float_tensor("s", {1}, {3}), int64_tensor("", {1}, {1}), {2})},
      .nodes = {node("Constant", {}, {"c"}, {attribute("value_floats", Floats{1, 2})}),
                node("Sum", {"x", "w", "s", "c"}, {"y"}, {attribute("axes", Ints{0, 1})})},
      .outputs = {value_info("y", kFloat, {"n", 2})},
  }
      .bytes();
}

std::string external_model(const std::vector<Names>& entries) {
  return holding(external_tensor("w", {2}, entries)).bytes();
}

TEST_CASE("onnx: a model does not depend on its file once it is read") {
  const ScratchFolder folder;
  const Graph graph = read_onnx_file(folder.write("m.onnx", holding(float_tensor("w", {2}, {1, 2})).bytes()));
  folder.write("m.onnx", holding(float_tensor("w", {2}, {3, 4})).bytes());
  CHECK(elements_of<float>(output_constant(graph)) == Floats{1, 2});
}

TEST_CASE("onnx: a path that is not a readable file is an I/O error") {
  const ScratchFolder folder;
  const std::string missing = folder.path() / "missing.onnx";
  check_failure(try_read_file(missing), Status::IoError, {missing, "No such file"});
  check_failure(try_read_file(folder.path()), Status::IoError, {folder.path().native(), "directory"});

  const std::string pipe = folder.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  check_failure(try_read_file(pipe), Status::IoError, {pipe, "not a regular file"});
}

TEST_CASE("onnx: a file of another kind is named for what it is") {
  const ScratchFolder folder;
  const auto check_named = [&](const std::string& contents, std::string_view cause) {
    const std::string path = folder.write("m.onnx", contents);
    check_failure(try_read_file(path), Status::InvalidModel, {path, cause});
  };
  check_named("", "empty");
  check_named("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "Git LFS pointer");
  check_named("<!DOCTYPE html><html></html>", "HTML");
  check_named("\n\n<html></html>", "HTML");
  check_named("PK\x03\x04\0\0archive/data.pkl"s, "PyTorch checkpoint");
  check_named("\x80\x02\x8a\x0a", "pickle");
  check_named("\x02\0\0\0\0\0\0\0{\"a\":1}"s, "safetensors");
  check_named("hello, world\n", "not an ONNX model");
  check_named(std::string(100, '\0'), "not an ONNX model");
  check_named(float_tensor("w", {2}, {1, 2}).bytes, "not an ONNX model");
}

TEST_CASE("onnx: a model cut at any byte is reported as truncated") {
  const std::string model = model_with_every_part();
  REQUIRE(try_read(model).status == Status::Ok);
  for (size_t size = 1; size < model.size(); ++size) {
    CAPTURE(size);
    check_failure(try_read(model.substr(0, size)), Status::InvalidModel, {"truncated"});
  }
}

TEST_CASE("onnx: a model with any bit flipped is read or refused") {
  std::string model = model_with_every_part();
  for (char& byte : model) {
    for (int bit = 0; bit < 8; ++bit) {
      byte = static_cast<char>(byte ^ (1 << bit));
      const Status status = try_read(model).status;
      CHECK((status == Status::Ok || status == Status::InvalidModel || status == Status::Unsupported));
      byte = static_cast<char>(byte ^ (1 << bit));
    }
  }
}

TEST_CASE("onnx: external data is read from the model's folder") {
  const ScratchFolder folder;
  const auto read_weights = [&](const std::vector<Names>& entries) {
    return elements_of<float>(output_constant(read_onnx_file(folder.write("model/m.onnx", external_model(entries)))));
  };
  folder.write("model/data/w.bin", bytes_of(Floats{1, 2, 3, 4}));
  CHECK(read_weights({{"location", "data/w.bin"}}) == Floats{1, 2});
  CHECK(read_weights({{"location", "./data/../data/w.bin"}, {"offset", "8"}, {"length", "8"}}) == Floats{3, 4});

  std::filesystem::create_symlink("data/w.bin", folder.path() / "model/link.bin");
  CHECK(read_weights({{"location", "link.bin"}}) == Floats{1, 2});
}

TEST_CASE("onnx: external data that is misplaced, missing or short is refused") {
  const ScratchFolder folder;
  const auto refused = [&](const std::vector<Names>& entries) {
    return try_read_file(folder.write("model/m.onnx", external_model(entries)));
  };
  const std::string outside = folder.write("w.bin", bytes_of(Floats{1, 2}));
  for (const std::string& location : {"../w.bin"s, "a/../../w.bin"s, outside}) {
    check_failure(refused({{"location", location}}), Status::InvalidModel, {location, "outside the model's folder"});
  }
  check_failure(refused({}), Status::InvalidModel, {"location"});
  check_failure(refused({{"location", "w.bin"}}), Status::IoError, {"\"w\"", "model/w.bin", "No such file"});

  folder.write("model/w.bin", bytes_of(Floats{1, 2}));
  check_failure(refused({{"location", "w.bin"}, {"offset", "4"}}), Status::InvalidModel, {"w.bin", "truncated"});
  check_failure(refused({{"location", "w.bin"}, {"offset", "18446744073709551615"}}), Status::InvalidModel,
                {"truncated"});
  check_failure(refused({{"location", "w.bin"}, {"offset", "-4"}}), Status::InvalidModel, {"offset", "-4"});
  check_failure(refused({{"location", "w.bin"}, {"length", "4"}}), Status::InvalidModel, {"needs 8 bytes"});
}

TEST_CASE("onnx: external data cannot be found from memory") {
  check_failure(try_read(external_model({{"location", "w.bin"}})), Status::Unsupported,
                {"\"w\"", "w.bin", "from its path"});
}

}  // namespace
}  // namespace kiln::test
