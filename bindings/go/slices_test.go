package kiln_test

import (
	"slices"
	"testing"

	"kiln"
)

func TestARunInSlicesGivesTheWholeResult(t *testing.T) {
	context := newContext(t, build(t, newRuntime(t), doubling))
	x, y := floats(slices.Repeat([]float32{2}, 1<<20)...), scoped(t, kiln.Unallocated(kiln.HostMemory))
	succeed(context.Prepare(tensors(x)))
	for range context.Slices(0, tensors(x), tensors(y)) {
		break
	}
	pauses := 0
	for err := range context.Slices(0, tensors(x), tensors(y)) {
		succeed(err)
		pauses++
	}
	expect(t, pauses > 0, true)
	expect(t, slices.Compact(must(kiln.Data[float32](y))), []float32{4})
}

func TestAStatePassesFromRunToRun(t *testing.T) {
	context := newContext(t, build(t, newRuntime(t), doubling))
	succeed(context.KeepState(0, 0, floats(1, 3), 0))
	for range 2 {
		expect(t, len(must(context.Run(t.Context(), nil))), 0)
	}
	expect(t, must(kiln.Data[float32](scoped(t, must(context.ReadState(0))))), []float32{4, 12})
}

func TestOutputsCountAgainstTheMemoryLimit(t *testing.T) {
	runtime := scoped(t, must(kiln.NewRuntime(kiln.Options{NoDiskCache: true, MemoryLimit: 6000})))
	model, x := build(t, runtime, doubling), floats(make([]float32, 1000)...)
	expect(t, must(model.Needs(tensors(x))).Outputs, 4000)
	evaluate[float32](t, model, x)
	expect(t, must(runtime.MemoryInfo()).Used >= 4000, true)
	expectError(t, errorOf(newContext(t, model).Run(t.Context(), tensors(x))), kiln.ErrOutOfMemory, "limit is 6000")
}
