//! The crate as its users see it.

#[cfg(feature = "ndarray")]
mod arrays;
mod building;
mod frames;
mod models;
mod runs;
mod runtimes;
mod threads;
mod vulkan;

use std::fmt::Debug;

use kiln::{DType, Dim, Graph, Model, Result, Runtime, Status, TensorView};

const DIGITS: &str = "../../examples/digits/digits.onnx";

/// One op of one float32 input of any rank.
fn unary(runtime: &Runtime, op: &str) -> Result<Model> {
    let mut graph = Graph::new()?;
    let x = graph.unranked_input("x", DType::FLOAT32)?;
    let [y] = graph.node(op, &[x], &[])?;
    graph.output("y", y)?;
    runtime.build(&graph)
}

/// The negative of a float32 vector of any length.
fn negate(runtime: &Runtime) -> Result<Model> {
    let mut graph = Graph::new()?;
    let x = graph.input("x", DType::FLOAT32, &[Dim::Free])?;
    let [y] = graph.node("Neg", &[x], &[])?;
    graph.output("y", y)?;
    runtime.build(&graph)
}

fn vector(elements: &[f32]) -> TensorView<'_> {
    TensorView::new(elements, &[elements.len()]).unwrap()
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, status: Status, words: &str) {
    let error = result.unwrap_err();
    assert!(error.status() == status && error.to_string().contains(words), "{error:?}");
}
