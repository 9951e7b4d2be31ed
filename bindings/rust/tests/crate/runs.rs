use std::time::Duration;

use kiln::{DType, Graph, Result, Runtime, Status, TensorMut, TensorView};

use crate::{assert_fails, negate, unary, vector};

#[test]
fn a_result_outlives_all_that_made_it_and_feeds_another_run() -> Result<()> {
    let first = negate(&Runtime::new()?)?.context()?.run(&[vector(&[1.0, -2.0])])?.remove(0);
    assert_eq!((first.dtype(), first.shape()), (DType::FLOAT32, &[2][..]));
    assert_eq!(first.as_slice::<f32>()?, [-1.0, 2.0]);
    assert_fails(first.as_slice::<i32>(), Status::InvalidArgument, "is float32, not int32");

    let second = negate(&Runtime::new()?)?.context()?.run(&[first.view()])?;
    assert_eq!(second[0].as_slice::<f32>()?, [1.0, -2.0]);
    Ok(())
}

#[test]
fn run_into_fills_the_start_of_a_slice_and_tells_the_shape() -> Result<()> {
    let mut y = [9.0f32; 3];
    let mut outputs = [TensorMut::new(&mut y)];
    negate(&Runtime::new()?)?.context()?.run_into(&[vector(&[1.0, 2.0])], &mut outputs)?;
    assert_eq!(outputs[0].shape(), [2]);
    assert_eq!(y, [-1.0, -2.0, 9.0]);
    Ok(())
}

#[test]
fn scalars_and_empty_tensors_run() -> Result<()> {
    let mut context = unary(&Runtime::new()?, "Neg")?.context()?;
    let scalar = context.run(&[TensorView::new(&[2.0f32], &[])?])?.remove(0);
    assert_eq!((scalar.shape(), scalar.as_slice()?), (&[][..], &[-2.0f32][..]));

    let mut empty = context.run(&[TensorView::new::<f32>(&[], &[3, 0])?])?.remove(0);
    assert_eq!((empty.shape(), empty.as_slice::<f32>()?), (&[3, 0][..], &[][..]));
    context.run_into(&[vector(&[])], &mut [empty.view_mut()])?;
    context.run_into(&[vector(&[])], &mut [TensorMut::new::<f32>(&mut [])])
}

#[test]
fn wrong_arguments_are_errors_and_the_context_goes_on() -> Result<()> {
    let invalid = Status::InvalidArgument;
    assert_fails(TensorView::new(&[0.0f32; 5], &[2, 2]), invalid, "[2, 2] has 4 elements, but the slice has 5");
    assert_fails(TensorView::new::<f32>(&[], &[1 << 32, 1 << 32]), invalid, "the slice has 0");
    assert_fails(TensorView::new(&[0.0f32], &[1; 13]), invalid, "13 axes");

    let mut context = negate(&Runtime::new()?)?.context()?;
    let x = [vector(&[1.0, 2.0])];
    assert_fails(context.run(&[]), invalid, "inputs");
    assert_fails(context.run(&[TensorView::new(&[1i32], &[1])?]), invalid, "int32");
    assert_fails(context.run(&[TensorView::placeholder(DType::FLOAT32, &[2])?]), invalid, "null data");
    assert_fails(context.run(&[TensorView::from_bytes(DType::FLOAT32, &[0; 7], &[2])?]), invalid, "needs 8 bytes");
    assert_fails(context.run_into(&x, &mut []), invalid, "outputs");
    assert_fails(context.run_into(&x, &mut [TensorMut::new(&mut [0.0f32])]), invalid, "needs 8 bytes");
    assert_fails(context.run_into(&x, &mut [TensorMut::new(&mut [0i32; 2])]), invalid, "holds int32");
    assert_eq!(context.run(&x)?[0].as_slice::<f32>()?, [-1.0, -2.0]);
    Ok(())
}

#[test]
fn only_zero_and_one_are_read_as_bools() -> Result<()> {
    let runtime = Runtime::new()?;
    let flags = unary(&runtime, "IsNaN")?.context()?.run(&[vector(&[f32::NAN, 1.0])])?;
    assert_eq!(flags[0].as_slice::<bool>()?, [true, false]);

    let two = runtime.copy(TensorView::from_bytes(DType::BOOL, &[2], &[1])?, kiln::Memory::Host)?;
    assert_fails(two.as_slice::<bool>(), Status::InvalidArgument, "not valid bool");
    Ok(())
}

#[test]
fn half_floats_go_as_bytes() -> Result<()> {
    let mut graph = Graph::new()?;
    let x = graph.input("x", DType::FLOAT16, &[1.into()])?;
    let [y] = graph.node("Add", &[x, x], &[])?;
    graph.output("y", y)?;

    let (one, two) = ([0x3c00u16], 0x4000u16);
    let input = TensorView::from_bytes(DType::FLOAT16, bytemuck::cast_slice(&one), &[1])?;
    let outputs = Runtime::new()?.build(&graph)?.context()?.run(&[input])?;
    assert_eq!(outputs[0].as_bytes()?, two.to_ne_bytes());
    assert_eq!(DType::FLOAT16.size()?, 2);
    Ok(())
}

#[test]
fn only_a_profiled_run_has_a_profile() -> Result<()> {
    let mut context = negate(&Runtime::new()?)?.context()?;
    let x = [vector(&[1.0; 1000])];
    context.set_profiling(true);
    context.run(&x)?;
    let profile = context.profile()?;
    assert_eq!((profile.len(), profile[0].launches, profile[0].bytes), (1, 1, 8000));
    assert!(profile[0].time > Duration::ZERO && !profile[0].name.is_empty());

    context.set_profiling(false);
    context.run(&x)?;
    assert_eq!(context.profile()?, []);
    Ok(())
}
