// Server serves an ONNX model of float32 tensors over HTTP on the loopback interface.
//
//	server [-port 8080] [-device cpu] [-contexts N] MODEL.onnx
//
// POST /run takes and gives tensors by name: {"x": {"shape": [2], "data": [1, 2]}}.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime"
	"time"

	"kiln"
)

func main() {
	port := flag.Int("port", 8080, "on 127.0.0.1; 0 takes a free one")
	device := flag.String("device", "cpu", "to run on")
	contexts := flag.Int("contexts", runtime.GOMAXPROCS(0), "how many requests may run at once")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 || *contexts < 1 {
		log.Fatal("usage: server [-port PORT] [-device NAME] [-contexts 1 or more] MODEL.onnx")
	}

	// Concurrent requests fill the cores, so each run has one thread.
	s, err := newService(flag.Arg(0), kiln.Options{Device: *device, Threads: 1}, *contexts)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving http://%v/run", listener.Addr())
	server := http.Server{Handler: s.routes(), ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}
