package condition

import (
	"bytes"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// column reads one column's values, and the literals that they are compared with.
type column struct {
	*change.Column
	index  int
	domain change.Domain
	labels []string
	// decimals is the D of FLOAT(M,D), or -1.
	decimals int
}

// Find returns the index of a column. As in MySQL, the case of its name does not matter.
func Find(table *change.Table, name string) (int, error) {
	i := slices.IndexFunc(table.Columns, func(c change.Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return i, fmt.Errorf("the table has no column %s; if it was renamed or is misspelt, write its present name", name)
	}
	return i, nil
}

func findColumn(table *change.Table, name string) (*column, error) {
	i, err := Find(table, name)
	if err != nil {
		return nil, err
	}
	c := &column{Column: &table.Columns[i], index: i, domain: table.Domain(i), decimals: -1}
	if c.domain == change.Enums || c.domain == change.Sets {
		c.labels = c.Members()
	} else if _, scale, fixed := strings.Cut(c.Declared, ","); fixed && c.domain == change.Floats {
		_, _ = fmt.Sscanf(scale, "%d", &c.decimals) // the server wrote it
	}
	return c, nil
}

func (c *column) String() string { return fmt.Sprintf("column %s (%s)", c.Name, c.Declared) }

// family is the same for columns that can be compared with each other.
func (c *column) family() change.Domain {
	switch c.domain {
	case change.Floats, change.Years:
		return change.Exact
	case change.Bytes, change.Enums, change.Sets:
		return change.Texts
	}
	return c.domain
}

// appendText appends the value in the form that a keyFunc takes.
func (c *column) appendText(dst []byte, image *change.Image) ([]byte, error) {
	switch c.domain {
	case change.Floats: // the shortest digits keep the order of the values
		return strconv.AppendFloat(dst, image.Float(c.index), 'f', c.decimals, 64), nil
	case change.Bytes:
		return image.AppendBytes(dst, c.index)
	case change.Enums, change.Sets:
		return c.appendLabels(dst, image.Choice(c.index))
	}
	return image.AppendText(dst, c.index)
}

func (c *column) appendLabels(dst []byte, choice uint64) ([]byte, error) {
	switch {
	case choice == 0:
		return dst, nil
	case c.domain == change.Enums && choice <= uint64(len(c.labels)):
		return append(dst, c.labels[choice-1]...), nil
	case c.domain == change.Enums || bits.Len64(choice) > len(c.labels):
		return dst, fmt.Errorf("%s has no label for the value %d; give the table's definition as docs/schema-history.md says", c, choice)
	}
	for ; choice != 0; choice &= choice - 1 {
		dst = append(append(dst, c.labels[bits.TrailingZeros64(choice)]...), ',')
	}
	return dst[:len(dst)-1], nil
}

var (
	numberSyntax = regexp.MustCompile(`^-?\d{1,400}(\.\d+)?$`)
	shortYear    = regexp.MustCompile(`^0*[1-9]\d?(\.\d+)?$`)
	dateSyntax   = regexp.MustCompile(`^\d{4}-\d\d-\d\d( ([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?)?$`)
	timeSyntax   = regexp.MustCompile(`^-?\d{1,3}:[0-5]\d:[0-5]\d(\.\d{1,6})?$`)
	uuidSyntax   = regexp.MustCompile(`^(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$`)
)

// keyOf refuses a literal that the server would convert by guessing, or that could only be a slip.
func (c *column) keyOf(literal operand, key keyFunc) ([]byte, error) {
	text, quoted := literal.text, literal.kind == stringLiteral
	var fits bool
	var remedy string
	switch c.domain {
	case change.Exact, change.Floats:
		fits, remedy = literal.kind != hexLiteral && numberSyntax.MatchString(text), "a decimal number"
		if n, err := strconv.ParseFloat(text, 64); c.domain == change.Floats && err == nil {
			text = strconv.FormatFloat(n, 'f', -1, 64)
		}
	case change.Years:
		fits, remedy = literal.kind != hexLiteral && numberSyntax.MatchString(text) && !shortYear.MatchString(text), "a year of four digits"
	case change.Dates:
		fits, remedy = quoted && dateSyntax.MatchString(text) && isDay(text[:len(time.DateOnly)]), "a date such as '2024-12-31' or '2024-12-31 23:59:59.5'"
	case change.Times:
		fits, remedy = quoted && timeSyntax.MatchString(text), "a time such as '23:59:59'"
	case change.Bytes:
		fits, remedy = literal.kind != numberLiteral, "'text' or x'00ff'"
	case change.Enums, change.Sets:
		fits, remedy = quoted && c.canHold(text, key), "its labels in 'quotes', those of a SET in their order and joined by commas"
	default:
		if fits, remedy = quoted, "text in 'quotes'"; c.Type == "uuid" {
			fits, remedy = uuidSyntax.MatchString(text), "a UUID with its hyphens, in 'quotes'"
		}
	}
	if !fits {
		return nil, fmt.Errorf("%q does not fit %s; write %s", literal.text, c, remedy)
	}
	return key(nil, []byte(text)), nil
}

func isDay(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil || strings.HasPrefix(zeroDate, text)
}

// canHold reports whether an ENUM or SET has such a value.
func (c *column) canHold(text string, key keyFunc) bool {
	wanted := []string{text}
	if c.domain == change.Sets {
		wanted = strings.Split(text, ",")
	}
	for _, label := range c.labels {
		if len(wanted) > 0 && bytes.Equal(key(nil, []byte(label)), key(nil, []byte(wanted[0]))) {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0 || text == ""
}

// keyFor chooses how a test compares the column's values.
func (c *column) keyFor(n *node, bytewise, caseSensitive bool) (keyFunc, error) {
	switch family := c.family(); {
	case family == change.Opaque:
		return nil, fmt.Errorf("%s can be tested only with IS NULL; test a generated column in its place", c)
	case family != change.Texts && (n.kind == like || n.binary):
		return nil, fmt.Errorf("%s is not text, which LIKE and BINARY need; use a comparison or BETWEEN", c)
	case family == change.Dates:
		return dateKey, nil
	case family != change.Texts:
		return numberKey, nil
	case bytewise:
		return bytesKey, nil
	case n.accepts.ordered():
		return nil, fmt.Errorf("the order of %s depends on its collation; write BINARY %s to order it by code point, or use IN or LIKE", c, c.Name)
	case n.kind == like && caseSensitive:
		return bytesKey, nil
	case n.kind == like:
		return foldedKey, nil
	case caseSensitive:
		return unpaddedKey, nil
	}
	return textKey, nil
}
