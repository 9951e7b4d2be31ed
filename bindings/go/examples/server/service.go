package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"kiln"
)

const maxRequestBytes = 64 << 20

type tensor struct {
	Shape []int64   `json:"shape"`
	Data  []float32 `json:"data"`
}

type service struct {
	inputs, outputs []kiln.ValueInfo
	idle            chan *kiln.Context
}

func newService(path string, options kiln.Options, contexts int) (*service, error) {
	runtime, err := kiln.NewRuntime(options)
	if err != nil {
		return nil, err
	}
	defer runtime.Close()
	model, err := runtime.Load(path)
	if err != nil {
		return nil, err
	}
	defer model.Close() // the contexts keep it alive

	s := &service{idle: make(chan *kiln.Context, contexts)}
	if s.inputs, err = model.Inputs(); err != nil {
		return nil, err
	}
	if s.outputs, err = model.Outputs(); err != nil {
		return nil, err
	}
	for range contexts {
		c, err := model.NewContext()
		if err != nil {
			return nil, err
		}
		s.idle <- c
	}
	return s, nil
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /run", s.serveRun)
	return http.MaxBytesHandler(mux, maxRequestBytes)
}

func (s *service) serveRun(w http.ResponseWriter, r *http.Request) {
	var request map[string]tensor
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply, err := s.answer(r.Context(), request)
	switch {
	case errors.Is(err, kiln.ErrInvalidArgument), errors.Is(err, kiln.ErrOutOfRange):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Write(reply)
	}
}

func (s *service) answer(ctx context.Context, request map[string]tensor) ([]byte, error) {
	var inputs []*kiln.Tensor
	for _, input := range s.inputs {
		given, ok := request[input.Name]
		if !ok {
			return nil, &kiln.Error{Status: kiln.ErrInvalidArgument, Message: fmt.Sprintf("input %q is missing", input.Name)}
		}
		inputs = append(inputs, kiln.NewTensor(given.Data, given.Shape...))
	}
	outputs, err := s.run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		defer output.Close()
	}

	reply := map[string]tensor{}
	for i, output := range outputs {
		data, err := kiln.Data[float32](output)
		if err != nil {
			return nil, fmt.Errorf("output %q: %v", s.outputs[i].Name, err)
		}
		reply[s.outputs[i].Name] = tensor{output.Shape(), data}
	}
	return json.Marshal(reply)
}

// run waits for an idle context. A client that hangs up ends the wait or the run.
func (s *service) run(ctx context.Context, inputs []*kiln.Tensor) ([]*kiln.Tensor, error) {
	select {
	case c := <-s.idle:
		defer func() { s.idle <- c }()
		return c.Run(ctx, inputs)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
