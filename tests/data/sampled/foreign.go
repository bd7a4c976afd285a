// Spins in several goroutines of a program that is linked dynamically, and then starts a child.
package main

import (
	"os"
	"syscall"
)

var sums [2]int

//go:noinline
func spin(slot int, done chan bool) {
	for i := 0; i < 100_000_000; i++ {
		sums[slot] += i % 7
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go spin(0, done)
	go spin(1, done)
	<-done
	<-done
	println(sums[0], sums[1])
	syscall.Exec(os.Args[1], os.Args[1:], os.Environ())
}
