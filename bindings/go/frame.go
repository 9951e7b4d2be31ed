package kiln

import (
	"fmt"
	"reflect"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A frame keeps the Go memory of a call pinned, and its handles locked, until release. If an argument cannot be
// passed, the call is not made and reports that instead. Runs have a faster path of their own.
type frame struct {
	pinner runtime.Pinner
	locked []*handle
	err    error
}

func (f *frame) release() {
	f.pinner.Unpin()
	for _, h := range f.locked {
		h.unlock()
	}
}

func (f *frame) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *frame) pin(pointer unsafe.Pointer) unsafe.Pointer {
	f.pinner.Pin(pointer)
	return pointer
}

func (f *frame) text(text string) *byte {
	bytes, err := syscall.BytePtrFromString(text)
	if err != nil {
		f.fail(errorf(ErrInvalidArgument, "the text %q holds a zero byte", text))
	}
	f.pinner.Pin(bytes)
	return bytes
}

// textOrNull is for the parameters where null means the default.
func (f *frame) textOrNull(text string) *byte {
	if text == "" {
		return nil
	}
	return f.text(text)
}

// narrow converts a number for a parameter of 32 bits.
func (f *frame) narrow(number int) int32 {
	if int(int32(number)) != number {
		f.fail(errorf(ErrInvalidArgument, "%d does not fit in 32 bits", number))
	}
	return int32(number)
}

func (f *frame) tensors(tensors ...*Tensor) []cTensor {
	described, err := appendTensors(nil, tensors, &f.pinner)
	f.fail(err)
	return described
}

func (f *frame) tensor(tensor *Tensor) *cTensor { return unsafe.SliceData(f.tensors(tensor)) }

// appendWords adds an argument in C's form. A slice becomes two words, its address and its length.
func (f *frame) appendWords(words []uintptr, argument any) []uintptr {
	switch argument := argument.(type) {
	case *handle:
		if err := argument.lock(); err != nil {
			f.fail(err)
			return words
		}
		f.locked = append(f.locked, argument)
		return append(words, argument.address)
	case string:
		return append(words, uintptr(unsafe.Pointer(f.text(argument))))
	case int:
		return append(words, uintptr(f.narrow(argument)))
	}
	switch value := reflect.ValueOf(argument); value.Kind() {
	case reflect.Pointer:
		return append(words, uintptr(f.pin(value.UnsafePointer())))
	case reflect.Slice:
		return append(words, uintptr(f.pin(value.UnsafePointer())), uintptr(value.Len()))
	case reflect.Int32, reflect.Int64:
		return append(words, uintptr(value.Int()))
	default:
		return append(words, uintptr(value.Uint()))
	}
}

// query calls a function that cannot fail, and gives its result.
func (f *frame) query(fn *function, arguments ...any) (uintptr, error) {
	f.fail(loadLibrary())
	var words []uintptr
	for _, argument := range arguments {
		words = f.appendWords(words, argument)
	}
	if f.err != nil {
		return 0, f.err
	}
	if len(words) != fn.arity {
		panic(fmt.Sprintf("bug in kiln: %s takes %d arguments, and is given %d", fn.name, fn.arity, len(words)))
	}
	result, _, _ := purego.SyscallN(fn.address, words...)
	return result, nil
}

// check calls a function that returns a status, supplying its last argument.
func (f *frame) check(fn *function, arguments ...any) error {
	var failure uintptr
	if _, err := f.query(fn, append(arguments, &failure)...); err != nil {
		return err
	}
	return takeError(failure)
}

// query and check suit the calls that pass no pointer inside a struct, and get no borrowed string back.

func query(fn *function, arguments ...any) (uintptr, error) {
	var f frame
	defer f.release()
	return f.query(fn, arguments...)
}

func check(fn *function, arguments ...any) error {
	var f frame
	defer f.release()
	return f.check(fn, arguments...)
}
