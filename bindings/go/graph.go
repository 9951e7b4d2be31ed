package kiln

// A Value is a tensor of one graph. As a node's input, 0 leaves an optional one out.
type Value uint64

// A Graph is a model made by calls, on one goroutine at a time. After a call fails the others do nothing, and
// Err and [Runtime.Build] report that failure.
type Graph struct {
	builder
}

// NewGraph starts a graph whose ops have their meanings of this ONNX opset; 0 is the newest that kiln knows.
func NewGraph(opset int) (*Graph, error) {
	g := new(Graph)
	return unless(g, check(kilnGraphCreate, opset, &g.handle.address))
}

// Close frees the graph. Models built from it stay. The result is always nil.
func (g *Graph) Close() error { return g.handle.close(kilnGraphRelease) }

// Input adds the model's next input.
func (g *Graph) Input(name string, dtype DType, shape ...Dim) Value {
	return g.InputLike(ValueInfo{Name: name, DType: dtype, Shape: shape})
}

// InputLike is Input for a whole description, which may be unranked.
func (g *Graph) InputLike(info ValueInfo) (value Value) {
	f := new(frame)
	g.addIn(f, kilnGraphAddInput, f.valueInfo(info), &value)
	return value
}

// Dimension gives the dynamic sizes of this name a range, outside which a run is refused, and a value to tune the plan
// for. A most of 0 is no bound, and a typical of 0 is the size in the first call.
func (g *Graph) Dimension(name string, least, most, typical int64) {
	g.add(kilnGraphDeclareDimension, name, least, most, typical)
}

// Constant adds a copy of a tensor in host memory.
func (g *Graph) Constant(tensor *Tensor) (value Value) {
	f := new(frame)
	g.addIn(f, kilnGraphAddConstant, f.tensor(tensor), &value)
	return value
}

// Node adds an op of ONNX's, of kiln's or registered with the runtime, and gives its first result.
func (g *Graph) Node(op string, attributes Attributes, inputs ...Value) Value {
	return g.NodeN(1, op, attributes, inputs...)[0]
}

// NodeN is Node for the first count results.
func (g *Graph) NodeN(count uint, op string, attributes Attributes, inputs ...Value) []Value {
	f := new(frame)
	results := make([]Value, count)
	g.addIn(f, kilnGraphAddNode, op, inputs, f.attributes(attributes), results)
	return results
}

// Output makes the value the model's next output.
func (g *Graph) Output(name string, value Value) { g.add(kilnGraphAddOutput, name, value) }
