// Spends its time where Go's runtime leaves a goroutine's stack, one kind after another.
package main

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

var sink uint64

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func mix(x uint64) uint64 {
	return x*x*6364136223846793005 + x/(sink|1) // mix
}

//go:noinline
func compute() {
	x := sink
	for i := 0; i < 200000; i++ {
		x = mix(x) // compute
	}
	sink = x
}

//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

var trace [4096]byte

//go:noinline
func useSystemStack() {
	for i := 0; i < 200; i++ {
		runtime.Stack(trace[:], false)
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func growStacks() {
	done := make(chan int)
	for i := 0; i < 20; i++ {
		go func() { done <- descend(500) }()
		<-done
	}
}

//go:noinline
func raiseSignals() {
	runtime.LockOSThread()
	for i := 0; i < 200; i++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1)
	}
	runtime.UnlockOSThread()
}

//go:noinline
func repeat(work func(), done chan bool) {
	for end := cpuTime() + 250*time.Millisecond; cpuTime() < end; {
		work()
	}
	done <- true
}

func main() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	done := make(chan bool)
	for _, work := range []func(){compute, readClock, useSystemStack, growStacks, raiseSignals} {
		go repeat(work, done)
		<-done
	}
}
