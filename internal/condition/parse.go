// Package condition tests rows against a subset of MySQL's WHERE clause, which docs/filters.md states.
// Parse checks what can be checked without a table, and Bind the rest. Testing a row allocates nothing.
package condition

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"
)

// Condition is immutable, and may be bound to any number of tables.
type Condition struct{ root node }

// Equal reports whether two conditions make the same tests in the same order, however they were spaced and quoted.
func (c *Condition) Equal(other *Condition) bool { return reflect.DeepEqual(c.root, other.root) }

// A node is a test of a column, or joins others. NOT has been pushed down into the tests. So nothing
// above them tells SQL's unknown from false, and a test that meets NULL can simply fail.
type node struct {
	kind     nodeKind
	children []node

	column   string
	operands []operand
	// accepts holds the outcomes with which the test passes. Those of a test with no order are equal and unequal.
	accepts outcomes
	// binary compares text by its bytes.
	binary bool
	escape byte
}

type nodeKind uint8

const (
	allOf nodeKind = iota
	anyOf
	comparison
	in
	like
	isNull
)

type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
	unequal = less | greater
)

var operators = map[opcode.Op]outcomes{
	opcode.EQ: equal, opcode.NE: unequal, opcode.LT: less, opcode.LE: less | equal, opcode.GT: greater, opcode.GE: greater | equal,
}

func (o outcomes) ordered() bool { return o != equal && o != unequal }

type operand struct {
	kind operandKind
	// text is a column's name, a number's plain digits, or the bytes of a string.
	text   string
	binary bool
}

type operandKind uint8

const (
	columnName operandKind = iota
	numberLiteral
	stringLiteral
	hexLiteral
)

// Parse reads a condition.
func Parse(text string) (_ *Condition, err error) {
	defer func() {
		if recover() != nil { // the parser's way to refuse a very long number
			err = errors.New("it cannot be read; shorten any number of over 65 digits")
		}
	}()
	statement, err := parser.New().ParseOneStmt("DO "+text, "", "") // unlike WHERE, DO lets no clause follow
	do, isDo := statement.(*ast.DoStmt)
	if err != nil {
		_, place, _ := strings.Cut(err.Error(), " near ")
		return nil, fmt.Errorf("it is not SQL at %s; write it as it would follow WHERE, with `backticks` around a name that is a keyword", strings.TrimSpace(place))
	} else if !isDo || len(do.Exprs) != 1 {
		return nil, errors.New("it is a list; join its parts with AND or OR")
	}
	root, err := read(do.Exprs[0])
	if err != nil {
		return nil, err
	}
	return &Condition{root}, nil
}

func read(expression ast.ExprNode) (node, error) {
	switch e := expression.(type) {
	case *ast.ParenthesesExpr:
		return read(e.Expr)
	case *ast.ColumnNameExpr:
		return readTest(node{kind: comparison, accepts: unequal}, e, ast.NewValueExpr(0, "", ""))
	case *ast.UnaryOperationExpr:
		if e.Op == opcode.Not || e.Op == opcode.Not2 {
			n, err := read(e.V)
			return n.negatedIf(true), err
		}
	case *ast.BinaryOperationExpr:
		if accepts, compares := operators[e.Op]; compares {
			return readTest(node{kind: comparison, accepts: accepts}, e.L, e.R)
		} else if e.Op == opcode.LogicAnd || e.Op == opcode.LogicOr {
			return readJoin(e)
		}
	case *ast.BetweenExpr:
		n, err := readBetween(e)
		return n.negatedIf(e.Not), err
	case *ast.IsNullExpr:
		n, err := readTest(node{kind: isNull, accepts: equal}, e.Expr)
		return n.negatedIf(e.Not), err
	case *ast.PatternInExpr:
		if e.Sel == nil {
			n, err := readTest(node{kind: in, accepts: equal}, e.Expr, e.List...)
			return n.negatedIf(e.Not), err
		}
	case *ast.PatternLikeOrIlikeExpr:
		if e.IsLike {
			n, err := readTest(node{kind: like, accepts: equal, escape: e.Escape}, e.Expr, e.Pattern)
			return n.negatedIf(e.Not), err
		}
	}
	return node{}, unsupported(expression)
}

