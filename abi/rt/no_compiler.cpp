// What libkiln_rt has in place of abi/jit.
#include "abi/handles.h"

using namespace kiln;

std::shared_ptr<api::Jit> api::make_jit(const kiln_runtime&, const kiln_runtime_options&) { return nullptr; }
std::string api::processor_name() { return std::string(host_instruction_set().architecture); }
HostHeap api::default_heap() { return system_heap(); }

namespace {

template <class Handle = void>
kiln_status refuse(const char* function, kiln_error** error, Handle** made = nullptr) {
  if (made) *made = nullptr;
  return api::guarded(error, [&] {
    fail(Status::Unsupported,
         "{} needs the compiler, which libkiln_rt lacks: use libkiln, or load the output of \"kiln compile\"",
         function);
  });
}

}  // namespace

int32_t kiln_has_compiler() { return 0; }

kiln_status kiln_model_load_file(kiln_runtime*, const char*, kiln_model** model, kiln_error** error) {
  return refuse(__func__, error, model);
}
kiln_status kiln_model_load_memory(kiln_runtime*, const void*, size_t, kiln_model** model, kiln_error** error) {
  return refuse(__func__, error, model);
}
kiln_status kiln_model_load_with_reader(kiln_runtime*, const void*, size_t, kiln_read_callback, void*,
                                        kiln_model** model, kiln_error** error) {
  return refuse(__func__, error, model);
}
kiln_status kiln_survey_file(kiln_runtime*, const char*, kiln_text_callback, void*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_model_dump(kiln_model*, const kiln_tensor*, size_t, const char*, const char*, kiln_text_callback,
                            void*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_model_compile(kiln_model*, const kiln_tensor*, size_t, const kiln_dynamic_axis*, size_t,
                               const kiln_compile_options*, kiln_text_callback, void*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_graph_create(int32_t, kiln_graph** graph, kiln_error** error) {
  return refuse(__func__, error, graph);
}
void kiln_graph_retain(kiln_graph*) {}
void kiln_graph_release(kiln_graph*) {}
kiln_status kiln_graph_add_input(kiln_graph*, const kiln_value_info*, kiln_value*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_graph_declare_dimension(kiln_graph*, const char*, int64_t, int64_t, int64_t, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_graph_add_constant(kiln_graph*, const kiln_tensor*, kiln_value*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_graph_add_node(kiln_graph*, const char*, const kiln_value*, size_t, const kiln_attribute*, size_t,
                                kiln_value*, size_t, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_graph_add_output(kiln_graph*, const char*, kiln_value, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_model_build(kiln_runtime*, const kiln_graph*, kiln_model** model, kiln_error** error) {
  return refuse(__func__, error, model);
}
kiln_status kiln_op_create(kiln_op** op, kiln_error** error) { return refuse(__func__, error, op); }
void kiln_op_retain(kiln_op*) {}
void kiln_op_release(kiln_op*) {}
kiln_status kiln_op_add_input(kiln_op*, kiln_dtype, int32_t, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_add_output(kiln_op*, kiln_term, kiln_error** error) { return refuse(__func__, error); }
kiln_status kiln_op_require(kiln_op*, kiln_term, const char*, kiln_error** error) { return refuse(__func__, error); }
kiln_status kiln_op_integer(kiln_op*, int64_t, kiln_term*, kiln_error** error) { return refuse(__func__, error); }
kiln_status kiln_op_real(kiln_op*, const double*, kiln_term*, kiln_error** error) { return refuse(__func__, error); }
kiln_status kiln_op_attribute(kiln_op*, const char*, kiln_dtype, kiln_term, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_size(kiln_op*, kiln_term, int32_t, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_axis(kiln_op*, kiln_term, kiln_term*, kiln_error** error) { return refuse(__func__, error); }
kiln_status kiln_op_element(kiln_op*, kiln_term, const kiln_term*, size_t, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_cast(kiln_op*, kiln_dtype, kiln_term, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_apply(kiln_op*, const char*, const kiln_term*, size_t, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_reduce(kiln_op*, const char*, const kiln_term*, size_t, kiln_term, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_op_tensor(kiln_op*, const kiln_term*, size_t, kiln_term, kiln_term*, kiln_error** error) {
  return refuse(__func__, error);
}
kiln_status kiln_runtime_register_op(kiln_runtime*, const char*, const kiln_op*, kiln_error** error) {
  return refuse(__func__, error);
}
