use std::ffi::CStr;
use std::ops;

use crate::op::ids;
use crate::sys::kiln_term;
use crate::{DType, Op};

/// A tensor or a scalar expression of one [`Op`].
///
/// Scalars have Rust's operators, with kiln's meanings: `/` rounds an index down and other integers toward zero, and
/// `%` is what [`floor_div`](Self::floor_div) leaves.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Term<'op> {
    pub(crate) op: &'op Op,
    pub(crate) id: kiln_term,
}

/// A term, or a number that takes the dtype of the term beside it.
pub trait Operand<'op> {
    /// Makes it a term of this op.
    fn into_term(self, op: &'op Op) -> Term<'op>;
}

impl<'op> Operand<'op> for Term<'op> {
    fn into_term(self, _: &'op Op) -> Term<'op> {
        self
    }
}

impl<'op> Operand<'op> for i64 {
    fn into_term(self, op: &'op Op) -> Term<'op> {
        op.integer(self)
    }
}

impl<'op> Operand<'op> for f64 {
    fn into_term(self, op: &'op Op) -> Term<'op> {
        op.real(self)
    }
}

macro_rules! unary {
    ($($function:ident)*) => {$(
        #[doc = concat!("The scalar function `", stringify!($function), "`.")]
        pub fn $function(self) -> Self {
            self.op.apply(stringify!($function), &[self])
        }
    )*};
}

macro_rules! binary {
    ($($function:ident)*) => {$(
        #[doc = concat!("The scalar function `", stringify!($function), "`.")]
        pub fn $function(self, other: impl Operand<'op>) -> Self {
            self.op.apply(stringify!($function), &[self, other.into_term(self.op)])
        }
    )*};
}

macro_rules! reductions {
    ($($method:ident => $name:literal),*) => {$(
        /// Reduces the scalar over these axes, to a scalar that may stand wherever another can.
        pub fn $method(self, axes: &[Term]) -> Self {
            self.reduce($name, axes)
        }
    )*};
}

impl<'op> Term<'op> {
    /// A tensor's size, as an index. A negative axis counts from the end.
    pub fn size(self, axis: i32) -> Self {
        // SAFETY: the op is live, and kiln checks the rest.
        self.op.term(|api, op, made, error| unsafe { (api.kiln_op_size)(op, self.id, axis, made, error) })
    }

    /// A tensor's element. An index out of range fails the run.
    pub fn at(self, indices: &[Term]) -> Self {
        let indices = ids(indices);
        // SAFETY: the list outlives the call.
        self.op.term(|api, op, made, error| unsafe {
            (api.kiln_op_element)(op, self.id, indices.as_ptr(), indices.len(), made, error)
        })
    }

    /// The scalar as another dtype.
    pub fn cast(self, dtype: DType) -> Self {
        // SAFETY: the op is live, and kiln checks the rest.
        self.op.term(|api, op, made, error| unsafe { (api.kiln_op_cast)(op, dtype.0, self.id, made, error) })
    }

    /// One of two scalars, as this bool says.
    pub fn select(self, if_true: impl Operand<'op>, if_false: impl Operand<'op>) -> Self {
        self.op.apply("select", &[self, if_true.into_term(self.op), if_false.into_term(self.op)])
    }

    unary!(abs sqrt floor round exp log tanh erf sin cos);
    binary!(floor_div min max pow lt le eq);
    reductions!(sum_over => c"sum", product_over => c"product", min_over => c"min", max_over => c"max");

    fn reduce(self, reduction: &CStr, axes: &[Term]) -> Self {
        let axes = ids(axes);
        // SAFETY: the name and the list outlive the call.
        self.op.term(|api, op, made, error| unsafe {
            (api.kiln_op_reduce)(op, reduction.as_ptr(), axes.as_ptr(), axes.len(), self.id, made, error)
        })
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $function:literal) => {
        impl<'op, Right: Operand<'op>> ops::$trait<Right> for Term<'op> {
            type Output = Self;
            fn $method(self, right: Right) -> Self {
                self.op.apply($function, &[self, right.into_term(self.op)])
            }
        }
        operator!($trait, $method, $function, i64);
        operator!($trait, $method, $function, f64);
    };
    ($trait:ident, $method:ident, $function:literal, $number:ty) => {
        impl<'op> ops::$trait<Term<'op>> for $number {
            type Output = Term<'op>;
            fn $method(self, right: Term<'op>) -> Term<'op> {
                right.op.apply($function, &[self.into_term(right.op), right])
            }
        }
    };
}

operator!(Add, add, "add");
operator!(Sub, sub, "sub");
operator!(Mul, mul, "mul");
operator!(Div, div, "div");
operator!(Rem, rem, "mod");
operator!(BitAnd, bitand, "and");
operator!(BitOr, bitor, "or");
operator!(BitXor, bitxor, "xor");
operator!(Shl, shl, "shl");
operator!(Shr, shr, "shr");

impl ops::Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.op.apply("neg", &[self])
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.op.apply("not", &[self])
    }
}
