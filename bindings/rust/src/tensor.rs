use std::ffi::c_void;

use crate::handle::Handle;
use crate::sys::{self, kiln_buffer, kiln_tensor};
use crate::view::shape_of;
use crate::{DType, Element, Error, Memory, Result, Runtime, TensorMut, TensorView};

/// A result in memory that kiln allocated. It may outlive its context, model and runtime, but its elements cannot
/// outlive it:
///
/// ```compile_fail,E0515
/// fn elements(tensor: kiln::Tensor) -> &'static [f32] {
///     tensor.as_slice().unwrap()
/// }
/// ```
#[derive(Debug)]
pub struct Tensor {
    raw: kiln_tensor,
    _buffer: Handle<kiln_buffer>,
    device: Option<Runtime>,
}

// SAFETY: the tensor is the only user of its buffer, which any thread may release.
unsafe impl Send for Tensor {}
// SAFETY: writing takes `&mut self`.
unsafe impl Sync for Tensor {}

impl Tensor {
    /// What to pass for a result that kiln is to allocate.
    #[inline]
    pub(crate) fn request(memory: Memory) -> kiln_tensor {
        kiln_tensor { memory: memory as i32, ..Default::default() }
    }

    /// # Safety
    /// `raw` must be a request that a call on this runtime has filled, and be adopted only once.
    #[inline]
    pub(crate) unsafe fn adopt(raw: &kiln_tensor, runtime: &Runtime) -> Self {
        let api = runtime.handle().api;
        // SAFETY: the call gave the buffer to the caller.
        let buffer = unsafe { Handle::adopt(api, raw.buffer, api.kiln_buffer_release) };
        Self { raw: *raw, _buffer: buffer, device: (raw.memory == sys::KILN_MEMORY_DEVICE).then(|| runtime.clone()) }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        DType(self.raw.dtype)
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        shape_of(&self.raw)
    }

    /// Where the data lies.
    pub fn memory(&self) -> Memory {
        if self.device.is_some() { Memory::Device } else { Memory::Host }
    }

    /// The data's address. On a device, [`Runtime::device_kind`] says what it means.
    pub fn as_ptr(&self) -> *const c_void {
        self.raw.data
    }

    /// The data, if it is on the host.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        if self.device.is_some() {
            return Err(Error::invalid("the tensor is on a device: Runtime::copy brings it to the host"));
        }
        if self.raw.size == 0 {
            return Ok(&[]);
        }
        // SAFETY: the buffer holds `size` bytes of host memory, which kiln has written.
        Ok(unsafe { std::slice::from_raw_parts(self.raw.data.cast(), self.raw.size) })
    }

    /// The elements in row-major order, if they are on the host and of this type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if self.dtype() != T::DTYPE {
            return Err(Error::invalid(format!("the tensor is {}, not {}", self.dtype(), T::DTYPE)));
        }
        match self.as_bytes()? {
            [] => Ok(&[]),
            bytes => bytemuck::checked::try_cast_slice(bytes)
                .map_err(|cause| Error::invalid(format!("the tensor's bytes are not valid {}: {cause}", T::DTYPE))),
        }
    }

    /// Lends the tensor as an input.
    #[inline]
    pub fn view(&self) -> TensorView<'_> {
        // SAFETY: the view borrows the buffer's owner.
        unsafe { TensorView::from_raw(self.raw, self.device.as_ref()) }
    }

    /// Lends the memory for another result. The tensor keeps its own shape, whatever that result's is.
    pub fn view_mut(&mut self) -> TensorMut<'_> {
        let mut view = self.view();
        // Null data would ask kiln to allocate.
        if view.raw.data.is_null() {
            view.raw.data = std::ptr::dangling_mut::<u64>().cast();
        }
        TensorMut(view)
    }
}
