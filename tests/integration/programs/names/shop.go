// Go with a method that is named like a compiler's suffix.
package main

import "os"

type cart struct{ sum int }

//go:noinline
func (c *cart) cold(count int) {
	for i := 0; i < count; i++ {
		c.sum += i * i /* add */
	}
}

func main() {
	c := cart{}
	c.cold(len(os.Args))
	os.Exit(c.sum)
}
