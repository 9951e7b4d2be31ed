use std::alloc::System;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use kiln::TensorMut;

use super::*;

#[test]
fn a_run_in_slices_on_the_hosts_jobs_gives_the_whole_result() -> Result<()> {
    static JOBS: AtomicUsize = AtomicUsize::new(0);
    let in_reverse = |count, job: &(dyn Fn(usize) + Sync)| {
        JOBS.fetch_add(count, Ordering::Relaxed);
        (0..count).rev().for_each(job);
    };
    let mut context = negate(&Runtime::builder().threads(2).parallel_for(in_reverse).build()?)?.context()?;
    let x = vec![1.0; 1 << 20];
    let mut y = vec![0.0f32; x.len()];
    context.prepare(&[vector(&x)])?;
    let mut outputs = [TensorMut::new(&mut y)];
    let mut run = context.begin(&[vector(&x)], &mut outputs)?;
    assert!(!run.step(Duration::ZERO)?);
    assert!(run.step(Duration::MAX)?);
    drop(run);
    assert_eq!(outputs[0].shape(), [x.len()]);
    assert!(y.iter().all(|&value| value == -1.0) && JOBS.load(Ordering::Relaxed) > 0);
    Ok(())
}

#[test]
fn a_state_passes_from_run_to_run() -> Result<()> {
    let mut context = negate(&Runtime::new()?)?.context()?;
    context.keep_state(0, 0, vector(&[1.0, -2.0]), 0)?;
    assert!(context.run(&[])?.is_empty());
    assert_eq!(context.read_state(0)?.as_slice::<f32>()?, [-1.0, 2.0]);
    Ok(())
}

#[test]
fn outputs_count_against_the_memory_limit() -> Result<()> {
    let runtime = Runtime::builder().allocator(&System).memory_limit(6000).build()?;
    let model = negate(&runtime)?;
    let x = [0.0; 1000];
    assert_eq!(model.needs(&[vector(&x)])?.output_bytes, [4000]);
    let _held = model.context()?.run(&[vector(&x)])?;
    assert!(runtime.memory_info()?.used >= 4000);
    assert_fails(model.context()?.run(&[vector(&x)]), Status::OutOfMemory, "the memory limit is 6000");
    Ok(())
}
