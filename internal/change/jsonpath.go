package change

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// A pathLeg is one step of a JSON path: .key, ."key", [2], [last] or [last-2].
type pathLeg struct {
	isKey   bool
	key     []byte
	index   int
	fromEnd bool
}

// parsePath reads a path as the server writes it into a diff, with no spaces or wildcards.
func parsePath(path []byte) (legs []pathLeg, ok bool) {
	path, ok = bytes.CutPrefix(path, []byte("$"))
	for ok && len(path) > 0 {
		var leg pathLeg
		switch path[0] {
		case '.':
			leg.isKey = true
			leg.key, path, ok = cutKey(path[1:])
		case '[':
			leg, path, ok = cutIndex(path[1:])
		default:
			ok = false
		}
		legs = append(legs, leg)
	}
	return legs, ok
}

func cutKey(path []byte) (key, rest []byte, ok bool) {
	if bytes.HasPrefix(path, []byte(`"`)) {
		var unquoted string
		decoder := json.NewDecoder(bytes.NewReader(path))
		err := decoder.Decode(&unquoted)
		return []byte(unquoted), path[decoder.InputOffset():], err == nil
	}
	end := bytes.IndexAny(path, ".[")
	if end < 0 {
		end = len(path)
	}
	return path[:end], path[end:], end > 0
}

func cutIndex(path []byte) (leg pathLeg, rest []byte, ok bool) {
	number, rest, ok := bytes.Cut(path, []byte("]"))
	if string(number) == "last" {
		return pathLeg{fromEnd: true}, rest, ok
	}
	number, leg.fromEnd = bytes.CutPrefix(number, []byte("last-"))
	index, err := strconv.ParseUint(string(number), 10, 32)
	leg.index = int(index)
	return leg, rest, ok && err == nil
}
