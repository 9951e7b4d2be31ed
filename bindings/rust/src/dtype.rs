use std::fmt;

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::library::api;
use crate::sys;
use crate::text::from_c;

/// The type of a tensor's elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DType(pub(crate) sys::kiln_dtype);

#[allow(missing_docs)]
impl DType {
    pub const BOOL: Self = Self(sys::KILN_BOOL);
    pub const INT8: Self = Self(sys::KILN_INT8);
    pub const INT16: Self = Self(sys::KILN_INT16);
    pub const INT32: Self = Self(sys::KILN_INT32);
    pub const INT64: Self = Self(sys::KILN_INT64);
    pub const UINT8: Self = Self(sys::KILN_UINT8);
    pub const UINT16: Self = Self(sys::KILN_UINT16);
    pub const UINT32: Self = Self(sys::KILN_UINT32);
    pub const UINT64: Self = Self(sys::KILN_UINT64);
    pub const FLOAT16: Self = Self(sys::KILN_FLOAT16);
    pub const BFLOAT16: Self = Self(sys::KILN_BFLOAT16);
    pub const FLOAT32: Self = Self(sys::KILN_FLOAT32);
    pub const FLOAT64: Self = Self(sys::KILN_FLOAT64);
    /// Sizes and positions in an [`Op`](crate::Op). No tensor has it.
    pub const INDEX: Self = Self(sys::KILN_INDEX);
}

impl DType {
    /// Bytes per element, or 0 for [`INDEX`](Self::INDEX).
    pub fn size(self) -> crate::Result<usize> {
        // SAFETY: the function takes any number.
        Ok(unsafe { (api()?.kiln_dtype_size)(self.0) })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the function takes any number, and gives a static string or null.
        unsafe {
            match api().map(|api| (api.kiln_dtype_name)(self.0)) {
                Ok(name) if !name.is_null() => formatter.write_str(&from_c(name)),
                _ => write!(formatter, "dtype {}", self.0),
            }
        }
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A Rust type that is one element of a tensor. Implement it for your own 16-bit floats.
pub trait Element: NoUninit + CheckedBitPattern {
    /// What kiln calls the type.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {
        $(impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        })*
    };
}

elements!(bool => BOOL, f32 => FLOAT32, f64 => FLOAT64);
elements!(i8 => INT8, i16 => INT16, i32 => INT32, i64 => INT64);
elements!(u8 => UINT8, u16 => UINT16, u32 => UINT32, u64 => UINT64);
