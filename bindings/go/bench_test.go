package kiln_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ebitengine/purego"

	"kiln"
)

// first reads one element, so its time shows any cost that grows with the input.
func first(g *kiln.Graph) kiln.Value {
	x := g.Input("x", kiln.Float32, kiln.Dynamic(""))
	return g.Node("Gather", nil, x, g.Constant(kiln.NewTensor([]int64{0}, 1)))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkRun alternates batches of calls from Go and from a loop in C, on the same context and memory.
func BenchmarkRun(b *testing.B) {
	library := filepath.Join(b.TempDir(), "repeat.so")
	kiln.CompileC(b, kiln.RepeatSource, "-O2", "-shared", "-fPIC", "-o", library)
	repeat := must(purego.Dlsym(must(purego.Dlopen(library, purego.RTLD_NOW)), "repeat"))

	for _, workload := range []struct {
		name   string
		define func(*kiln.Graph) kiln.Value
		shape  []int64
		calls  int
	}{
		{"tiny", doubling, []int64{4}, 1000},
		{"first_of_64MB", first, []int64{1 << 24}, 1000},
		{"large", powers(4), []int64{256, 256}, 1},
	} {
		c := newContext(b, build(b, newRuntime(b), workload.define))
		inputs := tensors(kiln.NewTensor(make([]float32, 1<<24), workload.shape...))
		outputs := tensors(kiln.NewTensor(make([]float32, 1<<16)))
		succeed(c.RunInto(b.Context(), inputs, outputs))

		compare := func(b *testing.B, ctx context.Context) {
			var inC, added []float64
			perCall := func(start time.Time) float64 { return float64(time.Since(start)) / float64(workload.calls) }
			for b.Loop() {
				start := time.Now()
				expect(b, c.RepeatInC(repeat, workload.calls, inputs[0], outputs[0]), 0)
				plain := perCall(start)
				start = time.Now()
				for range workload.calls {
					succeed(c.RunInto(ctx, inputs, outputs))
				}
				inC, added = append(inC, plain), append(added, perCall(start)-plain)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(inC), "ns-in-C")
			b.ReportMetric(median(added), "ns-added-by-Go")
		}
		b.Run(workload.name+"/background", func(b *testing.B) { compare(b, context.Background()) })
		b.Run(workload.name+"/cancellable", func(b *testing.B) { compare(b, b.Context()) })
	}
}
