// kiln._native: the classes and functions that Python sees. _native.pyi gives their types.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "builders.h"
#include "fork.h"
#include "gil.h"
#include "interrupt.h"
#include "model.h"
#include "records.h"

namespace kiln::python {
namespace {

using namespace nb::literals;

void raise_as_kiln_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object record = to_record(error);
    PyErr_SetObject(record.type().ptr(), record.ptr());
  }
}

nb::object pickling(const char* function) { return nb::module_::import_("kiln._pickling").attr(function); }

DataReader reader_of(nb::handle read) {
  return [read](const std::string& location, uint64_t offset, std::span<std::byte> destination) {
    const nb::gil_scoped_acquire gil;
    const nb::bytes data(read(decode(location.c_str()), offset, destination.size()));
    if (data.size() != destination.size()) {
      throw Error(KILN_IO_ERROR, nb::str("external_data gave {} bytes of {!r}, and was asked for {}")
                                     .format(data.size(), decode(location.c_str()), destination.size())
                                     .c_str());
    }
    std::copy_n(static_cast<const std::byte*>(data.data()), data.size(), destination.data());
  };
}

Model read_model(const Runtime& runtime, nb::handle path_or_bytes, nb::handle external_data) {
  if (nb::isinstance<nb::bytes>(path_or_bytes)) {
    const auto bytes = nb::borrow<nb::bytes>(path_or_bytes);
    const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.size());
    const ReleasedGil released;
    return external_data.is_none() ? Model(runtime, contents) : Model(runtime, contents, reader_of(external_data));
  }
  if (!external_data.is_none()) throw Error(KILN_INVALID_ARGUMENT, "external_data is only for a model's bytes");
  std::filesystem::path path;
  if (!nb::try_cast(path_or_bytes, path)) {
    throw Error(KILN_INVALID_ARGUMENT,
                std::string("expected a valid path or a model's bytes, got ") + nb::inst_name(path_or_bytes).c_str());
  }
  const ReleasedGil released;
  return {runtime, path.string()};
}

nb::dict describe_devices() {
  before_loading_drivers();
  nb::dict descriptions;
  for (const auto& [name, text] : devices()) descriptions[name.c_str()] = decode(text.c_str());
  return descriptions;
}

void define_model(nb::module_& module) {
  nb::class_<FedModel>(module, "Model", "A loaded ONNX model. Threads may share it.")
      .def_prop_ro(
          "inputs", [](const FedModel& self) { return to_records(self.model().inputs()); },
          "The inputs that a run needs.")
      .def_prop_ro(
          "outputs", [](const FedModel& self) { return to_records(self.model().outputs()); },
          "The outputs, in the order in which a run returns them.")
      .def_prop_ro(
          "stats", [](const FedModel& self) { return to_record(self.model().stats()); },
          "Totals since the model was loaded.")
      .def("prepare", &FedModel::prepare, "feeds"_a = nb::dict(), "dynamic"_a = nb::dict(),
           "Compiles now what a run would. A tuple stands for an input of that shape; fixed shapes may be left out. "
           "`dynamic` gives, by input name and axis, the (least, most) of sizes that generic plans are to serve.")
      .def("run", &FedModel::run, "feeds"_a.none(), nb::kw_only(), "compile"_a = true,
           "Runs on a dict of arrays by input name, and returns a list of new arrays, or of DeviceTensors if an input "
           "is on the device. Without `compile`, shapes that have no plan yet raise NOT_READY.")
      .def("run_into", &FedModel::run_into, "feeds"_a, "outputs"_a,
           "Runs and writes into these arrays or DeviceTensors, which have the dtypes and shapes of the results.")
      .def("run_on_device", &FedModel::run_on_device, "feeds"_a, "stream"_a = 0,
           "Runs and returns DeviceTensors, wherever the inputs are. The stream is the handle of a CUDA stream.")
      .def(
          "to_device", [](const FedModel& self, nb::handle value) { return to_device(self.home(), value); },
          "A DeviceTensor that copies an array, or shares a CUDA tensor of another library.")
      .def("dump", &FedModel::dump, "stage"_a, "feeds"_a = nb::dict(), "target"_a = "",
           "What `prepare` would build for a target, at a stage such as \"tir\" or \"asm\": contents by file name.")
      .def("compile", &FedModel::compile, "feeds"_a = nb::dict(), "dynamic"_a = nb::dict(), nb::kw_only(),
           "name"_a = "compiled", "triple"_a = "", "variants"_a = "cpu",
           "Compiles ahead of time for what `prepare` takes. Gives an object file and its header: contents by file "
           "name.")
      .def("cancel", &FedModel::cancel, "Makes the runs that other threads have in progress raise CANCELLED.")
      .def("__reduce__", [](const FedModel& self) { return pickling("reduce")(self.origin()); })
      .def("profile", &FedModel::profile, "Runs once, and returns a KernelProfile for each kernel in launch order.");
}

