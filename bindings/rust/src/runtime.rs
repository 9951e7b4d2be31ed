use std::alloc::GlobalAlloc;
use std::ffi::{CStr, OsStr, c_void};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::handle::Handle;
use crate::hosting::{self, ParallelFor};
use crate::library::api;
use crate::sys::{self, kiln_runtime};
use crate::text::{self, from_c, pointer_or_null, to_c};
use crate::{Memory, Result, Tensor, TensorMut, TensorView, vulkan};

/// A usable device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// What selects it in [`RuntimeBuilder::device`].
    pub name: String,
    /// What it is.
    pub description: String,
}

/// Lists the usable devices.
pub fn devices() -> Result<Vec<Device>> {
    let api = api()?;
    // SAFETY: the callback and its pointer belong together.
    let listed = text::collect(api, |callback, user, error| unsafe { (api.kiln_list_devices)(callback, user, error) })?;
    let device = |(name, text): (String, Vec<u8>)| Device { name, description: String::from_utf8_lossy(&text).into() };
    Ok(listed.into_iter().map(device).collect())
}

/// What an address in [`Memory::Device`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A host pointer.
    Cpu,
    /// A `CUdeviceptr` in the primary context of the GPU with this ordinal.
    Cuda(i32),
    /// Something that only the runtime can use.
    Other,
}

/// The state of the disk cache.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheInfo {
    /// `None` if the cache is off.
    pub directory: Option<PathBuf>,
    /// How many entries it holds.
    pub entries: u64,
    /// Their total size.
    pub bytes: u64,
    /// The most that it keeps, in bytes.
    pub capacity: u64,
    /// Why the directory is not used.
    pub problem: Option<String>,
}

/// The bytes of weights, working memory and outputs that a runtime has in host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// Now.
    pub used: usize,
    /// The most so far.
    pub peak: usize,
    /// The most that it may have.
    pub limit: usize,
}

type Progress = Box<dyn Fn(u64, u64) + Send + Sync>;

/// The options of a [`Runtime`].
///
/// ```
/// let runtime = kiln::Runtime::builder().device("cpu").threads(2).build()?;
/// assert_eq!(runtime.threads(), 2);
/// # Ok::<(), kiln::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct RuntimeBuilder {
    device: Option<String>,
    threads: u16,
    cache_directory: Option<PathBuf>,
    allow_tf32: bool,
    allow_bf16: bool,
    max_plans: u16,
    progress: Option<Progress>,
    vulkan: Option<vulkan::Device>,
    parallel_for: Option<ParallelFor>,
    allocator: Option<hosting::Allocator>,
    memory_limit: usize,
}

impl RuntimeBuilder {
    /// A name from [`devices`]. The default is `"cpu"`.
    pub fn device(self, name: impl Into<String>) -> Self {
        Self { device: Some(name.into()), ..self }
    }

    /// How many threads a run may use, the caller's included. The default, 0, is as many as the process may.
    pub fn threads(self, threads: u16) -> Self {
        Self { threads, ..self }
    }

    /// Places the disk cache, or with `""` turns it off. The default is `KILN_CACHE_DIR`, or else `~/.cache/kiln`.
    pub fn cache_directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { cache_directory: Some(directory.into()), ..self }
    }

    /// Lets a CUDA GPU round the operands of float32 contractions to 11 bits, for speed.
    pub fn allow_tf32(self, allow_tf32: bool) -> Self {
        Self { allow_tf32, ..self }
    }

    /// Lets a CPU with AVX-512 BF16 round the operands of float32 contractions to 8 bits, for speed.
    pub fn allow_bf16(self, allow_bf16: bool) -> Self {
        Self { allow_bf16, ..self }
    }

    /// How many plans a model keeps for each of its regions. The default is 32.
    pub fn max_plans(self, max_plans: u16) -> Self {
        Self { max_plans, ..self }
    }

    /// Hears how many kernels of how many are compiled, on the thread that compiles. It must not call kiln, and a panic
    /// in it aborts the process.
    pub fn progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(report)), ..self }
    }

    /// Uses a renderer's device in place of one of kiln's own.
    ///
    /// # Safety
    /// Its handles must be valid, or zero, and outlive the runtime and all that comes from it.
    pub unsafe fn vulkan(self, device: vulkan::Device) -> Self {
        Self { vulkan: Some(device), ..self }
    }

    /// Runs kernels through your job system, and then kiln starts no thread. Given a count and a job, it must call the
    /// job with each index below the count, in any order and on any threads. A panic in it aborts the process.
    pub fn parallel_for(self, run: impl Fn(usize, &(dyn Fn(usize) + Sync)) + Send + Sync + 'static) -> Self {
        Self { parallel_for: Some(Box::new(run)), ..self }
    }

    /// Provides the weights, working memory and outputs that lie in host memory.
    pub fn allocator<A: GlobalAlloc + Sync>(self, allocator: &'static A) -> Self {
        Self { allocator: Some(hosting::Allocator::new(allocator)), ..self }
    }

    /// Caps the bytes of those, past which a call fails with [`Status::OutOfMemory`](crate::Status::OutOfMemory).
    pub fn memory_limit(self, memory_limit: usize) -> Self {
        Self { memory_limit, ..self }
    }

    /// Opens the device.
    pub fn build(self) -> Result<Runtime> {
        unsafe extern "C" fn report(progress: *mut c_void, done: i64, total: i64) {
            // SAFETY: whatever can compile holds the runtime, which holds the closure.
            let progress = unsafe { &*progress.cast::<Progress>() };
            progress(done as u64, total as u64);
        }

        let api = api()?;
        let device = self.device.map(to_c).transpose()?;
        let cache_directory = self.cache_directory.map(|path| to_c(path.as_os_str().as_bytes())).transpose()?;
        let vulkan = self.vulkan.map(|device| device.raw());
        let mut options = sys::kiln_runtime_options {
            device: pointer_or_null(&device),
            threads: self.threads.into(),
            cache_directory: pointer_or_null(&cache_directory),
            allow_tf32: self.allow_tf32.into(),
            allow_bf16: self.allow_bf16.into(),
            max_plans: self.max_plans.into(),
            vulkan: vulkan.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
            memory_limit: self.memory_limit,
            ..Default::default()
        };
        let progress = self.progress.map(Arc::new);
        if let Some(progress) = &progress {
            options.progress = Some(report);
            options.progress_user = Arc::as_ptr(progress).cast_mut().cast();
        }
        let parallel_for = self.parallel_for.map(Arc::new);
        if let Some(parallel_for) = &parallel_for {
            hosting::lend_jobs(parallel_for, &mut options);
        }
        if let Some(allocator) = self.allocator {
            allocator.lend(&mut options);
        }
        // SAFETY: the strings outlive the call.
        let handle = unsafe {
            Handle::create(api, api.kiln_runtime_release, |made, error| {
                (api.kiln_runtime_create)(&options, made, error)
            })
        }?;
        Ok(Runtime(Arc::new(Shared { handle, _progress: progress, _parallel_for: parallel_for })))
    }
}

