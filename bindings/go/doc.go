// Package kiln runs ONNX models and tensor graphs through libkiln.so, without cgo.
//
// A [Runtime] loads or builds a [Model], and a [Context] of that model runs it on [Tensor] values.
//
// Whatever has a Close method must be closed: the garbage collector frees nothing of kiln's. Each object keeps alive
// what it needs, so the order does not matter. Close waits for the object's calls in progress, and later calls fail
// with [ErrClosed].
//
// The library is opened on first use. It is the file that KILN_LIBRARY names or, if that is unset, libkiln.so beside
// the executable or on the dynamic loader's search path.
package kiln
