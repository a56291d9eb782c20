package change

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"
)

func TestUnscaledIsTheShortestTwosComplement(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		// Around the powers of two, where another byte or word is needed.
		n := new(big.Int).Lsh(big.NewInt(1-2*random.Int64N(2)), random.UintN(215))
		n.Add(n, big.NewInt(random.Int64N(3)-1))
		scale := random.IntN(31)
		column := Column{Type: "decimal", Declared: fmt.Sprintf("decimal(65,%d)", scale)}
		column.PrepareForQuery("")
		table, err := NewTable("d", "t", []Column{column}, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		text := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		stored, err := table.AppendQueried(table.AppendInsertHead(nil), [][]byte{[]byte(text)})
		if err != nil {
			t.Fatal(err)
		}
		var rows RowReader
		rows.Open(&Event{Kind: Insert, Table: table, Rows: stored})
		rows.Next()

		magnitude := n
		if n.Sign() < 0 {
			magnitude = new(big.Int).Not(n)
		}
		size := magnitude.BitLen()/8 + 1
		want := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
		if got, err := rows.After.AppendUnscaled(nil, 0); err != nil || string(got) != string(want) {
			t.Fatalf("%s: got %x, %v; want %x", text, got, err, want)
		}
		if got, err := rows.After.AppendFixed(nil, 0); err != nil || string(got) != text {
			t.Fatalf("%s: got the text %s, %v", text, got, err)
		}
	}
}
