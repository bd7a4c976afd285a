// A suite of benchmarks that compute, allocate and miss the cache.
package suite

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand"
	"regexp"
	"sort"
	"strconv"
	"testing"
)

var sink int

func repeat(b *testing.B, work func()) {
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		work()
	}
}

var numbers = rand.New(rand.NewSource(1)).Perm(1000)
var text = []byte(fmt.Sprint(numbers))

func BenchmarkHash(b *testing.B) {
	repeat(b, func() { sink += int(sha256.Sum256(text)[0]) })
}

func BenchmarkSort(b *testing.B) {
	values := make([]int, len(numbers))
	repeat(b, func() { copy(values, numbers); sort.Ints(values) })
}

func BenchmarkMap(b *testing.B) {
	repeat(b, func() {
		seen := map[int]int{}
		for i, number := range numbers {
			seen[number] = i
		}
		sink += len(seen)
	})
}

func BenchmarkJSON(b *testing.B) {
	encoded, _ := json.Marshal(numbers[:200])
	repeat(b, func() {
		var values []any
		_ = json.Unmarshal(encoded, &values)
	})
}

func BenchmarkRegexp(b *testing.B) {
	pattern := regexp.MustCompile(`\b9\d*7\b`)
	repeat(b, func() { sink += len(pattern.FindAll(text[:1000], -1)) })
}

func BenchmarkFormat(b *testing.B) {
	var out bytes.Buffer
	repeat(b, func() {
		out.Reset()
		for _, number := range numbers[:100] {
			out.WriteString(strconv.FormatFloat(float64(number)/7, 'g', -1, 64))
		}
	})
}

func BenchmarkDeflate(b *testing.B) {
	writer, _ := flate.NewWriter(io.Discard, flate.BestSpeed)
	repeat(b, func() { writer.Reset(io.Discard); writer.Write(text); writer.Close() })
}

var links = func() []uint32 {
	all := make([]uint32, 1<<20)
	for i := range all {
		all[i] = (uint32(i)*1664525 + 1013904223) % (1 << 20)
	}
	return all
}()

func BenchmarkWalk(b *testing.B) {
	at := uint32(0)
	repeat(b, func() {
		for step := 0; step < 1000; step++ {
			at = links[at]
		}
	})
	sink += int(at)
}
