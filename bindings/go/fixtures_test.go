package kiln_test

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"kiln"
)

const digitsPath = "../../examples/digits/digits.onnx"

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// scoped closes an object at the end of the test.
func scoped[T io.Closer](t testing.TB, object T) T {
	t.Cleanup(func() { object.Close() })
	return object
}

func expect[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want %v with %q", err, kind, words)
	}
}

func tensors(list ...*kiln.Tensor) []*kiln.Tensor { return list }

func floats(values ...float32) *kiln.Tensor { return kiln.NewTensor(values, int64(len(values))) }

func newRuntime(t testing.TB) *kiln.Runtime {
	return scoped(t, must(kiln.NewRuntime(kiln.Options{Threads: 1, NoDiskCache: true})))
}

// build makes a model whose output "y" is the value that define gives.
func build(t testing.TB, runtime *kiln.Runtime, define func(*kiln.Graph) kiln.Value) *kiln.Model {
	graph := must(kiln.NewGraph(0))
	defer graph.Close()
	graph.Output("y", define(graph))
	return scoped(t, must(runtime.Build(graph)))
}

func doubling(g *kiln.Graph) kiln.Value {
	x := g.Input("x", kiln.Float32, kiln.Dynamic(""))
	return g.Node("Add", nil, x, x)
}

// powers multiplies a square matrix by itself so many times.
func powers(count int) func(*kiln.Graph) kiln.Value {
	return func(g *kiln.Graph) kiln.Value {
		x := g.Input("x", kiln.Float32, kiln.Dynamic(""), kiln.Dynamic(""))
		y := x
		for range count {
			y = g.Node("MatMul", nil, y, x)
		}
		return y
	}
}

func newContext(t testing.TB, model *kiln.Model) *kiln.Context {
	return scoped(t, must(model.NewContext()))
}

// evaluate gives the elements of a model's first output.
func evaluate[T kiln.Element](t testing.TB, model *kiln.Model, inputs ...*kiln.Tensor) []T {
	outputs := must(newContext(t, model).Run(t.Context(), inputs))
	return must(kiln.Data[T](scoped(t, outputs[0])))
}
