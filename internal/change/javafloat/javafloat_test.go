package javafloat_test

import (
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/internal/change/javafloat"
)

func TestMatchesJDK17(t *testing.T) {
	vectors, err := os.ReadFile("testdata/jdk17.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(vectors)), "\n")[1:] {
		words := strings.Fields(line)
		size := map[string]int{"float": 32, "double": 64}[words[0]]
		f, err := strconv.ParseFloat(words[1], size)
		if got := string(javafloat.Append(nil, f, size)); err != nil || got != words[2] {
			t.Errorf("%s: got %s, %v", line, got, err)
		}
	}
}

func TestTextReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		for size, f := range map[int]float64{32: float64(math.Float32frombits(random.Uint32())), 64: math.Float64frombits(random.Uint64())} {
			text := string(javafloat.Append(nil, f, size))
			if got, err := strconv.ParseFloat(text, size); err != nil || got != f && !math.IsNaN(f) {
				t.Fatalf("%x in %d bits gives %s", f, size, text)
			}
		}
	}
}