void init_runtime(nb::pointer_and_handle<Runtime> self, const std::string& device, std::optional<int32_t> threads,
                  bool allow_tf32, bool allow_bf16, int32_t max_plans) {
  const bool is_cpu = device == "cpu";
  if (!is_cpu) before_loading_drivers();
  new (self.p) Runtime(device, threads.value_or(0),
                       {.allow_tf32 = allow_tf32, .max_plans = max_plans, .allow_bf16 = allow_bf16});
  if (!is_cpu) after_opening_gpu();
  self.h.attr("_options") = nb::make_tuple(device, threads, allow_tf32, allow_bf16, max_plans);
}

FedModel* load(nb::pointer_and_handle<Runtime> self, nb::handle path_or_bytes, nb::handle external_data) {
  const nb::object source =
      PyObject_CheckBuffer(path_or_bytes.ptr()) ? nb::bytes(path_or_bytes) : nb::borrow(path_or_bytes);
  Model model = read_model(*self.p, source, external_data);
  return new FedModel(*self.p, std::move(model), pickling("origin_of")(self.h.attr("_options"), source));
}

// ctypes never unloads a library, so the model's code and weights stay.
FedModel* load_compiled(const Runtime& runtime, nb::handle library, const std::string& name) {
  const nb::module_ ctypes = nb::module_::import_("ctypes");
  const nb::object path = nb::module_::import_("os.path").attr("abspath")(library);
  const nb::object symbol = ctypes.attr("c_char").attr("in_dll")(ctypes.attr("CDLL")(path), name + "_model");
  const auto* compiled = std::bit_cast<const kiln_compiled*>(nb::cast<uintptr_t>(ctypes.attr("addressof")(symbol)));
  return new FedModel(runtime, Model(runtime, *compiled));
}

nb::class_<Runtime> define_runtime(nb::module_& module) {
  return nb::class_<Runtime>(module, "Runtime", nb::dynamic_attr(),
                             "A device, worker threads and a cache of kernels, which its models share.")
      .def("__init__", init_runtime, "device"_a = "cpu", "threads"_a = nb::none(), nb::kw_only(),
           "allow_tf32"_a = false, "allow_bf16"_a = false, "max_plans"_a = 0)
      .def_prop_ro("threads", &Runtime::threads, "How many threads a run may use.")
      .def_prop_ro(
          "cache", [](const Runtime& self) { return to_record(self.cache_info()); }, "The state of the disk cache.")
      .def("clear_cache", &Runtime::clear_cache, "Empties the disk cache.")
      .def("load_compiled", load_compiled, "library"_a, "name"_a = "compiled",
           "Loads a compiled model from a shared library that its object file was linked into.")
      .def("load", load, "path_or_bytes"_a.none(), nb::kw_only(), "external_data"_a = nb::none(),
           "Reads an ONNX model and compiles nothing. For a model's bytes, `external_data(location, offset, size)` "
           "gives the weights that lie in other files.");
}

}  // namespace

NB_MODULE(_native, module) {
  import_numpy();
  watch_forks();
  set_up_interrupts();
  // Daemon threads may still hold models when the interpreter exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_as_kiln_error);
  define_device_tensor(module);
  define_model(module);
  nb::class_<Runtime> runtime = define_runtime(module);
  define_graph(module, runtime);
  define_op(module, runtime);
  module.def("devices", describe_devices, "The usable devices: a description by the name that selects each.");
}

}  // namespace kiln::python
