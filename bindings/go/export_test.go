package kiln

// RepeatSource is the benchmark's plain C caller.
const RepeatSource = `
kiln_status repeat(__typeof__(kiln_run)* run, int calls, kiln_context* context, kiln_tensor* x, kiln_tensor* y) {
  kiln_status status = KILN_OK;
  kiln_error* error;
  while (calls-- > 0 && status == KILN_OK) status = run(context, x, 1, y, 1, 0, &error);
  return status;
}
`

// RepeatInC calls the compiled RepeatSource.
func (c *Context) RepeatInC(repeat uintptr, calls int, input, output *Tensor) Status {
	var f frame
	defer f.release()
	fn := &function{name: "repeat", arity: 5, address: repeat}
	status, err := f.query(fn, kilnRun.address, calls, &c.handle, f.tensor(input), f.tensor(output))
	if err != nil {
		panic(err)
	}
	return Status(status)
}
