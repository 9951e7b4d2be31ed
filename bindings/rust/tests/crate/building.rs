use kiln::{Attribute, DType, Graph, Op, Result, Runtime, Status, TensorView, Value};

use crate::{assert_fails, unary, vector};

#[test]
fn attributes_constants_and_absent_inputs_reach_their_ops() -> Result<()> {
    let mut graph = Graph::new()?;
    let x = graph.input("x", DType::FLOAT32, &[2.into(), 2.into()])?;
    let most = graph.constant(TensorView::new(&[3.0f32], &[])?)?;
    let [row] = graph.node("Constant", &[], &[("value_floats", Attribute::Floats(&[10.0, 20.0]))])?;
    let [scale] = graph.node("Constant", &[], &[("value", Attribute::Tensor(vector(&[2.0])))])?;
    let [y] = graph.node("LeakyRelu", &[x], &[("alpha", Attribute::Float(0.5))])?;
    let [y] = graph.node("Clip", &[y, Value::ABSENT, most], &[])?;
    let [y] = graph.node("Transpose", &[y], &[("perm", Attribute::Ints(&[1, 0]))])?;
    let [y] = graph.node("Einsum", &[y, row], &[("equation", Attribute::String("ij,j->i"))])?;
    let [y] = graph.node("Mul", &[y, scale], &[])?;
    let [first, second] = graph.node("Split", &[y], &[("num_outputs", Attribute::Int(2))])?;
    graph.output("first", first)?;
    graph.output("second", second)?;

    let input = TensorView::new(&[-2.0f32, 1.0, 2.0, 7.0], &[2, 2])?;
    let outputs = Runtime::new()?.build(&graph)?.context()?.run(&[input])?;
    assert_eq!(outputs[0].as_slice::<f32>()?, [2.0 * (-10.0 + 2.0 * 20.0)]);
    assert_eq!(outputs[1].as_slice::<f32>()?, [2.0 * (10.0 + 3.0 * 20.0)]);
    Ok(())
}

#[test]
fn a_list_of_strings_reaches_its_op() -> Result<()> {
    let mut graph = Graph::new()?;
    let x = graph.input("x", DType::FLOAT32, &[1.into(), 1.into(), 1.into()])?;
    let weight = graph.constant(TensorView::new(&[2.0f32], &[1, 1, 1])?)?;
    let attributes = [("hidden_size", Attribute::Int(1)), ("activations", Attribute::Strings(&["Relu"]))];
    let [y] = graph.node("RNN", &[x, weight, weight], &attributes)?;
    graph.output("y", y)?;
    let outputs = Runtime::new()?.build(&graph)?.context()?.run(&[TensorView::new(&[3.0f32], &[1, 1, 1])?])?;
    assert_eq!(outputs[0].as_slice::<f32>()?, [6.0]);
    Ok(())
}

#[test]
fn a_declared_dimension_has_one_plan_and_a_range() -> Result<()> {
    let mut graph = Graph::with_opset(17)?;
    let x = graph.input("x", DType::FLOAT32, &["length".into()])?;
    graph.declare_dimension("length", 2, Some(8), Some(4))?;
    let [y] = graph.node("Neg", &[x], &[])?;
    graph.output("y", y)?;
    assert_fails(Graph::new()?.output("y", y), Status::InvalidArgument, "graph");

    let model = Runtime::new()?.build(&graph)?;
    let mut context = model.context()?;
    context.run(&[vector(&[0.0; 3])])?;
    context.run(&[vector(&[0.0; 8])])?;
    assert_eq!(model.stats()?.plans_built, 1);
    assert_fails(context.run(&[vector(&[0.0; 9])]), Status::InvalidArgument, "length");
    Ok(())
}

#[test]
fn a_custom_op_runs_and_holds_to_its_requirement() -> Result<()> {
    let op = Op::new()?;
    let x = op.input(DType::FLOAT32, 1);
    let width = op.attribute_or("width", DType::INDEX, 2);
    op.require(width.le(x.size(0)), "the window is wider than the input")?;
    let (start, offset) = (op.axis(x.size(0) - width + 1), op.axis(width));
    let mean = x.at(&[start + offset]).sum_over(&[offset]) / width.cast(DType::FLOAT32);
    op.output(op.tensor(&[start], mean.lt(3.0).select(10.0 - mean, -mean)))?;

    let runtime = Runtime::new()?;
    assert_fails(unary(&runtime, "test.Window"), Status::Unsupported, "Window");
    runtime.register("test.Window", &op)?;
    let mut context = unary(&runtime, "test.Window")?.context()?;
    assert_eq!(context.run(&[vector(&[1.0, 3.0, 7.0])])?[0].as_slice::<f32>()?, [8.0, -5.0]);
    assert!(context.run(&[vector(&[1.0])]).unwrap_err().to_string().contains("wider than the input"));
    Ok(())
}

#[test]
fn every_operator_and_function_is_one_that_kiln_has() -> Result<()> {
    let op = Op::new()?;
    let i = op.axis(op.input(DType::INT8, 1).size(-1));
    let n = i.cast(DType::INT32);
    let n = (!(((n * 3) % 5) << 2 >> 1) & 7 | 8 ^ n).floor_div(2).min(9).max(1).abs();
    let x = n.cast(DType::FLOAT32).sqrt().floor().round().exp().log().tanh().erf().sin().cos().pow(2.0);
    let x = n.eq(1).select(x, op.attribute("other", DType::FLOAT32));
    op.output(op.tensor(&[], x.product_over(&[i]) + x.min_over(&[i]) + x.max_over(&[i])))?;
    Runtime::new()?.register("test.Everything", &op)
}

#[test]
fn an_op_reports_its_first_mistake() -> Result<()> {
    let op = Op::new()?;
    let x = op.input(DType::FLOAT32, 0).at(&[]);
    let tensor = op.tensor(&[], op.apply("cube", &[x]) + 1.0);
    assert_fails(op.output(tensor), Status::InvalidArgument, "cube");
    assert_fails(Runtime::new()?.register("test.Cube", &op), Status::InvalidArgument, "cube");
    Ok(())
}
