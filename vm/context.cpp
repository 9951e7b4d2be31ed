#include "vm/context.h"

#include "vm/error.h"
#include "vm/interpreter.h"

namespace kiln {

Context::Context(std::shared_ptr<Model> model, std::unique_ptr<Queue> queue)
    : model_(std::move(model)),
      program_(model_->program()),
      device_is_host_(model_->device().is_host()),
      alignment_mask_(model_->device().buffer_alignment() - 1),
      slots_(program_.slot_count),
      fetched_(program_.slot_count),
      addresses_(program_.slot_count),
      staging_(program_.slot_count),
      destinations_(program_.outputs.size()),
      frames_(program_.regions.size()),
      queue_(queue ? std::move(queue) : model_->device().make_queue()) {
  for (int r = 0; r < frames_.size(); ++r) {
    frames_[r].plans = &model_->plans(r);
    for (const auto [slot, decides_shape] : program_.regions[r].inputs) {
      frames_[r].inputs.push_back(decides_shape ? &fetched_[slot] : &slots_[slot]);
    }
  }
}

void Context::run(Options options) {
  const int inputs = static_cast<int>(program_.inputs.size());
  check_inputs(program_, {slots_.data(), program_.inputs.size()});
  options_ = options;
  timings_.clear();
  cancellation_.stop_if_requested();
  for (Frame& frame : frames_) {
    frame.calls = 0;
    if (options.timed) frame.first_timing.reset();
  }

  struct {
    Context* context;
    void call_region(int region) const { context->call_region(region); }
    bool is_true(int slot) const { return context->is_true(slot); }
    void swap(int a, int b) const { context->swap(a, b); }
    void begin_stack(int stack) const { context->begin_stack(stack); }
    void push(int stack, int slot) const { context->push(stack, slot); }
  } machine{this};
  try {
    for (int slot = 0; slot < inputs; ++slot) bind_input(slot);
    interpret(program_.code, nullptr, machine);
    for (size_t i = 0; i < destinations_.size(); ++i) unstage_output(program_.output_slot(i));
  } catch (...) {
    // Queued work must not touch the host's memory after the call has returned.
    static_cast<void>(queue_->finish());
    throw;
  }
  finish();
}

bool Context::kernels_reach(const Array& array) const {
  return device_is_host_ || (array.on_device && (reinterpret_cast<uintptr_t>(array.data) & alignment_mask_) == 0);
}

std::byte* Context::stage(int slot) {
  Staging& staging = staging_[slot];
  const size_t bytes = slots_[slot].bytes();
  if (!staging.memory || staging.capacity < bytes) {
    // What has grown once is likely to grow again.
    const size_t capacity = std::max(bytes, staging.capacity + staging.capacity / 2);
    staging = {model_->device().allocate(capacity), capacity};
  }
  return staging.memory.get();
}

void Context::bind_input(int slot) {
  const Array& input = slots_[slot];
  if (kernels_reach(input)) {
    addresses_[slot] = input.data;
  } else if (input.on_device) {
    queue_->copy(addresses_[slot] = stage(slot), input.data, input.bytes());
  } else {
    queue_->upload(addresses_[slot] = stage(slot), input.data, input.bytes());
  }
}

void Context::bind_output(int slot) {
  Array& array = slots_[slot];
  const size_t index = slot - program_.output_slot(0);
  array.owner = nullptr;
  if (index >= destinations_.size()) {
    array.on_device = true;
    array.data = addresses_[slot] = stage(slot);
    return;
  }

  const Destination& destination = destinations_[index];
  array.on_device = destination.on_device;
  array.data = destination.data;
  if (!array.data) {
    array.owner = array.on_device ? model_->device().allocate(array.bytes()) : allocate_host(array.bytes());
    array.data = array.owner.get();
  } else if (destination.capacity < array.bytes()) {
    fail(Status::InvalidArgument, "output \"{}\" is {} and needs {} bytes, but its buffer has {}",
         program_.outputs[index].name, type_text(array.dtype, array.shape()), array.bytes(), destination.capacity);
  } else if (!is_aligned(array)) {
    fail(Status::InvalidArgument, "the buffer of output \"{}\" is not aligned to the size of a {}",
         program_.outputs[index].name, name_of(array.dtype));
  }
  addresses_[slot] = kernels_reach(array) ? array.data : stage(slot);
}

void Context::unstage_output(int slot) {
  const Array& array = slots_[slot];
  if (addresses_[slot] == array.data) return;
  if (array.on_device) {
    queue_->copy(array.data, addresses_[slot], array.bytes());
  } else {
    queue_->download(array.data, addresses_[slot], array.bytes());
  }
}

void Context::fetch_to_host(int slot) {
  const Array& array = slots_[slot];
  Array& copy = fetched_[slot];
  const bool already_there = device_is_host_ || (slot < program_.output_slot(0) && !array.on_device);
  copy = already_there ? array : Array::allocate(array.dtype, array.shape());
  if (!already_there) queue_->download(copy.data, addresses_[slot], copy.bytes());
}

void Context::select_plan(int region, Frame& frame) {
  const uint64_t generation = frame.plans->generation();
  if (frame.loaded && frame.generation == generation && frame.signature.matches(program_.regions[region], frame.inputs))
    return;

  // The frame has no plan while its registers are being overwritten.
  const PlanCache::Handle previous = std::move(frame.loaded);
  PlanCache::Handle loaded = frame.plans->find(frame.inputs, frame.registers);
  if (!loaded) {
    if (!options_.may_compile) fail(Status::NotReady, "these shapes have no plan yet, and the run may not compile one");
    loaded = model_->plan_for(region, frame.inputs);
    frame.registers = registers_for(loaded->plan, frame.inputs);
  }
  if (loaded != previous) frame.first_timing.reset();
  for (const Plan::Site& site : loaded->plan.sites) {
    buffer_arguments_.resize(std::max(buffer_arguments_.size(), site.buffers.size()));
    size_arguments_.resize(std::max(size_arguments_.size(), site.sizes.size()));
  }
  frame.signature.assign(program_.regions[region], frame.inputs);
  frame.generation = generation;
  frame.loaded = std::move(loaded);
}

void Context::call_region(int index) {
  const Program::Region& region = program_.regions[index];
  Frame& frame = frames_[index];
  if (!region.keys.empty()) draw_keys(region, frame);
  bool reads_contents = false;
  for (const auto [slot, decides_shape] : region.inputs) {
    if (decides_shape) fetch_to_host(slot);
    reads_contents |= decides_shape;
  }
  if (reads_contents) finish();
  select_plan(index, frame);

  const Plan& plan = frame.loaded->plan;
  int64_t* registers = frame.registers.data();
  for (size_t i = 0; i < plan.results.size(); ++i) {
    describe_result(plan.results[i], registers, slots_[region.outputs[i]]);
    bind_output(region.outputs[i]);
  }
  arena_ = queue_->reserve(registers[plan.arena_bytes], registers[plan.scratch_bytes]);
  if (options_.timed && !frame.first_timing) {
    frame.first_timing = timings_.size();
    for (const Plan::Site& site : plan.sites) timings_.push_back({site.name});
  }

  struct {
    Context* context;
    const Program::Region& region;
    const Frame& frame;
    void launch(int site) const { context->launch(region, frame, site); }
  } machine{this, region, frame};
  interpret(plan.body, registers, machine);
}

void Context::launch(const Program::Region& region, const Frame& frame, int site_index) {
  const LoadedPlan& loaded = *frame.loaded;
  const Plan::Site& site = loaded.plan.sites[site_index];
  const int64_t* registers = frame.registers.data();
  cancellation_.stop_if_requested();
  if (registers[site.tasks] <= 0) return;

  std::byte** buffer = buffer_arguments_.data();
  for (const auto [space, index] : site.buffers) {
    switch (space) {
      case Plan::Argument::Space::Input: *buffer++ = addresses_[region.inputs[index].slot]; break;
      case Plan::Argument::Space::Output: *buffer++ = addresses_[region.outputs[index]]; break;
      case Plan::Argument::Space::Constant: *buffer++ = loaded.constants[index].get(); break;
      case Plan::Argument::Space::Arena: *buffer++ = arena_ + registers[index]; break;
    }
  }
  int64_t* size = size_arguments_.data();
  for (const Register r : site.sizes) *size++ = registers[r];

  const Launch launch{loaded.kernels[site.kernel].get(),
                      {buffer_arguments_.data(), buffer},
                      {size_arguments_.data(), size},
                      registers[site.tasks],
                      site.scaled(site.cost, registers),
                      site.lengths,
                      registers,
                      &cancellation_,
                      site.name.c_str()};
  if (!options_.timed || !frame.first_timing) return queue_->launch(launch);
  Timing& timing = timings_[*frame.first_timing + site_index];
  timing.launches += 1;
  timing.nanoseconds += queue_->time(launch);
  timing.flops += site.scaled(site.flops, registers);
  timing.bytes += site.scaled(site.bytes, registers);
}

void Context::finish() {
  if (queue_->finish()) return;
  std::string nodes;
  for (const Frame& frame : frames_) {
    const std::string names = frame.loaded ? frame.loaded->plan.indexing_nodes : "";
    nodes += nodes.empty() || names.empty() ? names : " or " + names;
  }
  fail(Status::OutOfRange, "an index is out of range for its axis, in {}", nodes);
}

}  // namespace kiln
