//! Times calls through the crate beside the same calls from plain.c, whose shared object is the argument.
//!
//! Rust makes its views anew for each call, as a host does, and C describes its tensors once.

use std::error::Error;
use std::ffi::c_void;
use std::hint::black_box;
use std::time::Instant;

use kiln::{Context, DType, Graph, Runtime, TensorMut, TensorView};

type PlainCalls = unsafe extern "C" fn(*mut c_void, *const f32, usize, *mut f32, usize, usize) -> i32;

const ROUNDS: usize = 201;

struct Case {
    name: &'static str,
    op: &'static str,
    inputs: usize,
    outputs: usize,
    calls: usize,
}

// Gather's work is the same at any size, so a cost that grew with the tensor would stand out there.
const CASES: [Case; 3] = [
    Case { name: "Relu of 4", op: "Relu", inputs: 4, outputs: 4, calls: 2000 },
    Case { name: "Gather 1 of 16M", op: "Gather", inputs: 1 << 24, outputs: 1, calls: 2000 },
    Case { name: "Relu of 1M", op: "Relu", inputs: 1 << 20, outputs: 1 << 20, calls: 4 },
];

fn context_for(case: &Case) -> kiln::Result<Context> {
    let mut graph = Graph::new()?;
    let mut operands = vec![graph.input("x", DType::FLOAT32, &[case.inputs.into()])?];
    if case.op == "Gather" {
        operands.push(graph.constant(TensorView::new(&[0i64], &[1])?)?);
    }
    let [y] = graph.node(case.op, &operands, &[])?;
    graph.output("y", y)?;
    Runtime::builder().threads(1).build()?.build(&graph)?.context()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn compare(case: &Case, allocates: bool, plain_calls: PlainCalls) -> kiln::Result<()> {
    let mut context = context_for(case)?;
    let (x, mut y) = (vec![1.0f32; case.inputs], vec![0.0f32; case.outputs]);
    let per_call = |start: Instant| start.elapsed().as_nanos() as f64 / case.calls as f64;
    let (mut plain, mut rust) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let destination = if allocates { std::ptr::null_mut() } else { y.as_mut_ptr() };
        let start = Instant::now();
        // SAFETY: the context and both vectors are ours, and have these lengths.
        let status = unsafe { plain_calls(context.as_ptr(), x.as_ptr(), x.len(), destination, y.len(), case.calls) };
        plain.push(per_call(start));
        assert_eq!(status, 0);

        let start = Instant::now();
        for _ in 0..case.calls {
            let inputs = [TensorView::new(black_box(&x), &[x.len()])?];
            if allocates {
                black_box(context.run(&inputs)?);
            } else {
                context.run_into(&inputs, &mut [TensorMut::new(black_box(&mut y))])?;
            }
        }
        rust.push(per_call(start));
    }
    let added = median(rust.iter().zip(&plain).map(|(rust, plain)| rust - plain).collect());
    let method = if allocates { "run" } else { "run_into" };
    println!("{:<18}{method:<10}{:>12.0}{:>12.0}{added:>12.0}", case.name, median(plain), median(rust));
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: calls PLAIN.so")?;
    // plain.so names kiln by its soname, which the loader finds among the libraries that are already open.
    kiln::version()?;
    // SAFETY: the file is built from plain.c.
    let library = unsafe { libloading::Library::new(path) }?;
    // SAFETY: this is the function's type there.
    let plain_calls = *unsafe { library.get::<PlainCalls>(b"plain_calls") }?;

    println!("{:<28}{:>12}{:>12}{:>12}", "Rust, ns per call", "C", "Rust", "added");
    for case in &CASES {
        compare(case, false, plain_calls)?;
        compare(case, true, plain_calls)?;
    }
    Ok(())
}
