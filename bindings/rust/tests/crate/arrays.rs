use kiln::{Result, Runtime, Status, TensorMut, TensorView};
use ndarray::{Array2, array};

use crate::{assert_fails, unary};

#[test]
fn arrays_go_in_and_out() -> Result<()> {
    let mut context = unary(&Runtime::new()?, "Transpose")?.context()?;
    let x = array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let outputs = context.run(&[TensorView::from_array(&x)?])?;
    assert_eq!(outputs[0].as_array::<f32>()?, x.t().into_dyn());

    let mut y = Array2::<f32>::zeros((3, 2));
    context.run_into(&[TensorView::from_array(&x)?], &mut [TensorMut::from_array(&mut y)?])?;
    assert_eq!(y, x.t());
    Ok(())
}

#[test]
fn an_array_in_another_layout_is_refused() {
    let mut x = Array2::<f32>::zeros((2, 3)).reversed_axes();
    assert_fails(TensorView::from_array(&x), Status::InvalidArgument, "as_standard_layout");
    assert_fails(TensorMut::from_array(&mut x), Status::InvalidArgument, "row-major");
}