struct Shared {
    handle: Handle<kiln_runtime>,
    _progress: Option<Arc<Progress>>,
    _parallel_for: Option<Arc<ParallelFor>>,
}

// SAFETY: kiln.h lets threads share a runtime.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

/// A device, worker threads and a cache of compiled kernels. Clones are the same runtime, and compare equal.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

impl Runtime {
    /// A runtime on the CPU, with the default options.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts a runtime with other options.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    #[inline]
    pub(crate) fn handle(&self) -> &Handle<kiln_runtime> {
        &self.0.handle
    }

    /// How many threads a run may use.
    pub fn threads(&self) -> usize {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        unsafe { (api.kiln_runtime_threads)(raw) as usize }
    }

    pub(crate) fn raw_tensors(&self, views: &[TensorView]) -> Result<Vec<sys::kiln_tensor>> {
        views.iter().map(|view| view.raw_for(self).copied()).collect()
    }

    /// What it has from its allocator.
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        let info = api.get(|info, error| unsafe { (api.kiln_runtime_memory_info)(raw, info, error) })?;
        Ok(MemoryInfo { used: info.used, peak: info.peak, limit: info.limit })
    }

    /// What an address in the device's memory is.
    pub fn device_kind(&self) -> Result<DeviceKind> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        let info = api.get(|info, error| unsafe { (api.kiln_runtime_device_info)(raw, info, error) })?;
        Ok(match info.r#type {
            sys::KILN_DEVICE_CPU => DeviceKind::Cpu,
            sys::KILN_DEVICE_CUDA => DeviceKind::Cuda(info.index),
            _ => DeviceKind::Other,
        })
    }

    /// Copies a tensor into new memory on the host or the device.
    pub fn copy(&self, source: TensorView, to: Memory) -> Result<Tensor> {
        let copy = self.copy_raw(source, Tensor::request(to))?;
        // SAFETY: the copy filled the request.
        Ok(unsafe { Tensor::adopt(&copy, self) })
    }

    /// Copies a tensor into your memory.
    pub fn copy_into(&self, source: TensorView, destination: &mut TensorMut) -> Result<()> {
        destination.accept(&self.copy_raw(source, *destination.0.raw_for(self)?)?)
    }

    fn copy_raw(&self, source: TensorView, mut destination: sys::kiln_tensor) -> Result<sys::kiln_tensor> {
        let &Handle { api, raw, .. } = self.handle();
        let source = source.raw_for(self)?;
        // SAFETY: both are borrowed memory of the host or of this runtime, and kiln checks their sizes.
        api.check(|error| unsafe { (api.kiln_copy)(raw, source, &mut destination, error) })?;
        Ok(destination)
    }

    /// Describes the disk cache.
    pub fn cache_info(&self) -> Result<CacheInfo> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live, and so are the strings that it gives.
        unsafe {
            let info = api.get(|info, error| (api.kiln_runtime_cache_info)(raw, info, error))?;
            let directory = CStr::from_ptr(info.directory).to_bytes();
            Ok(CacheInfo {
                directory: (!directory.is_empty()).then(|| Path::new(OsStr::from_bytes(directory)).into()),
                entries: info.entries as u64,
                bytes: info.bytes as u64,
                capacity: info.capacity as u64,
                problem: Some(from_c(info.problem.as_ptr())).filter(|problem| !problem.is_empty()),
            })
        }
    }

    /// Removes the disk cache's own files and no others.
    pub fn clear_cache(&self) -> Result<()> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: the handle is live.
        api.check(|error| unsafe { (api.kiln_runtime_clear_cache)(raw, error) })
    }
}

impl PartialEq for Runtime {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Runtime {}

impl fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Runtime").field(self.handle()).finish()
    }
}
