package kiln

// A builder keeps its first error and then does nothing more, so that calls can nest like the formula that they spell.
type builder struct {
	handle handle
	err    error
}

// Err gives the first error of any call so far.
func (b *builder) Err() error { return b.err }

// addIn calls a function whose first argument is the builder's handle, and releases the frame.
func (b *builder) addIn(f *frame, fn *function, arguments ...any) {
	defer f.release()
	if b.err == nil {
		b.err = f.check(fn, append([]any{&b.handle}, arguments...)...)
	}
}

func (b *builder) add(fn *function, arguments ...any) { b.addIn(new(frame), fn, arguments...) }
