package kiln_test

import (
	"testing"

	"kiln"
)

func TestEachHandleOfAVulkanDeviceReachesItsField(t *testing.T) {
	var device kiln.VulkanDevice
	expectError(t, errorOf(device.Needs()), kiln.ErrInvalidArgument, "get_instance_proc_addr")
	// Nothing is called or followed until all are there.
	for _, step := range []struct {
		field *uintptr
		next  string
	}{
		{&device.GetInstanceProcAddr, "the instance"}, {&device.Instance, "the physical_device"},
		{&device.PhysicalDevice, "the device"}, {&device.Device, "the queue"},
		{&device.LockQueue, "the queue"}, {&device.Queue, "the unlock_queue"},
	} {
		*step.field = 8
		expectError(t, errorOf(kiln.NewRuntime(kiln.Options{Vulkan: &device})), kiln.ErrInvalidArgument, step.next)
	}
}

func TestBuffersAndPassesNeedARenderersDevice(t *testing.T) {
	runtime := scoped(t, must(kiln.NewRuntime(kiln.Options{})))
	_, err := runtime.WrapVulkanBuffer(kiln.VulkanBuffer{Buffer: 8, Size: 4}, kiln.DTypeOf[float32](), 1)
	expectError(t, err, kiln.ErrInvalidArgument, "renderer's device")
	_, err = scoped(t, must(runtime.Load(digitsPath))).NewVulkanPass(tensors(floats(1)), tensors(floats(1)), nil)
	expectError(t, err, kiln.ErrInvalidArgument, "renderer's device")
}
