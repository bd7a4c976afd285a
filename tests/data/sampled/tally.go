// A method, an inlined function and a second goroutine.
package main

import (
	"os"
	"strconv"
)

type tally struct{ sum int }

func mix(a, b int) int { return a*31 ^ b }

//go:noinline
func (t *tally) count(steps int) {
	for i := 0; i < steps; i++ {
		t.sum = mix(t.sum, i)
	}
}

func main() {
	steps, _ := strconv.Atoi(os.Args[1])
	done := make(chan bool)
	go func() {
		new(tally).count(steps)
		done <- true
	}()
	new(tally).count(steps)
	<-done
}
