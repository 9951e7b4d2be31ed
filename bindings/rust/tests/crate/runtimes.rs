use std::path::Path;
use std::sync::mpsc;

use kiln::{DType, DeviceKind, Memory, Result, Runtime, Status, TensorMut, TensorView};

use crate::{assert_fails, negate, vector};

#[test]
fn the_cpu_is_listed_and_an_unknown_device_is_named() -> Result<()> {
    assert!(kiln::devices()?.iter().any(|device| device.name == "cpu" && !device.description.is_empty()));
    assert_eq!(Runtime::new()?.device_kind()?, DeviceKind::Cpu);
    assert!(Runtime::builder().device("abacus").build().unwrap_err().to_string().contains("abacus"));
    Ok(())
}

#[test]
fn tensors_stay_on_a_device_between_runs() -> Result<()> {
    for device in ["cpu", "vulkan"] {
        let runtime = Runtime::builder().device(device).build()?;
        let mut context = negate(&runtime)?.context()?;
        let mut x = runtime.copy(vector(&[1.0, 2.0]), Memory::Device)?;
        let y = context.run_on_device(&[x.view()])?.remove(0);
        assert_eq!(y.memory(), Memory::Device);
        assert_fails(y.as_bytes(), Status::InvalidArgument, "on a device");
        assert_eq!(runtime.copy(y.view(), Memory::Host)?.as_slice::<f32>()?, [-1.0, -2.0]);

        context.run_into(&[vector(&[3.0, 4.0])], &mut [x.view_mut()])?;
        let mut back = [0.0f32; 2];
        runtime.copy_into(x.view(), &mut TensorMut::new(&mut back))?;
        assert_eq!(back, [-3.0, -4.0]);

        let mut stranger = negate(&Runtime::new()?)?.context()?;
        assert_fails(stranger.run(&[y.view()]), Status::InvalidArgument, "another runtime");
        assert_fails(stranger.run_into(&[vector(&back)], &mut [x.view_mut()]), Status::InvalidArgument, "another");
    }
    Ok(())
}

#[test]
fn foreign_device_memory_is_used_in_place() -> Result<()> {
    let runtime = Runtime::new()?;
    let mut context = negate(&runtime)?.context()?;
    let (x, mut y) = ([5.0f32], [0.0f32]);
    // SAFETY: a CPU runtime's device memory is the host's, and it refuses any stream but null.
    unsafe {
        context.set_stream(std::ptr::null_mut())?;
        assert_fails(context.set_stream(std::ptr::dangling_mut()), Status::InvalidArgument, "stream");
        let input = TensorView::from_device(&runtime, x.as_ptr().cast(), 4, DType::FLOAT32, &[1])?;
        let output = TensorMut::from_device(&runtime, y.as_mut_ptr().cast(), 4, DType::FLOAT32)?;
        context.run_into(&[input], &mut [output])?;
    }
    assert_eq!(y, [-5.0]);
    Ok(())
}

#[test]
fn the_progress_closure_lives_as_long_as_anything_can_compile() -> Result<()> {
    let (sender, reports) = mpsc::channel();
    let builder = Runtime::builder().cache_directory("").progress(move |done, all| sender.send((done, all)).unwrap());
    let mut context = negate(&builder.build()?)?.context()?;
    context.run(&[vector(&[1.0])])?;
    assert_eq!(reports.try_iter().last(), Some((1, 1)));
    drop(context);
    assert_eq!(reports.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    Ok(())
}

#[test]
fn the_disk_cache_fills_and_clears() -> Result<()> {
    assert_eq!(Runtime::builder().cache_directory("").build()?.cache_info()?.directory, None);

    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let runtime = Runtime::builder().cache_directory(&directory).build()?;
    negate(&runtime)?.prepare(&[vector(&[1.0])])?;
    let info = runtime.cache_info()?;
    assert_eq!((info.directory, info.problem), (Some(directory), None));
    assert!(info.entries > 0 && info.bytes > 0 && info.bytes < info.capacity);
    runtime.clear_cache()?;
    assert_eq!(runtime.cache_info()?.entries, 0);
    Ok(())
}
