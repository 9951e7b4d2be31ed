//! Tensors that borrow their memory.

use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::sys::{self, kiln_tensor};
use crate::{DType, Element, Error, Result, Runtime};

/// Where a tensor's data lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum Memory {
    /// The process's own memory.
    #[default]
    Host = sys::KILN_MEMORY_HOST,
    /// That of a runtime's device.
    Device = sys::KILN_MEMORY_DEVICE,
}

/// A dense row-major tensor that kiln reads in place. It cannot outlive its memory:
///
/// ```compile_fail,E0505
/// let pixels = vec![0.0f32; 4];
/// let view = kiln::TensorView::new(&pixels, &[2, 2]).unwrap();
/// drop(pixels);
/// view.shape();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TensorView<'a> {
    pub(crate) raw: kiln_tensor,
    /// The runtime whose device holds the data. To any other, the address would be a wild pointer.
    pub(crate) device: Option<&'a Runtime>,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared borrow of plain bytes.
unsafe impl Send for TensorView<'_> {}
// SAFETY: as above.
unsafe impl Sync for TensorView<'_> {}

impl<'a> TensorView<'a> {
    /// Borrows a slice that has exactly the elements of this shape.
    #[inline]
    pub fn new<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<Self> {
        let count = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size));
        if count != elements.len() {
            let given = elements.len();
            return Err(Error::invalid(format!("the shape {shape:?} has {count} elements, but the slice has {given}")));
        }
        Self::from_bytes(T::DTYPE, bytemuck::cast_slice(elements), shape)
    }

    /// Borrows bytes of any dtype. The call that takes the view checks their number and alignment.
    #[inline]
    pub fn from_bytes(dtype: DType, bytes: &'a [u8], shape: &[usize]) -> Result<Self> {
        let mut view = Self::placeholder(dtype, shape)?;
        view.raw.data = bytes.as_ptr().cast_mut().cast();
        view.raw.size = bytes.len();
        Ok(view)
    }

    /// A dtype and a shape without data, for [`Model::prepare`](crate::Model::prepare) and its kin.
    #[inline]
    pub fn placeholder(dtype: DType, shape: &[usize]) -> Result<Self> {
        let mut raw = kiln_tensor { dtype: dtype.0, rank: checked_rank(shape.len())?, ..Default::default() };
        for (to, &size) in raw.shape.iter_mut().zip(shape) {
            *to = size as i64;
        }
        Ok(Self { raw, device: None, memory: PhantomData })
    }

    /// Borrows device memory that something else allocated, such as a `CUdeviceptr`.
    ///
    /// # Safety
    /// `size` bytes at `address` must be valid on the runtime's device, and not written, for `'a`.
    pub unsafe fn from_device(
        runtime: &'a Runtime,
        address: *const c_void,
        size: usize,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Self> {
        let raw = Self::placeholder(dtype, shape)?.raw;
        let raw = kiln_tensor { data: address.cast_mut(), size, memory: sys::KILN_MEMORY_DEVICE, ..raw };
        Ok(Self { raw, device: Some(runtime), memory: PhantomData })
    }

    /// # Safety
    /// The memory must be valid for `'a`, on that device or else on the host.
    #[inline]
    pub(crate) unsafe fn from_raw(raw: kiln_tensor, device: Option<&'a Runtime>) -> Self {
        Self { raw, device, memory: PhantomData }
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        DType(self.raw.dtype)
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        shape_of(&self.raw)
    }

    /// The C struct, for a call on this runtime.
    #[inline]
    pub(crate) fn raw_for(&self, runtime: &Runtime) -> Result<&kiln_tensor> {
        match self.device {
            Some(device) if device != runtime => Err(Error::invalid("a tensor lies on the device of another runtime")),
            _ => Ok(&self.raw),
        }
    }
}

/// Memory that kiln writes a result into. It needs room for the result, and learns the shape from it.
///
/// It cannot be an input at the same time:
///
/// ```compile_fail,E0502
/// # fn run(context: &mut kiln::Context) -> kiln::Result<()> {
/// let mut x = [0.0f32; 4];
/// context.run_into(&[kiln::TensorView::new(&x, &[4])?], &mut [kiln::TensorMut::new(&mut x)])
/// # }
/// ```
#[derive(Debug)]
pub struct TensorMut<'a>(pub(crate) TensorView<'a>);

impl<'a> TensorMut<'a> {
    /// Borrows a slice. A failed run may leave any bits there, so bools go through [`from_bytes`](Self::from_bytes).
    #[inline]
    pub fn new<T: Element + Pod>(elements: &'a mut [T]) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::cast_slice_mut(elements))
    }

    /// Borrows bytes for a result of any dtype.
    #[inline]
    pub fn from_bytes(dtype: DType, bytes: &'a mut [u8]) -> Self {
        let (data, size) = (bytes.as_mut_ptr().cast(), bytes.len());
        let raw = kiln_tensor { data, size, dtype: dtype.0, rank: 1, ..Default::default() };
        Self(TensorView { raw, device: None, memory: PhantomData })
    }

    /// Borrows device memory that something else allocated, such as a `CUdeviceptr`.
    ///
    /// # Safety
    /// `size` bytes at `address`, which is not null, must be valid on the runtime's device and otherwise unused for
    /// `'a`.
    pub unsafe fn from_device(runtime: &'a Runtime, address: *mut c_void, size: usize, dtype: DType) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { TensorView::from_device(runtime, address, size, dtype, &[0]) }.map(Self)
    }

    /// The shape of the latest result.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The latest result, as the input of another call.
    #[inline]
    pub fn view(&self) -> TensorView<'_> {
        self.0
    }

    /// Takes the shape of what kiln wrote. The ABI takes only a size, so the dtype can be checked no sooner.
    #[inline]
    pub(crate) fn accept(&mut self, written: &kiln_tensor) -> Result<()> {
        let (found, wanted) = (DType(written.dtype), self.0.dtype());
        if found != wanted {
            return Err(Error::invalid(format!("a result is {found}, but the memory given for it holds {wanted}")));
        }
        self.0.raw.rank = written.rank;
        self.0.raw.shape = written.shape;
        Ok(())
    }
}

#[inline]
pub(crate) fn shape_of(tensor: &kiln_tensor) -> &[usize] {
    bytemuck::cast_slice(&tensor.shape[..tensor.rank as usize])
}

#[inline]
pub(crate) fn checked_rank(rank: usize) -> Result<i32> {
    match i32::try_from(rank) {
        Ok(rank) if rank <= sys::KILN_MAX_RANK => Ok(rank),
        _ => Err(Error::invalid(format!("a shape has {rank} axes, and the most is {}", sys::KILN_MAX_RANK))),
    }
}
