use std::ffi::{CString, c_char, c_void};

use crate::handle::Handle;
use crate::library::api;
use crate::sys::{self, kiln_graph};
use crate::text::to_c;
use crate::value_info::c_size;
use crate::view::checked_rank;
use crate::{DType, Dim, Model, Result, Runtime, TensorView};

/// A tensor of one [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(sys::kiln_value);

impl Value {
    /// Stands for an optional input that is left out.
    pub const ABSENT: Self = Self(0);
}

/// The value of a node's attribute, by ONNX's attribute types.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Attribute<'a> {
    Float(f32),
    Int(i64),
    String(&'a str),
    Tensor(TensorView<'a>),
    Floats(&'a [f32]),
    Ints(&'a [i64]),
    Strings(&'a [&'a str]),
}

/// Owns the C strings of one call.
#[derive(Default)]
struct Strings {
    texts: Vec<CString>,
    lists: Vec<Vec<*const c_char>>,
}

impl Strings {
    fn keep(&mut self, text: &str) -> Result<*const c_char> {
        self.texts.push(to_c(text)?);
        Ok(self.texts[self.texts.len() - 1].as_ptr())
    }

    fn keep_all(&mut self, texts: &[&str]) -> Result<*const *const c_char> {
        let list: Vec<_> = texts.iter().map(|text| self.keep(text)).collect::<Result<_>>()?;
        let first = list.as_ptr();
        self.lists.push(list);
        Ok(first)
    }
}

impl Attribute<'_> {
    /// The result points into `self` and `strings`.
    fn as_raw(&self, name: &str, strings: &mut Strings) -> Result<sys::kiln_attribute> {
        let (r#type, data, count): (_, *const c_void, _) = match self {
            Self::Float(number) => (sys::KILN_ATTRIBUTE_FLOAT, (&raw const *number).cast(), 1),
            Self::Int(number) => (sys::KILN_ATTRIBUTE_INT, (&raw const *number).cast(), 1),
            Self::String(text) => (sys::KILN_ATTRIBUTE_STRING, strings.keep(text)?.cast(), 1),
            Self::Tensor(view) => (sys::KILN_ATTRIBUTE_TENSOR, (&raw const view.raw).cast(), 1),
            Self::Floats(numbers) => (sys::KILN_ATTRIBUTE_FLOATS, numbers.as_ptr().cast(), numbers.len()),
            Self::Ints(numbers) => (sys::KILN_ATTRIBUTE_INTS, numbers.as_ptr().cast(), numbers.len()),
            Self::Strings(texts) => (sys::KILN_ATTRIBUTE_STRINGS, strings.keep_all(texts)?.cast(), texts.len()),
        };
        Ok(sys::kiln_attribute { name: strings.keep(name)?, data, count, r#type, ..Default::default() })
    }
}

/// A model made by calls.
///
/// ```
/// use kiln::{Attribute, DType, Graph, Runtime, TensorView};
///
/// let mut graph = Graph::new()?;
/// let x = graph.input("x", DType::FLOAT32, &["rows".into(), 2.into()])?;
/// let [y] = graph.node("Softmax", &[x], &[("axis", Attribute::Int(1))])?;
/// graph.output("y", y)?;
///
/// let model = Runtime::new()?.build(&graph)?;
/// let outputs = model.context()?.run(&[TensorView::new(&[3.0f32, 3.0], &[1, 2])?])?;
/// assert_eq!(outputs[0].as_slice::<f32>()?, [0.5, 0.5]);
/// # Ok::<(), kiln::Error>(())
/// ```
#[derive(Debug)]
pub struct Graph(Handle<kiln_graph>);

// SAFETY: kiln.h asks only that one thread use a graph at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// An empty graph of the newest ONNX opset that kiln knows.
    pub fn new() -> Result<Self> {
        Self::with_opset(0)
    }

    /// An empty graph whose ops have their meanings of this opset.
    pub fn with_opset(opset: i32) -> Result<Self> {
        let api = api()?;
        // SAFETY: the function takes any number.
        unsafe {
            Handle::create(api, api.kiln_graph_release, |made, error| (api.kiln_graph_create)(opset, made, error))
        }
        .map(Self)
    }

    /// Adds the model's next input. From the first run on, one plan serves a [`Dim::Named`] at all sizes from 2 up.
    pub fn input(&mut self, name: &str, dtype: DType, shape: &[Dim]) -> Result<Value> {
        self.add_input(name, dtype, checked_rank(shape.len())?, shape)
    }

    /// Adds an input that may have any rank.
    pub fn unranked_input(&mut self, name: &str, dtype: DType) -> Result<Value> {
        self.add_input(name, dtype, -1, &[])
    }

    fn add_input(&mut self, name: &str, dtype: DType, rank: i32, shape: &[Dim]) -> Result<Value> {
        let Handle { api, raw, .. } = self.0;
        let mut strings = Strings::default();
        let mut info = sys::kiln_value_info { name: strings.keep(name)?, dtype: dtype.0, rank, ..Default::default() };
        for (axis, dim) in shape.iter().enumerate() {
            (info.shape[axis], info.dim_names[axis]) = match dim {
                Dim::Fixed(size) => (c_size(*size), std::ptr::null()),
                Dim::Named(name) => (-1, strings.keep(name)?),
                Dim::Free => (-1, std::ptr::null()),
            };
        }
        // SAFETY: the strings outlive the call.
        api.get(|value, error| unsafe { (api.kiln_graph_add_input)(raw, &info, value, error) }).map(Value)
    }

    /// Gives the sizes of this name a range, outside which a run is refused, and a value to tune the plan to. Without
    /// one, that is the size in the first run.
    pub fn declare_dimension(
        &mut self,
        name: &str,
        least: usize,
        most: Option<usize>,
        typical: Option<usize>,
    ) -> Result<()> {
        let Handle { api, raw, .. } = self.0;
        let name = to_c(name)?;
        let (least, most, typical) = (c_size(least), most.map_or(0, c_size), typical.map_or(0, c_size));
        // SAFETY: the name outlives the call.
        api.check(|error| unsafe {
            (api.kiln_graph_declare_dimension)(raw, name.as_ptr(), least, most, typical, error)
        })
    }

    /// Adds a copy of a tensor on the host.
    pub fn constant(&mut self, tensor: TensorView) -> Result<Value> {
        let Handle { api, raw, .. } = self.0;
        // SAFETY: the memory is borrowed, and kiln refuses that of a device.
        api.get(|value, error| unsafe { (api.kiln_graph_add_constant)(raw, &tensor.raw, value, error) }).map(Value)
    }

    /// Adds an op of ONNX's, of kiln's or of your own, and gives its first `N` results.
    pub fn node<const N: usize>(
        &mut self,
        op: &str,
        inputs: &[Value],
        attributes: &[(&str, Attribute)],
    ) -> Result<[Value; N]> {
        let mut outputs = [Value::ABSENT; N];
        self.node_into(op, inputs, attributes, &mut outputs)?;
        Ok(outputs)
    }

    /// The same for a number of results that is known only at run time.
    pub fn node_into(
        &mut self,
        op: &str,
        inputs: &[Value],
        attributes: &[(&str, Attribute)],
        outputs: &mut [Value],
    ) -> Result<()> {
        let Handle { api, raw, .. } = self.0;
        let mut strings = Strings::default();
        let op = strings.keep(op)?;
        let attributes: Vec<_> =
            attributes.iter().map(|(name, value)| value.as_raw(name, &mut strings)).collect::<Result<_>>()?;
        // SAFETY: all that the arguments point to outlives the call, and a Value is a kiln_value.
        api.check(|error| unsafe {
            (api.kiln_graph_add_node)(
                raw,
                op,
                inputs.as_ptr().cast(),
                inputs.len(),
                attributes.as_ptr(),
                attributes.len(),
                outputs.as_mut_ptr().cast(),
                outputs.len(),
                error,
            )
        })
    }

    /// Makes the value the model's next output.
    pub fn output(&mut self, name: &str, value: Value) -> Result<()> {
        let Handle { api, raw, .. } = self.0;
        let name = to_c(name)?;
        // SAFETY: the name outlives the call, and kiln checks the value.
        api.check(|error| unsafe { (api.kiln_graph_add_output)(raw, name.as_ptr(), value.0, error) })
    }
}

impl Runtime {
    /// Makes a model of the graph as it is now: checks the ops, and compiles nothing.
    pub fn build(&self, graph: &Graph) -> Result<Model> {
        let &Handle { api, raw, .. } = self.handle();
        // SAFETY: both handles are live.
        unsafe { Model::create(self, |made, error| (api.kiln_model_build)(raw, graph.0.raw, made, error)) }
    }
}
