// Calls C, which calls back into Go, which calls C again, twice over.
package main

// #include <unistd.h>
// void c_work(void);
// void c_call_back(int depth);
import "C"

import (
	"os"
	"syscall"
	"time"
)

var sink uint64

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func goWork() {
	for end := cpuTime() + 200*time.Millisecond; cpuTime() < end; {
		for i := uint64(0); i < 1000000; i++ {
			sink = sink*3 + i
		}
	}
}

//export calledBack
func calledBack(depth C.int) {
	if depth > 0 {
		C.c_call_back(depth - 1)
		return
	}
	goWork()
	C.c_work()
}

//go:noinline
func callC(done chan bool) {
	C.c_work()
	done <- true
}

//go:noinline
func callThroughC() {
	C.c_call_back(1)
}

func main() {
	if len(os.Args) > 1 {
		C.usleep(400000)
		return
	}
	done := make(chan bool)
	go callC(done)
	<-done
	callThroughC()
}
