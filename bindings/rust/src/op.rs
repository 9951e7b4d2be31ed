use std::cell::OnceCell;

use crate::handle::Handle;
use crate::library::api;
use crate::sys::{Api, ErrorSlot, kiln_op, kiln_status, kiln_term};
use crate::text::to_c;
use crate::{DType, Error, Operand, Result, Runtime, Term};

/// A custom operator: tensor expressions, which kiln compiles as it does its own ops.
///
/// So that expressions read as mathematics, making a [`Term`] returns no `Result`. The op keeps its first failure,
/// which [`output`](Self::output), [`require`](Self::require) and [`Runtime::register`] return.
///
/// ```
/// use kiln::{DType, Op, Runtime};
///
/// let op = Op::new()?;
/// let x = op.input(DType::FLOAT32, 2);
/// let (row, column) = (op.axis(x.size(0)), op.axis(x.size(1)));
/// let element = x.at(&[row, column]);
/// op.output(op.tensor(&[row], (element * element).sum_over(&[column]).sqrt()))?;
///
/// Runtime::new()?.register("com.example.RowNorm", &op)?;
/// # Ok::<(), kiln::Error>(())
/// ```
#[derive(Debug)]
pub struct Op {
    handle: Handle<kiln_op>,
    failure: OnceCell<Error>,
}

// SAFETY: kiln.h asks only that one thread use an op at a time.
unsafe impl Send for Op {}

impl Op {
    /// An op with no inputs or outputs yet.
    pub fn new() -> Result<Self> {
        let api = api()?;
        // SAFETY: the function has no preconditions.
        let handle =
            unsafe { Handle::create(api, api.kiln_op_release, |made, error| (api.kiln_op_create)(made, error)) }?;
        Ok(Self { handle, failure: OnceCell::new() })
    }

    /// The tensor that is a node's next input.
    pub fn input(&self, dtype: DType, rank: u8) -> Term<'_> {
        // SAFETY: the op is live, and kiln checks the numbers.
        self.term(|api, op, made, error| unsafe { (api.kiln_op_add_input)(op, dtype.0, rank.into(), made, error) })
    }

    /// Makes the tensor a node's next output.
    pub fn output(&self, tensor: Term) -> Result<()> {
        let Handle { api, raw, .. } = *self.intact()?;
        // SAFETY: the op is live, and kiln checks the term.
        api.check(|error| unsafe { (api.kiln_op_add_output)(raw, tensor.id, error) })
    }

    /// A condition on sizes and attributes. A run that does not meet it fails with this message.
    pub fn require(&self, condition: Term, message: &str) -> Result<()> {
        let Handle { api, raw, .. } = *self.intact()?;
        let message = to_c(message)?;
        // SAFETY: the message outlives the call.
        api.check(|error| unsafe { (api.kiln_op_require)(raw, condition.id, message.as_ptr(), error) })
    }

    /// A number, which takes the dtype of the operand beside it. Alone, it is an index.
    pub fn integer(&self, value: i64) -> Term<'_> {
        // SAFETY: the op is live.
        self.term(|api, op, made, error| unsafe { (api.kiln_op_integer)(op, value, made, error) })
    }

    /// A number, which takes the dtype of the operand beside it. Alone, it is a float32.
    pub fn real(&self, value: f64) -> Term<'_> {
        // SAFETY: the op is live.
        self.term(|api, op, made, error| unsafe { (api.kiln_op_real)(op, &value, made, error) })
    }

    /// An attribute that a node must have: an int as [`DType::INDEX`], or a float as [`DType::FLOAT32`].
    pub fn attribute(&self, name: &str, dtype: DType) -> Term<'_> {
        self.attribute_or(name, dtype, Term { op: self, id: 0 })
    }

    /// An attribute that is this number where a node lacks it.
    pub fn attribute_or<'a>(&'a self, name: &str, dtype: DType, fallback: impl Operand<'a>) -> Term<'a> {
        let fallback = fallback.into_term(self).id;
        let name = self.or_note(to_c(name));
        // SAFETY: the name outlives the call.
        self.term(|api, op, made, error| unsafe {
            (api.kiln_op_attribute)(op, name.as_ptr(), dtype.0, fallback, made, error)
        })
    }

    /// An index that runs from 0 up to the extent, for a tensor or a reduction to range over.
    pub fn axis<'a>(&'a self, extent: impl Operand<'a>) -> Term<'a> {
        let extent = extent.into_term(self).id;
        // SAFETY: the op is live, and kiln checks the term.
        self.term(|api, op, made, error| unsafe { (api.kiln_op_axis)(op, extent, made, error) })
    }

    /// The tensor that is `body` at each point of these axes, whose extents are its shape.
    pub fn tensor<'a>(&'a self, axes: &[Term], body: impl Operand<'a>) -> Term<'a> {
        let (axes, body) = (ids(axes), body.into_term(self).id);
        // SAFETY: the list outlives the call.
        self.term(|api, op, made, error| unsafe {
            (api.kiln_op_tensor)(op, axes.as_ptr(), axes.len(), body, made, error)
        })
    }

    /// A scalar function by its name in kiln.h. The operators and methods of [`Term`] come to this.
    pub fn apply(&self, function: &str, operands: &[Term]) -> Term<'_> {
        let (function, operands) = (self.or_note(to_c(function)), ids(operands));
        // SAFETY: the name and the list outlive the call.
        self.term(|api, op, made, error| unsafe {
            (api.kiln_op_apply)(op, function.as_ptr(), operands.as_ptr(), operands.len(), made, error)
        })
    }

    pub(crate) fn term(
        &self,
        make: impl FnOnce(&Api, *mut kiln_op, *mut kiln_term, ErrorSlot) -> kiln_status,
    ) -> Term<'_> {
        let Handle { api, raw, .. } = self.handle;
        Term { op: self, id: self.or_note(api.get(|made, error| make(api, raw, made, error))) }
    }

    fn or_note<T: Default>(&self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.failure.get_or_init(|| error);
            T::default()
        })
    }

    fn intact(&self) -> Result<&Handle<kiln_op>> {
        self.failure.get().map_or(Ok(&self.handle), |failure| Err(failure.clone()))
    }
}

pub(crate) fn ids(terms: &[Term]) -> Vec<kiln_term> {
    terms.iter().map(|term| term.id).collect()
}

impl Runtime {
    /// Lets the runtime's new models use the op as it is now. For a file's op of domain `com.example` and type `Blur`,
    /// the name is `"com.example.Blur"`.
    pub fn register(&self, name: &str, op: &Op) -> Result<()> {
        let &Handle { api, raw, .. } = self.handle();
        let (name, op) = (to_c(name)?, op.intact()?.raw);
        // SAFETY: both handles are live, and the name outlives the call.
        api.check(|error| unsafe { (api.kiln_runtime_register_op)(raw, name.as_ptr(), op, error) })
    }
}
