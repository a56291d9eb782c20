package faults

import (
	"errors"
	"strconv"
	"testing"
)

func rows(numbers ...int) (all []Row) {
	for _, n := range numbers {
		all = append(all, Row{numberColumn: strconv.Itoa(n), widthColumn: "5", paddingColumn: "", "a": label("a", n), "b": label("b", n)})
	}
	return all
}

func spoiled(spoil func(Row)) []Row {
	all := rows(1, 2, 3, 4)
	spoil(all[2])
	return all
}

func TestCheckerFindsWhatIsPlanted(t *testing.T) {
	for name, c := range map[string]struct {
		stream []Row
		want   error
	}{
		"nothing":                {rows(1, 2, 3, 4), nil},
		"a replay":               {rows(1, 2, 3, 2, 3, 3, 4), nil},
		"first row lost":         {rows(2, 3, 4), ErrLoss},
		"middle row lost":        {rows(1, 2, 4), ErrLoss},
		"last row lost":          {rows(1, 2, 3), ErrLoss},
		"two rows swapped":       {rows(1, 3, 2, 4), ErrLoss},
		"a stale row":            {rows(1, 2, 3, 1, 4), ErrOrder},
		"a stale row comes last": {rows(1, 2, 3, 4, 2), ErrLoss},
		"names swapped":          {spoiled(func(r Row) { r["a"], r["b"] = r["b"], r["a"] }), ErrColumns},
		"an old name":            {spoiled(func(r Row) { r["old"] = r["a"]; delete(r, "a") }), ErrColumns},
		"a column missing":       {spoiled(func(r Row) { delete(r, "a") }), ErrColumns},
	} {
		var checker Checker
		checker.Add(c.stream...)
		if err := checker.Reached(4); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
