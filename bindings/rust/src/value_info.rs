use crate::DType;
use crate::sys::kiln_value_info;
use crate::text::from_c;

/// A declared size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dim {
    /// Always this size.
    Fixed(usize),
    /// Any size, the same wherever the name stands.
    Named(String),
    /// Any size.
    Free,
}

impl From<usize> for Dim {
    fn from(size: usize) -> Self {
        Self::Fixed(size)
    }
}

impl From<&str> for Dim {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

/// What a model declares about an input or output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    /// Its name in the graph.
    pub name: String,
    /// `None` if an output declares none.
    pub dtype: Option<DType>,
    /// `None` if even the rank is not declared.
    pub shape: Option<Vec<Dim>>,
}

impl ValueInfo {
    /// # Safety
    /// A model that still lives must have filled `info`.
    pub(crate) unsafe fn from_raw(info: &kiln_value_info) -> Self {
        // SAFETY: the strings live as long as the model.
        let text = |text| unsafe { from_c(text) };
        let dim = |axis: usize| match (usize::try_from(info.shape[axis]), text(info.dim_names[axis])) {
            (Ok(size), _) => Dim::Fixed(size),
            (_, name) if name.is_empty() => Dim::Free,
            (_, name) => Dim::Named(name),
        };
        Self {
            name: text(info.name),
            dtype: (info.dtype != 0).then_some(DType(info.dtype)),
            shape: usize::try_from(info.rank).ok().map(|rank| (0..rank).map(dim).collect()),
        }
    }
}

/// A size as the ABI takes it. One beyond its range stays too large, and does not wrap to a -1 that has a meaning.
pub(crate) fn c_size(size: usize) -> i64 {
    size.try_into().unwrap_or(i64::MAX)
}
