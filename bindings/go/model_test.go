package kiln_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"kiln"
)

func TestAModelDescribesItself(t *testing.T) {
	runtime := newRuntime(t)
	onnx := must(os.ReadFile(digitsPath))
	for _, model := range []*kiln.Model{must(runtime.Load(digitsPath)), must(runtime.LoadBytes(onnx))} {
		defer model.Close()
		shape := []kiln.Dim{kiln.Dynamic("batch"), kiln.Fixed(1), kiln.Fixed(8), kiln.Fixed(8)}
		expect(t, must(model.Inputs()), []kiln.ValueInfo{{Name: "pixels", DType: kiln.Float32, Shape: shape}})
		expect(t, must(model.Outputs())[0].Name, "probabilities")
		expect(t, must(model.FindInput("pixels")), 0)
		expectError(t, errorOf(model.FindInput("image")), kiln.ErrInvalidArgument, `"pixels"`)
	}
}

func TestAReaderSuppliesExternalData(t *testing.T) {
	const folder = "../../tests/exports/"
	runtime, onnx := newRuntime(t), must(os.ReadFile(folder+"dynamo_external.onnx"))
	model := must(runtime.LoadBytesWith(onnx, func(location string, offset uint64, buffer []byte) error {
		expect(t, copy(buffer, must(os.ReadFile(folder + location))[offset:]), len(buffer))
		return nil
	}))
	defer model.Close()
	err := errorOf(runtime.LoadBytesWith(onnx, func(string, uint64, []byte) error { return os.ErrPermission }))
	expect(t, errors.Is(err, kiln.ErrIO) && errors.Is(err, os.ErrPermission), true)
}

func TestASurveyDescribesAFile(t *testing.T) {
	lines := must(newRuntime(t).Survey(digitsPath))
	expect(t, lines["input"], []string{"pixels: float32[batch, 1, 8, 8]"})
	expect(t, len(lines["obstacle"]), 0)
}

func TestABadSourceIsRefused(t *testing.T) {
	runtime := newRuntime(t)
	expectError(t, errorOf(runtime.Load("missing.onnx")), kiln.ErrIO, "missing.onnx")
	expectError(t, errorOf(runtime.Load(digitsPath+"\x00.txt")), kiln.ErrInvalidArgument, "zero byte")
	expectError(t, errorOf(runtime.LoadBytes([]byte("not a model"))), kiln.ErrInvalidModel, "")
	expectError(t, errorOf(runtime.LoadBytes(nil)), kiln.ErrInvalidModel, "")
}

func TestPrepareSparesARunItsCompilation(t *testing.T) {
	model := build(t, newRuntime(t), doubling)
	c := newContext(t, model)
	run := func(size int) error {
		inputs, outputs := tensors(floats(make([]float32, size)...)), tensors(floats(make([]float32, size)...))
		return c.RunInto(t.Context(), inputs, outputs, kiln.NoCompile)
	}
	expectError(t, run(3), kiln.ErrNotReady, "")
	succeed(model.Prepare(tensors(kiln.Placeholder(kiln.Float32, 3))))
	succeed(run(3))
	stats := must(model.Stats())
	expect(t, stats, kiln.Stats{PlansBuilt: 1, KernelsCompiled: 1, CompileTime: max(stats.CompileTime, 1)})

	expectError(t, run(70), kiln.ErrNotReady, "")
	succeed(model.PrepareDynamic(tensors(kiln.Placeholder(kiln.Float32, 16)), kiln.DynamicAxis{Least: 2, Most: 100}))
	succeed(run(70))
}

func TestDumpGivesTheCodeOfAnyTarget(t *testing.T) {
	model := build(t, newRuntime(t), doubling)
	inputs := tensors(kiln.Placeholder(kiln.Float32, 64))
	expect(t, strings.Contains(must(model.Dump(inputs, "", "llvm"))[0].Text, "define "), true)
	expect(t, must(model.Dump(inputs, "vulkan", "spv"))[0].Text[:5], "\x03\x02\x23\x07\x00")
	expectError(t, errorOf(model.Dump(inputs, "", "poem")), kiln.ErrInvalidArgument, "poem")
}

func TestObjectsCloseInAnyOrder(t *testing.T) {
	runtime := newRuntime(t)
	otherRuntime := must(runtime.Retain())
	runtime.Close()
	model := build(t, otherRuntime, doubling)
	otherRuntime.Close()
	otherModel := must(model.Retain())
	model.Close()
	c := newContext(t, otherModel)
	otherModel.Close()
	output := must(c.Run(t.Context(), tensors(floats(21))))[0]
	c.Close()
	otherOutput := scoped(t, output.Retain())
	output.Close()
	output.Close()
	expect(t, must(kiln.Data[float32](otherOutput)), []float32{42})

	expectError(t, errorOf(runtime.Load(digitsPath)), kiln.ErrClosed, "")
	expectError(t, errorOf(model.Inputs()), kiln.ErrClosed, "")
	expectError(t, errorOf(model.Retain()), kiln.ErrClosed, "")
	expectError(t, errorOf(c.Run(t.Context(), nil)), kiln.ErrClosed, "")
	expectError(t, errorOf(kiln.Data[float32](output)), kiln.ErrInvalidArgument, "data for 0 elements")
}

func TestDataChecksTheTypeAndTheShape(t *testing.T) {
	expectError(t, errorOf(kiln.Data[int8](floats(1))), kiln.ErrInvalidArgument, "holds float32, not int8")
	for _, shape := range [][]int64{{2}, {-1}, {-1, -1}, {1 << 32, 1 << 32}} {
		expectError(t, errorOf(kiln.Data[bool](kiln.NewTensor([]bool{true}, shape...))), kiln.ErrInvalidArgument, "shape")
	}
	expect(t, []int{kiln.BFloat16.Size(), kiln.DType(99).Size()}, []int{2, 0})
}
