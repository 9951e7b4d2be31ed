//! Conversions from and to `ndarray`, none of which copies.

use bytemuck::Pod;
use ndarray::{ArrayRef, ArrayViewD, Dimension};

use crate::{Element, Error, Result, Tensor, TensorMut, TensorView};

fn not_row_major() -> Error {
    Error::invalid("the array is not dense and row-major: as_standard_layout makes one that is")
}

impl<'a> TensorView<'a> {
    /// Borrows an array that is in standard layout.
    pub fn from_array<T: Element, D: Dimension>(array: &'a ArrayRef<T, D>) -> Result<Self> {
        Self::new(array.as_slice().ok_or_else(not_row_major)?, array.shape())
    }
}

impl<'a> TensorMut<'a> {
    /// Borrows the memory of an array that is in standard layout. The array keeps its own shape.
    pub fn from_array<T: Element + Pod, D: Dimension>(array: &'a mut ArrayRef<T, D>) -> Result<Self> {
        array.as_slice_mut().map(Self::new).ok_or_else(not_row_major)
    }
}

impl Tensor {
    /// The tensor as an array, if it is on the host and of this type.
    pub fn as_array<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        ArrayViewD::from_shape(self.shape(), self.as_slice()?).map_err(|cause| Error::invalid(cause.to_string()))
    }
}
