use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::handle::Handle;
use crate::sys::{self, ErrorSlot, kiln_model, kiln_status};
use crate::text::{self, pointer_or_null, to_c};
use crate::value_info::c_size;
use crate::{Result, Runtime, TensorView, ValueInfo};

/// An axis of an input whose size will vary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicAxis {
    /// The input's position.
    pub input: u16,
    /// The axis of that input.
    pub axis: u8,
    /// The smallest size.
    pub least: usize,
    /// The largest, if there is one.
    pub most: Option<usize>,
}

impl DynamicAxis {
    pub(crate) fn raw(&self) -> sys::kiln_dynamic_axis {
        sys::kiln_dynamic_axis {
            input: self.input.into(),
            axis: self.axis.into(),
            least: c_size(self.least),
            most: self.most.map_or(0, c_size),
            ..Default::default()
        }
    }
}

/// Totals since a model was loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Plans built.
    pub plans_built: u64,
    /// Kernels compiled, not counting those found in a cache.
    pub kernels_compiled: u64,
    /// Kernels that a GPU model runs on the CPU.
    pub cpu_fallback_kernels: u64,
    /// Wall time spent building plans.
    pub compile_time: Duration,
}

/// One file from [`Model::dump`] or [`Model::compile`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DumpFile {
    /// Only letters, digits, `_` and `.`.
    pub name: String,
    /// Text, but for the stage `"spv"` and an object file.
    pub contents: Vec<u8>,
}

#[derive(Debug)]
struct Shared(Handle<kiln_model>);

// SAFETY: kiln.h lets several threads call every function of a model at once.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

/// A graph with its weights and plans. Threads may share it, and clones are the same model.
#[derive(Clone, Debug)]
pub struct Model {
    shared: Arc<Shared>,
    runtime: Runtime,
}

/// The bytes of the device's memory that runs with some shapes take.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// The weights, which all contexts share.
    pub constant_bytes: usize,
    /// For each context.
    pub working_bytes: usize,
    /// For each output.
    pub output_bytes: Vec<usize>,
}

impl Runtime {
    /// Reads an ONNX file and compiles nothing.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let &Handle { api, raw, .. } = self.handle();
        let path = to_c(path.as_ref().as_os_str().as_bytes())?;
        // SAFETY: the path outlives the call.
        unsafe { Model::create(self, |made, error| (api.kiln_model_load_file)(raw, path.as_ptr(), made, error)) }
    }

    /// The same from memory. The bytes are copied.
    pub fn load_bytes(&self, bytes: &[u8]) -> Result<Model> {
        let &Handle { api, raw, .. } = self.handle();
        let (data, size) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: the bytes outlive the call.
        unsafe { Model::create(self, |made, error| (api.kiln_model_load_memory)(raw, data, size, made, error)) }
    }
}

impl Model {
    /// # Safety
    /// `create` must store a new model of this runtime if it succeeds.
    pub(crate) unsafe fn create(
        runtime: &Runtime,
        create: impl FnOnce(*mut *mut kiln_model, ErrorSlot) -> kiln_status,
    ) -> Result<Self> {
        let api = runtime.handle().api;
        // SAFETY: the caller's promise.
        let handle = unsafe { Handle::create(api, api.kiln_model_release, create) }?;
        Ok(Self { shared: Arc::new(Shared(handle)), runtime: runtime.clone() })
    }

    pub(crate) fn handle(&self) -> &Handle<kiln_model> {
        &self.shared.0
    }

