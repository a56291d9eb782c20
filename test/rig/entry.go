package rig

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
)

// Entry is a canalpb.Entry with its storeValue decoded into one of Begin, Change and End.
type Entry struct {
	Header *canalpb.Header
	Begin  *canalpb.TransactionBegin
	Change *canalpb.RowChange
	End    *canalpb.TransactionEnd
}

// NewEntry returns an entry of the given type, and its still empty storeValue.
func NewEntry(header *canalpb.Header, kind canalpb.EntryType) (Entry, proto.Message) {
	e := Entry{Header: header}
	switch kind {
	case canalpb.EntryType_TRANSACTIONBEGIN:
		e.Begin = new(canalpb.TransactionBegin)
		return e, e.Begin
	case canalpb.EntryType_TRANSACTIONEND:
		e.End = new(canalpb.TransactionEnd)
		return e, e.End
	default:
		e.Change = new(canalpb.RowChange)
		return e, e.Change
	}
}

// DecodeBatch decodes every entry, and insists on the fields that some clients have no default for.
func DecodeBatch(messages *canalpb.Messages) (Batch, error) {
	batch := Batch{ID: messages.GetBatchId()}
	for _, encoded := range messages.Messages {
		var outer canalpb.Entry
		if err := proto.Unmarshal(encoded, &outer); err != nil {
			return batch, err
		}
		if outer.Header == nil || outer.EntryType == nil {
			return batch, fmt.Errorf("entry without a header or a type: %v", &outer)
		}
		entry, value := NewEntry(outer.Header, outer.GetEntryType())
		if err := proto.Unmarshal(outer.StoreValue, value); err != nil {
			return batch, err
		}
		batch.Entries = append(batch.Entries, entry)
	}
	return batch, nil
}

// Table is "schema.table", or as much of it as the header has.
func (e Entry) Table() string {
	return strings.Trim(e.Header.GetSchemaName()+"."+e.Header.GetTableName(), ".")
}

// IsSnapshot reports whether the entry is marked as rows that a table already had.
func (e Entry) IsSnapshot() bool {
	return slices.ContainsFunc(e.Header.GetProps(), func(p *canalpb.Pair) bool { return p.GetKey() == "snapshot" && p.GetValue() == "true" })
}

// EndsTransaction reports whether the entry is an END, or DDL, which has none.
func (e Entry) EndsTransaction() bool { return e.End != nil || e.Change.GetIsDdl() }

// Lines describes entries for people, one line for each row or statement:
//
//	BEGIN
//	INSERT shop.t id=1 name=x
//	UPDATE shop.t id=1 name=x -> id=1 name=NULL
//	END
//	ALTER shop.t: ALTER TABLE t ADD n INT
func Lines(entries ...Entry) []string {
	var lines []string
	for _, e := range entries {
		subject := strings.TrimSpace(e.Change.GetEventType().String() + " " + e.Table())
		switch {
		case e.Begin != nil:
			lines = append(lines, "BEGIN")
		case e.End != nil:
			lines = append(lines, "END")
		case len(e.Change.RowDatas) == 0:
			lines = append(lines, subject+": "+e.Change.GetSql())
		}
		for _, row := range e.Change.GetRowDatas() {
			before, after := describe(row.BeforeColumns), describe(row.AfterColumns)
			if before != "" && after != "" {
				before += " ->"
			}
			lines = append(lines, subject+before+after)
		}
	}
	return lines
}

func describe(image []*canalpb.Column) string {
	var text strings.Builder
	for _, column := range image {
		value := column.GetValue()
		if column.GetIsNull() {
			value = "NULL"
		}
		fmt.Fprintf(&text, " %s=%s", column.GetName(), value)
	}
	return text.String()
}
