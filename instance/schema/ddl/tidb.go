package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // gives the parser its literals without the rest of TiDB
	"github.com/pingcap/tidb/pkg/parser/types"
)

var parsers = sync.Pool{New: func() any { return parser.New() }}

// parse fills in the spec from a type and its attributes, as the pre-pass left them.
func (s *columnSpec) parse(definition string, session *Session) error {
	column, err := parseColumn(definition, session)
	if err != nil {
		return fmt.Errorf("cannot read %.80q as a type with its attributes: %w", strings.TrimSpace(definition), err)
	}
	t := column.Tp
	s.name = cmp.Or(s.name, types.TypeStr(t.GetType()))
	s.length, s.scale = int64(t.GetFlen()), t.GetDecimal()
	s.unsigned, s.zerofill = mysql.HasUnsignedFlag(t.GetFlag()), mysql.HasZerofillFlag(t.GetFlag())
	s.members = t.GetElems()
	if t.GetCharset() == binaryCharset {
		s.charset.choose(binaryCharset)
	} else if s.binary = mysql.HasBinaryFlag(t.GetFlag()); s.binary && !s.charset.collated {
		s.charset.collate(true)
	}
	for _, option := range column.Options {
		switch option.Tp {
		case ast.ColumnOptionAutoIncrement:
			s.null, s.autoIncrement = nullForbidden, true
		case ast.ColumnOptionNotNull:
			s.null = nullForbidden
		case ast.ColumnOptionNull:
			s.null = nullAllowed
		case ast.ColumnOptionPrimaryKey:
			s.key = true
		default:
		}
	}
	return nil
}

var errSyntax = errors.New("unknown syntax")

func parseColumn(definition string, session *Session) (column *ast.ColumnDef, err error) {
	defer func() {
		if recover() != nil {
			err = errSyntax
		}
	}()
	p, _ := parsers.Get().(*parser.Parser)
	defer parsers.Put(p)
	// These bits have the same places in the parser's modes.
	p.SetSQLMode(mysql.SQLMode(session.SQLMode & (modeRealAsFloat | modeNoBackslashEscapes)))
	node, err := p.ParseOneStmt("CREATE TABLE t (c "+definition+")", "", "")
	// The parser's own message points into this text, which nobody else has seen.
	if table, ok := node.(*ast.CreateTableStmt); err == nil && ok && len(table.Cols) == 1 {
		return table.Cols[0], nil
	}
	return nil, errSyntax
}
