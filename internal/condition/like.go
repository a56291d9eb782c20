package condition

import "unicode/utf8"

// A pattern is what follows LIKE: the bytes of a key, and wildcards.
type pattern struct {
	parts []int16
	// bytewise makes _ stand for a byte, and not a character.
	bytewise bool
}

const (
	anyOne = -1 - iota
	anyRun
)

func newPattern(text string, escape byte, key keyFunc, bytewise bool) pattern {
	p := pattern{bytewise: bytewise}
	for rest := []byte(text); len(rest) > 0; {
		escaped := rest[0] == escape && len(rest) > 1
		if escaped {
			rest = rest[1:]
		}
		unit := rest[:p.unit(rest)]
		switch rest = rest[len(unit):]; {
		case unit[0] == '%' && !escaped:
			p.parts = append(p.parts, anyRun)
		case unit[0] == '_' && !escaped:
			p.parts = append(p.parts, anyOne)
		default:
			for _, b := range key(nil, unit) {
				p.parts = append(p.parts, int16(b))
			}
		}
	}
	return p
}

func (p pattern) unit(text []byte) int {
	if p.bytewise {
		return 1
	}
	_, size := utf8.DecodeRune(text)
	return size
}

// matches goes back only to the latest %, so its time is at most the product of the two lengths.
func (p pattern) matches(text []byte) bool {
	parts := p.parts
	var afterRun []int16
	var runEnd []byte
	for len(text) > 0 || len(parts) > 0 {
		switch both := len(text) > 0 && len(parts) > 0; {
		case len(parts) > 0 && parts[0] == anyRun:
			if parts = parts[1:]; len(parts) == 0 {
				return true
			}
			afterRun, runEnd = parts, text
		case both && parts[0] == anyOne:
			parts, text = parts[1:], text[p.unit(text):]
		case both && parts[0] == int16(text[0]):
			parts, text = parts[1:], text[1:]
		case len(runEnd) > 0:
			runEnd = runEnd[p.unit(runEnd):]
			parts, text = afterRun, runEnd
		default:
			return false
		}
	}
	return true
}
