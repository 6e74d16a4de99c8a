// A library for a C program, which calls it on two threads. It calls C in turn.
package main

// void c_work(void);
import "C"

//export enter
func enter() {
	C.c_work()
}

func main() {}
