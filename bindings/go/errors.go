package kiln

import (
	"errors"
	"fmt"

	"github.com/ebitengine/purego"
)

// A Status is a kind of failure. Test for one with [errors.Is].
type Status int32

// The statuses of kiln.h.
const (
	ErrInvalidArgument Status = 1  // the call is wrong, as with an input that the model cannot take
	ErrIO              Status = 2  // a file or the library cannot be read
	ErrInvalidModel    Status = 3  // the bytes are not a well-formed ONNX model
	ErrUnsupported     Status = 4  // the model needs something that kiln lacks
	ErrOutOfRange      Status = 5  // a tensor held an index outside the axis that it indexes
	ErrOutOfMemory     Status = 6  // on the host or the device
	ErrDevice          Status = 7  // the device is missing, or its driver failed
	ErrInternal        Status = 8  // a bug in kiln
	ErrNotReady        Status = 9  // a run with NoCompile met shapes that have no plan yet
	ErrCancelled       Status = 10 // the run's context.Context ended; the error wraps its Err too
)

// ErrClosed is the result of using an object after its Close.
var ErrClosed = errors.New("kiln: use of a closed object")

func (s Status) Error() string { return fmt.Sprintf("kiln: status %d", int32(s)) }

// An Error is a failure with its cause in words.
type Error struct {
	Status  Status
	Message string
}

func (e *Error) Error() string { return "kiln: " + e.Message }

// Unwrap gives the status.
func (e *Error) Unwrap() error { return e.Status }

func errorf(status Status, format string, values ...any) error {
	return &Error{status, fmt.Sprintf(format, values...)}
}

// takeError converts and releases a kiln_error, which is null after a success.
func takeError(failure uintptr) error {
	if failure == 0 {
		return nil
	}
	defer purego.SyscallN(kilnErrorRelease.address, failure)
	status, _, _ := purego.SyscallN(kilnErrorStatus.address, failure)
	message, _, _ := purego.SyscallN(kilnErrorMessage.address, failure)
	return &Error{Status(status), stringAt(message)}
}