    /// The runtime that made the model.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The inputs, in the order that a run takes them.
    pub fn inputs(&self) -> Result<Vec<ValueInfo>> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        self.describe(unsafe { (api.kiln_model_input_count)(raw) }, api.kiln_model_input_info)
    }

    /// The outputs, in the order that a run gives them.
    pub fn outputs(&self) -> Result<Vec<ValueInfo>> {
        self.describe(self.output_count(), self.handle().api.kiln_model_output_info)
    }

    pub(crate) fn output_count(&self) -> usize {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        unsafe { (api.kiln_model_output_count)(raw) }
    }

    fn describe(
        &self,
        count: usize,
        info_of: unsafe extern "C" fn(*const kiln_model, usize, *mut sys::kiln_value_info, ErrorSlot) -> kiln_status,
    ) -> Result<Vec<ValueInfo>> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live, and so are the strings that it gives.
        let one = |index| unsafe { Ok(ValueInfo::from_raw(&api.get(|info, error| info_of(raw, index, info, error))?)) };
        (0..count).map(one).collect()
    }

    /// An input's position. For an unknown name, the error lists those that exist.
    pub fn find_input(&self, name: &str) -> Result<usize> {
        let &Handle { api, raw, .. } = self.handle();
        let name = to_c(name)?;
        // SAFETY: the name outlives the call.
        api.get(|index, error| unsafe { (api.kiln_model_find_input)(raw, name.as_ptr(), index, error) })
    }

    /// Compiles now for exactly these dtypes and shapes. An input may be a [`TensorView::placeholder`].
    pub fn prepare(&self, inputs: &[TensorView]) -> Result<()> {
        let &Handle { api, raw, .. } = self.handle();
        let inputs = self.runtime.raw_tensors(inputs)?;
        // SAFETY: the inputs are borrowed memory of the host or of this runtime.
        api.check(|error| unsafe { (api.kiln_model_prepare)(raw, inputs.as_ptr(), inputs.len(), error) })
    }

    /// Compiles generic plans, tuned for these shapes, that serve every size in the axes' ranges but 0.
    pub fn prepare_dynamic(&self, inputs: &[TensorView], axes: &[DynamicAxis]) -> Result<()> {
        let &Handle { api, raw, .. } = self.handle();
        let inputs = self.runtime.raw_tensors(inputs)?;
        let axes: Vec<_> = axes.iter().map(DynamicAxis::raw).collect();
        // SAFETY: as in `prepare`.
        api.check(|error| unsafe {
            (api.kiln_model_prepare_dynamic)(raw, inputs.as_ptr(), inputs.len(), axes.as_ptr(), axes.len(), error)
        })
    }

    /// Shows a stage, such as `"tir"` or `"asm"`, of what [`prepare`](Self::prepare) would build. A target such as
    /// `"cuda:sm_90"` need not be present, and `None` is the model's own.
    pub fn dump(&self, inputs: &[TensorView], target: Option<&str>, stage: &str) -> Result<Vec<DumpFile>> {
        let &Handle { api, raw, .. } = self.handle();
        let inputs = self.runtime.raw_tensors(inputs)?;
        let (target, stage) = (target.map(to_c).transpose()?, to_c(stage)?);
        // SAFETY: as in `prepare`, and the strings outlive the call.
        let files = text::collect(api, |callback, user, error| unsafe {
            let target = pointer_or_null(&target);
            (api.kiln_model_dump)(raw, inputs.as_ptr(), inputs.len(), target, stage.as_ptr(), callback, user, error)
        })?;
        Ok(files.into_iter().map(|(name, contents)| DumpFile { name, contents }).collect())
    }

    /// The memory that runs with these dtypes and shapes take. It compiles for them if it must.
    pub fn needs(&self, inputs: &[TensorView]) -> Result<Needs> {
        let &Handle { api, raw, .. } = self.handle();
        let inputs = self.runtime.raw_tensors(inputs)?;
        let mut outputs = vec![sys::kiln_tensor::default(); self.output_count()];
        // SAFETY: as in `prepare`.
        let sys::kiln_needs { constant_bytes, working_bytes, .. } = api.get(|needs, error| unsafe {
            (api.kiln_model_needs)(
                raw,
                inputs.as_ptr(),
                inputs.len(),
                outputs.as_mut_ptr(),
                outputs.len(),
                needs,
                error,
            )
        })?;
        Ok(Needs { constant_bytes, working_bytes, output_bytes: outputs.iter().map(|output| output.size).collect() })
    }

    /// Totals since the model was loaded.
    pub fn stats(&self) -> Result<Stats> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        let stats = api.get(|stats, error| unsafe { (api.kiln_model_stats)(raw, stats, error) })?;
        Ok(Stats {
            plans_built: stats.plans_built as u64,
            kernels_compiled: stats.kernels_compiled as u64,
            cpu_fallback_kernels: stats.cpu_fallback_kernels as u64,
            compile_time: Duration::from_nanos(stats.compile_nanoseconds as u64),
        })
    }
}