func unsupported(expression ast.ExprNode) error {
	var text strings.Builder
	_ = expression.Restore(format.NewRestoreCtx(format.RestoreStringSingleQuotes|format.RestoreStringWithoutCharset, &text)) // what it has written will do
	return fmt.Errorf("%s is not supported; use plain column names and literals with = <> < <= > >=, IN, BETWEEN, LIKE, IS NULL, AND, OR and NOT", text.String())
}

func (n node) negatedIf(negate bool) node {
	switch {
	case !negate:
	case n.kind == allOf:
		n.kind = anyOf
	case n.kind == anyOf:
		n.kind = allOf
	default:
		n.accepts ^= equal | unequal
	}
	for i := 0; negate && i < len(n.children); i++ {
		n.children[i] = n.children[i].negatedIf(true)
	}
	return n
}

func readJoin(e *ast.BinaryOperationExpr) (node, error) {
	left, err := read(e.L)
	if err != nil {
		return node{}, err
	}
	right, err := read(e.R)
	if e.Op == opcode.LogicOr {
		return node{kind: anyOf, children: []node{left, right}}, err
	}
	return node{kind: allOf, children: []node{left, right}}, err
}

func readBetween(e *ast.BetweenExpr) (node, error) {
	from, err := readTest(node{kind: comparison, accepts: greater | equal}, e.Expr, e.Left)
	if err != nil {
		return node{}, err
	}
	to, err := readTest(node{kind: comparison, accepts: less | equal}, e.Expr, e.Right)
	from.binary, to.binary = from.binary || to.binary, from.binary || to.binary
	return node{kind: allOf, children: []node{from, to}}, err
}

// readTest gives a test its column and operands.
func readTest(n node, subject ast.ExprNode, others ...ast.ExprNode) (node, error) {
	var all []operand
	for _, e := range append([]ast.ExprNode{subject}, others...) {
		o, err := readOperand(e)
		if err != nil {
			return node{}, err
		}
		all, n.binary = append(all, o), n.binary || o.binary
	}
	if n.kind == comparison && all[0].kind != columnName {
		if slices.Reverse(all); n.accepts.ordered() {
			n.accepts ^= unequal
		}
	}
	n.column, n.operands = all[0].text, all[1:]
	switch {
	case all[0].kind != columnName:
		return node{}, fmt.Errorf("%q is a literal where a column is needed; write a column's name bare, or in `backticks`", all[0].text)
	case n.kind != comparison && slices.ContainsFunc(n.operands, func(o operand) bool { return o.kind == columnName }):
		return node{}, fmt.Errorf("IN and LIKE take only literals after %s; put text in 'quotes', and compare columns with =", n.column)
	}
	return n, nil
}

func readOperand(expression ast.ExprNode) (operand, error) {
	switch e := expression.(type) {
	case *ast.ParenthesesExpr:
		return readOperand(e.Expr)
	case *ast.ColumnNameExpr:
		if e.Name.Table.O == "" {
			return operand{kind: columnName, text: e.Name.Name.O}, nil
		}
	case *ast.FuncCastExpr:
		if e.FunctionType == ast.CastBinaryOperator {
			o, err := readOperand(e.Expr)
			o.binary = true
			return o, err
		}
	case *ast.UnaryOperationExpr:
		if o, err := readOperand(e.V); err == nil && e.Op == opcode.Minus && o.kind == numberLiteral && o.text[0] != '-' {
			o.text = "-" + o.text
			return o, nil
		}
	case *driver.ValueExpr:
		switch value := e.GetValue().(type) {
		case nil:
			return operand{}, errors.New("a comparison with NULL is never true; write IS NULL or IS NOT NULL")
		case int64, uint64, *driver.MyDecimal:
			return operand{kind: numberLiteral, text: fmt.Sprint(value)}, nil
		case float64:
			return operand{kind: numberLiteral, text: strconv.FormatFloat(value, 'f', -1, 64)}, nil
		case string:
			return operand{kind: stringLiteral, text: value, binary: e.Type.GetCharset() == "binary"}, nil
		case driver.BinaryLiteral:
			return operand{kind: hexLiteral, text: string(value)}, nil
		}
	}
	return operand{}, unsupported(expression)
}
