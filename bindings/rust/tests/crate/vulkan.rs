use kiln::vulkan::{BufferRange, Device};
use kiln::{DType, Result, Runtime, Status};

use crate::{assert_fails, negate, vector};

#[test]
fn each_handle_of_a_device_reaches_its_field() {
    unsafe extern "C" fn never_called() {}
    // SAFETY: nothing is called or followed until all are there.
    let lacks = |device, field| unsafe {
        assert_fails(Runtime::builder().vulkan(device).build(), Status::InvalidArgument, field);
    };
    // SAFETY: the handles are zero.
    assert_fails(unsafe { Device::default().needs() }, Status::InvalidArgument, "get_instance_proc_addr");
    let device = Device { get_instance_proc_addr: Some(never_called), ..Default::default() };
    lacks(device, "the instance");
    lacks(Device { instance: 8, ..device }, "the physical_device");
    lacks(Device { instance: 8, physical_device: 8, ..device }, "the device");
    lacks(Device { instance: 8, physical_device: 8, device: 8, ..device }, "the queue");
}

#[test]
fn buffers_and_passes_need_a_renderers_device() -> Result<()> {
    let runtime = Runtime::new()?;
    // SAFETY: the call fails.
    let wrapped = unsafe { runtime.wrap_vulkan_buffer(BufferRange::default(), DType::FLOAT32, &[0]) };
    assert_fails(wrapped, Status::InvalidArgument, "renderer's device");
    let pass = negate(&runtime)?.vulkan_pass(&[vector(&[1.0])], &mut [], None);
    assert_fails(pass, Status::InvalidArgument, "renderer's device");
    Ok(())
}
