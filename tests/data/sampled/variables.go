// Prints its environment, and the page size, which Go takes from the auxiliary vector.
package main

import "os"

func main() {
	for _, entry := range os.Environ() {
		println(entry)
	}
	println(os.Getpagesize())
}
