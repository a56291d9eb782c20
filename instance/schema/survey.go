package schema

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// unsettled is why a table is unknown when DDL on it ran while the definitions were being read. Asking again cures it.
const unsettled = "it was being changed while its definition was read"

// survey is what today's definitions and the DDL in the binlog prove about the past.
type survey struct {
	from change.Boundary
	// initial holds the definitions at the position that was asked about.
	initial model.Definitions
	// statements are the DDL since, and today holds what they led to.
	statements []*Statement
	today      model.Definitions
	// later holds the result of each statement since, oldest first: in any other order, each would move all that a history has of its table.
	later []revision
	// blurredBy names the earliest statement that left a table's columns known by name only.
	blurredBy map[model.Name]string
}

// survey reads today's definitions and undoes, newest first, the DDL that the binlog holds after a position.
// Reading starts at from, which is not after it.
func (t *Tracker) survey(ctx context.Context, from change.Boundary, at change.Position) (*survey, error) {
	before, err := t.server.CommittedEnd(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{from: from, blurredBy: map[model.Name]string{}}
	err = t.server.Query(ctx, func(conn *client.Conn) (err error) {
		s.initial, err = live.Read(conn, t.dialect)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the table definitions: %w", err)
	}
	after, err := t.server.End(ctx)
	if err != nil {
		return nil, err
	}
	statements, err := t.statementsBetween(ctx, from, after)
	if err != nil {
		return nil, err
	}
	for _, statement := range slices.Backward(statements) {
		switch parsed := statement.Parse(); {
		case statement.At.Compare(at) <= 0:
		case statement.At.Compare(before) >= 0:
			s.initial.Update(unknowns(parsed, t.dialect, unsettled))
			if parsed.Subject.Table == "" && parsed.Subject.Schema != "" {
				s.initial[t.dialect.Fold(parsed.Subject)] = &model.Definition{Unknown: unsettled}
			}
		default:
			if s.today == nil {
				s.today = maps.Clone(s.initial)
			}
			s.undo(statement, parsed)
		}
	}
	s.statements = statements
	slices.Reverse(s.later)
	return s, nil
}

func (t *Tracker) statementsBetween(ctx context.Context, from change.Boundary, end change.Position) (statements []*Statement, err error) {
	if from.File != "" && from.Compare(end) >= 0 {
		return nil, nil
	}
	for e, err := range t.server.Scan(ctx, from) {
		if err != nil {
			return nil, err
		}
		if !e.IsStatement() {
			if e.Closes && e.End().Compare(end) >= 0 {
				break
			}
			continue
		}
		statement, err := t.Statement(e)
		if err != nil {
			return nil, err
		}
		if statement != nil && statement.At.Compare(end) < 0 && statement.Parse().ChangesDefinitions() {
			statements = append(statements, statement)
		}
	}
	return statements, nil
}

func (s *survey) undo(statement *Statement, parsed *ddl.Statement) {
	obstacle := fmt.Sprintf("the later statement %q at %s cannot be undone", excerpt(statement.SQL), statement.At)
	changes := parsed.Undo(s.initial)
	var inherited []string
	for _, c := range changes {
		switch after := s.initial[c.Name]; {
		case after == nil:
		case after.Unknown == "":
			s.later = append(s.later, statement.revision(c.Name, after))
		default:
			inherited = append(inherited, after.Unknown)
		}
	}
	for i, c := range changes {
		switch {
		case c.Definition == nil || slices.Contains(inherited, c.Definition.Unknown):
		case c.Definition.Unknown != "":
			changes[i].Definition = &model.Definition{Unknown: obstacle}
		case doubts(c.Definition) > doubts(s.initial[c.Name]):
			s.blurredBy[c.Name] = obstacle
		}
	}
	s.initial.Update(changes)
}

func (s *survey) revisions() []revision {
	revisions := make([]revision, 0, len(s.initial)+len(s.later))
	for name, definition := range s.initial {
		revisions = append(revisions, newRevision(name, change.Position{}, definition))
	}
	return append(revisions, s.later...)
}

// whyMissing explains a table that the survey did not find.
func (s *survey) whyMissing(name model.Name) string {
	if database := s.initial[model.Name{Schema: name.Schema}]; database != nil && database.Unknown != "" {
		return database.Unknown
	}
	return "the source does not show it; the account may lack SELECT on it"
}

// unknowns marks every table that a statement names as unknown.
func unknowns(parsed *ddl.Statement, server model.Server, reason string) (changes []model.Change) {
	for _, name := range parsed.Tables {
		changes = append(changes, model.Change{Name: server.Fold(name), Definition: &model.Definition{Unknown: reason}})
	}
	return changes
}
