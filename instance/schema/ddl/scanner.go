package ddl

import (
	"regexp"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	end     tokenKind = iota // the end of the text, or a semicolon
	word                     // a keyword, number or bare name
	quoted                   // a quoted name
	literal                  // a string
	group                    // a pair of parentheses with all that they hold
	symbol                   // any other character, or text whose quote or parenthesis is never closed
)

type token struct {
	kind tokenKind
	text string
}

// scanner is a position in SQL text. It reads one token ahead, and is copied to look further.
type scanner struct {
	token
	session *Session
	src     string
	// start and pos are the bounds of the current token.
	start, pos int
	// versioned says that pos is inside a comment that the server executed, and versionedAtStart that start is.
	versioned, versionedAtStart bool
}

func newScanner(src string, session *Session) scanner {
	c := scanner{src: src, session: session}
	c.advance()
	return c
}

func (c *scanner) done() bool { return c.kind == end }

// take returns the current token and moves past it, unless it is the end.
func (c *scanner) take() token {
	t := c.token
	if !c.done() {
		c.advance()
	}
	return t
}

// inside returns a scanner over the contents of the current token, which is a group.
func (c *scanner) inside() scanner {
	in := scanner{session: c.session, src: c.src[:c.pos-1], pos: c.start + 1, versioned: c.versionedAtStart}
	in.advance()
	return in
}

func (c *scanner) advance() {
	c.skipBlanks()
	c.start, c.versionedAtStart = c.pos, c.versioned
	c.kind = c.step()
	if c.src[c.start:c.pos] == "(" {
		c.kind = c.closeGroup()
	}
	c.text = c.src[c.start:c.pos]
}

func (c *scanner) closeGroup() tokenKind {
	for depth := 1; depth > 0; {
		c.skipBlanks()
		if c.pos == len(c.src) {
			return symbol
		}
		switch c.src[c.pos] {
		case '(':
			depth++
		case ')':
			depth--
		}
		c.step()
	}
	return group
}

// step moves over one token, taking a parenthesis as a symbol.
func (c *scanner) step() tokenKind {
	if c.pos == len(c.src) {
		return end
	}
	switch b := c.src[c.pos]; {
	case b == '`', b == '"' && c.session.has(modeANSIQuotes):
		return c.stepQuoted(quoted, false)
	case b == '\'', b == '"':
		return c.stepQuoted(literal, !c.session.has(modeNoBackslashEscapes))
	case c.stepFraction():
		return word
	case isWordByte(b):
		for c.pos < len(c.src) && isWordByte(c.src[c.pos]) {
			c.pos++
		}
		return word
	case b == ';':
		c.pos++
		return end
	}
	c.pos++
	return symbol
}

var fraction = regexp.MustCompile(`^(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]\d+)`)

// stepFraction moves over a number that holds a point or a sign. After a name, ".1e" is a dot and another name.
func (c *scanner) stepFraction() bool {
	b := c.src[c.pos]
	if !isDigit(b) && b != '.' {
		return false
	}
	if c.pos > 0 {
		if before := c.src[c.pos-1]; before == '.' || before == '`' || before == '"' || isWordByte(before) {
			return false
		}
	}
	n := len(fraction.FindString(c.src[c.pos:]))
	c.pos += n
	return n > 0
}

func (c *scanner) stepQuoted(kind tokenKind, escapes bool) tokenKind {
	quote := c.src[c.pos]
	for i := c.pos + 1; i < len(c.src); i++ {
		switch b := c.src[i]; {
		case b == '\\' && escapes, b == quote && i+1 < len(c.src) && c.src[i+1] == quote:
			i++
		case b == quote:
			c.pos = i + 1
			return kind
		}
	}
	c.pos = len(c.src)
	return symbol
}

func (c *scanner) skipBlanks() {
	for c.pos < len(c.src) {
		switch rest := c.src[c.pos:]; {
		case rest[0] <= ' ':
			c.pos++
		case rest[0] == '#', strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' '):
			c.skipPast("\n")
		case c.versioned && strings.HasPrefix(rest, "*/"):
			c.pos += 2
			c.versioned = false
		case strings.HasPrefix(rest, "/*"):
			c.pos += 2
			if !c.enterVersioned() {
				c.skipPast("*/")
			}
		default:
			return
		}
	}
}

func (c *scanner) skipPast(mark string) {
	_, after, _ := strings.Cut(c.src[c.pos:], mark)
	c.pos = len(c.src) - len(after)
}

// enterVersioned moves past the "!50100" or "M!100301" that opens a comment, if the server executes that comment.
func (c *scanner) enterVersioned() bool {
	server := c.session.Server
	rest, forMariaDB := strings.CutPrefix(c.src[c.pos:], "M")
	rest, ok := strings.CutPrefix(rest, "!")
	if !ok || forMariaDB && !server.MariaDB {
		return false
	}
	digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
	switch {
	case digits < 5:
		digits = 0
	case digits > 5 && (server.MariaDB || server.Version >= 80034):
		digits = 6
	default:
		digits = 5
	}
	since, _ := strconv.Atoi(rest[:digits]) // no digits: every version
	onlyMySQL := !forMariaDB && since >= 50700 && since <= 99999
	if since > server.Version || onlyMySQL && server.MariaDB {
		return false
	}
	c.pos, c.versioned = len(c.src)-len(rest)+digits, true
	return true
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func isWordByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || isDigit(b) || b == '_' || b == '$' || b >= 0x80
}
