package kiln_test

import (
	"testing"

	"kiln"
)

func TestAttributesOfEveryTypeArrive(t *testing.T) {
	model := build(t, newRuntime(t), func(g *kiln.Graph) kiln.Value {
		constant := func(name string, value any) kiln.Value { return g.Node("Constant", kiln.Attributes{name: value}) }
		integers := g.Node("Cast", kiln.Attributes{"to": int(kiln.Float32)}, constant("value_ints", []int{1, 2}))
		leaked := g.Node("LeakyRelu", kiln.Attributes{"alpha": 0.5}, constant("value_floats", []float64{-6}))
		pads := g.Constant(kiln.NewTensor([]int64{0, 1}, 2))
		padded := g.Node("Pad", kiln.Attributes{"mode": "edge"}, constant("value", floats(7)), pads, 0)

		one := g.Constant(kiln.NewTensor([]float32{-3}, 1, 1, 1))
		state := g.Node("RNN", kiln.Attributes{"hidden_size": 1, "activations": []string{"Relu"}}, one, one, one)
		flat := g.Node("Reshape", nil, state, constant("value_ints", []int64{1}))
		return g.Node("Concat", kiln.Attributes{"axis": 0}, integers, leaked, padded, flat)
	})
	expect(t, evaluate[float32](t, model), []float32{1, 2, -3, 7, 7, 9})
}

func TestANodeMayHaveSeveralResults(t *testing.T) {
	model := build(t, newRuntime(t), func(g *kiln.Graph) kiln.Value {
		x := g.InputLike(kiln.ValueInfo{Name: "x", DType: kiln.Float32, Unranked: true})
		return g.NodeN(2, "TopK", nil, x, g.Constant(kiln.NewTensor([]int64{2}, 1)))[1]
	})
	expect(t, must(model.Inputs())[0].Unranked, true)
	expect(t, evaluate[int64](t, model, floats(5, 1, 9)), []int64{2, 0})
}

func TestADimensionBoundsItsSizes(t *testing.T) {
	model := build(t, newRuntime(t), func(g *kiln.Graph) kiln.Value {
		x := g.Input("x", kiln.Float32, kiln.Dynamic("length"))
		g.Dimension("length", 1, 2, 0)
		return g.Node("Neg", nil, x)
	})
	expect(t, evaluate[float32](t, model, floats(1, 2)), []float32{-1, -2})
	err := errorOf(newContext(t, model).Run(t.Context(), tensors(floats(1, 2, 3))))
	expectError(t, err, kiln.ErrInvalidArgument, "length")
}

func TestABuilderReportsItsFirstError(t *testing.T) {
	g := scoped(t, must(kiln.NewGraph(0)))
	g.Output("y", g.Node("Elu", kiln.Attributes{"alpha": true}, g.Input("x", kiln.Float32)))
	expectError(t, errorOf(newRuntime(t).Build(g)), kiln.ErrInvalidArgument, `"alpha" is a bool`)

	op := scoped(t, must(kiln.NewOp()))
	op.Output(op.Tensor(op.Apply("frobnicate", op.Int(1))))
	expectError(t, newRuntime(t).Register("test.Bad", op), kiln.ErrInvalidArgument, "frobnicate")
}

func TestACustomOpRuns(t *testing.T) {
	op := scoped(t, must(kiln.NewOp()))
	x := op.Input(kiln.Float32, 1)
	length := op.Size(x, -1)
	op.Require(op.Apply("lt", op.Int(1), length), "a mean needs two elements")
	i := op.Axis(length)
	count := op.Apply("add", i, op.Int(1))
	k := op.Axis(count)
	mean := op.Apply("div", op.Reduce("sum", op.Element(x, k), k), op.Cast(kiln.Float32, count))
	op.Output(op.Tensor(op.Apply("mul", mean, op.Attribute("scale", kiln.Float32, op.Real(0.5))), i))

	runtime := newRuntime(t)
	succeed(runtime.Register("test.RunningMean", op))
	withAttributes := func(attributes kiln.Attributes) *kiln.Model {
		return build(t, runtime, func(g *kiln.Graph) kiln.Value {
			return g.Node("test.RunningMean", attributes, g.Input("x", kiln.Float32, kiln.Dynamic("")))
		})
	}
	expect(t, evaluate[float32](t, withAttributes(nil), floats(2, 6)), []float32{1, 2})
	expect(t, evaluate[float32](t, withAttributes(kiln.Attributes{"scale": 3.0}), floats(2, 6)), []float32{6, 12})
	expectError(t, withAttributes(nil).Prepare(tensors(floats(2))), kiln.ErrInvalidArgument, "a mean needs two elements")
}
