package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kiln"
)

const digitsFolder = "../../../../examples/digits/"

func startServer(t *testing.T) *httptest.Server {
	s, err := newService(digitsFolder+"digits.onnx", kiln.Options{Threads: 2, NoDiskCache: true}, 4)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(s.routes())
	t.Cleanup(server.Close)
	return server
}

// readDrawings gives the pixels of the digits from 0 to 9.
func readDrawings(t *testing.T) (drawings [10][]float32) {
	text, err := os.ReadFile(digitsFolder + "drawings.txt")
	if err != nil {
		t.Fatal(err)
	}
	shades := map[rune]float32{'.': 0.3, '+': 0.65, '#': 1}
	for line := range strings.Lines(string(text)) {
		for digit, row := range strings.Split(line, "|")[1:11] {
			for _, character := range row {
				drawings[digit] = append(drawings[digit], shades[character])
			}
		}
	}
	return drawings
}

func post(ctx context.Context, server *httptest.Server, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, "POST", server.URL+"/run", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := server.Client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%d: %s", response.StatusCode, reply)
	}
	return reply, err
}

func classify(ctx context.Context, server *httptest.Server, drawings [][]float32) (digits []int, err error) {
	pixels := tensor{[]int64{int64(len(drawings)), 1, 8, 8}, slices.Concat(drawings...)}
	body, err := json.Marshal(map[string]tensor{"pixels": pixels})
	if err != nil {
		return nil, err
	}
	if body, err = post(ctx, server, body); err != nil {
		return nil, err
	}
	var reply map[string]tensor
	err = json.Unmarshal(body, &reply)
	for row := range slices.Chunk(reply["probabilities"].Data, 10) {
		digits = append(digits, slices.Index(row, slices.Max(row)))
	}
	return digits, err
}

func TestConcurrentClientsGetTheirOwnAnswersWhileTheCollectorRuns(t *testing.T) {
	const clients, requests = 16, 100
	server, drawings := startServer(t), readDrawings(t)
	go func() {
		for t.Context().Err() == nil {
			runtime.GC()
		}
	}()

	var load sync.WaitGroup
	for client := range clients {
		load.Go(func() {
			for i := range requests {
				from := (client + i) % 10
				to := min(from+1+i%3, 10)
				if i%10 == 0 {
					// This client hangs up at some point of its request, which must harm no other.
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*50*time.Microsecond)
					classify(ctx, server, drawings[:])
					cancel()
				}
				got, err := classify(t.Context(), server, drawings[from:to])
				if want := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}[from:to]; err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v and %v, want %v", got, err, want)
					return
				}
			}
		})
	}
	load.Wait()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	t.Logf("%d collections", stats.NumGC)
}

func TestABadRequestIsToldItsFault(t *testing.T) {
	server := startServer(t)
	for body, words := range map[string]string{
		`{"pixels"`: "EOF",
		`{}`:        `"pixels" is missing`,
		`{"pixels": {"shape": [1, 1, 8, 8], "data": [1]}}`: "needs 256 bytes",
		`{"pixels": {"shape": [-1], "data": [1]}}`:         "negative size",
	} {
		_, err := post(t.Context(), server, []byte(body))
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "400") || !strings.Contains(text, words) {
			t.Errorf("%s gives %v, want 400 with %q", body, err, words)
		}
	}
}
