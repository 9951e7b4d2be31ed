package kiln_test

import (
	"path/filepath"
	"runtime"
	"testing"

	"kiln"
)

func TestOptionsReachTheLibrary(t *testing.T) {
	r := scoped(t, must(kiln.NewRuntime(kiln.Options{Threads: 3, NoDiskCache: true})))
	expect(t, r.Threads(), 3)
	expect(t, must(r.DeviceInfo()), kiln.DeviceInfo{Type: kiln.DeviceCPU})
	expect(t, must(r.CacheInfo()).Directory, "")
	expectError(t, errorOf(kiln.NewRuntime(kiln.Options{MaxPlans: -1})), kiln.ErrInvalidArgument, "max_plans")
	expectError(t, errorOf(kiln.NewRuntime(kiln.Options{Threads: 1 << 32})), kiln.ErrInvalidArgument, "32 bits")
	expectError(t, errorOf(kiln.NewRuntime(kiln.Options{Device: "abacus"})), kiln.ErrDevice, "abacus")
}

func TestTensorsStayOnEachDeviceBetweenRuns(t *testing.T) {
	devices := must(kiln.Devices())
	expect(t, devices[0].Name, "cpu")
	for _, device := range devices {
		t.Run(device.Name, func(t *testing.T) {
			r := scoped(t, must(kiln.NewRuntime(kiln.Options{Device: device.Name, NoDiskCache: true})))
			c := newContext(t, build(t, r, doubling))
			x := scoped(t, must(r.Copy(floats(1, 2, 3), kiln.DeviceMemory)))
			y := scoped(t, kiln.Unallocated(kiln.DeviceMemory))
			succeed(c.RunInto(t.Context(), tensors(x), tensors(y)))
			succeed(c.RunInto(t.Context(), tensors(y), tensors(x)))
			expectError(t, errorOf(kiln.Data[float32](x)), kiln.ErrInvalidArgument, "device memory")

			result := make([]float32, 3)
			succeed(r.CopyInto(kiln.NewTensor(result), x))
			expect(t, result, []float32{4, 8, 12})
			expectError(t, r.CopyInto(nil, x), kiln.ErrInvalidArgument, "nil")
		})
	}
}

func TestTheDiskCacheFillsAndClears(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "cache")
	r := scoped(t, must(kiln.NewRuntime(kiln.Options{CacheDirectory: folder})))
	evaluate[float32](t, build(t, r, doubling), floats(1))
	if info := must(r.CacheInfo()); info.Directory != folder || info.Entries == 0 || info.Problem != "" {
		t.Errorf("after a compilation the cache is %+v", info)
	}
	succeed(r.ClearCache())
	expect(t, must(r.CacheInfo()).Entries, 0)
}

func TestProgressOutlivesTheRuntimeAndTheModel(t *testing.T) {
	var last [2]int64
	progress := func(done, total int64) { last = [2]int64{done, total} }
	r := must(kiln.NewRuntime(kiln.Options{NoDiskCache: true, Progress: progress}))
	model := build(t, r, doubling)
	c := newContext(t, model)
	r.Close()
	model.Close()
	runtime.GC()
	runtime.GC()
	succeed(c.RunInto(t.Context(), tensors(floats(1)), tensors(floats(0))))
	expect(t, last, [2]int64{1, 1})
}
