//! Reads a drawn digit with a small trained network. Usage: digits MODEL.onnx

use std::error::Error;

use kiln::{Runtime, TensorView};

#[rustfmt::skip]
const DRAWING: [&str; 8] = [
    " ###### ",
    "     ## ",
    "    ##  ",
    "  ##### ",
    " #####  ",
    "   ##   ",
    "  ##    ",
    "  #     ",
];

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: digits MODEL.onnx")?;
    let pixels: Vec<f32> = DRAWING.concat().chars().map(|ink| f32::from(ink == '#')).collect();

    let model = Runtime::new()?.load(path)?;
    let outputs = model.context()?.run(&[TensorView::new(&pixels, &[1, 1, 8, 8])?])?;
    let probabilities: &[f32] = outputs[0].as_slice()?;

    let digit = (0..10).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])).ok_or("no classes")?;
    println!("{}\na {digit}", DRAWING.join("\n"));
    Ok(())
}
