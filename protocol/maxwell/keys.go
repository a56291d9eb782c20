package maxwell

import (
	"crypto/rand"
	"strconv"

	"github.com/google/uuid"

	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

func (e *Encoder) hasKey() bool { return e.ev.HasRows() && len(e.template.shownKey) > 0 }

// appendKey appends the current record's key. It is random for DDL, and in the usual form for a row that has none.
func (e *Encoder) appendKey(dst []byte) (_ []byte, err error) {
	switch {
	case e.template == nil:
		return append(dst, uuid.NewString()...), nil
	case e.ArrayKeys:
		dst = append(dst, e.template.arrayNames...)
		start := len(dst)
		if dst, err = e.appendKeyParts(dst, func(p *keyPart) string { return p.inArray }, "}"); err != nil {
			return nil, err
		}
		return append(jsontext.CloseArray(dst, start), ']'), nil
	case e.hasKey():
		dst, err = e.appendKeyParts(append(dst, e.template.names...), func(p *keyPart) string { return p.inHash }, "")
		return append(dst, '}'), err
	}
	return append(record.AppendKnown(append(dst, e.template.names...), "_uuid", uuid.NewString()), '}'), nil
}

func (e *Encoder) appendKeyParts(dst []byte, before func(*keyPart) string, after string) (_ []byte, err error) {
	if !e.hasKey() {
		return dst, nil
	}
	for i := range e.template.shownKey {
		p := &e.template.shownKey[i]
		dst = append(dst, before(p)...)
		if image := e.rows.Latest(p.index); image == nil {
			dst = append(dst, "null"...)
		} else if dst, err = e.texts.appendJSON(dst, p.column, image); err != nil {
			return nil, err
		}
		dst = append(dst, after...)
	}
	return dst, nil
}

// AppendDeadLetter appends what stands for the current record when that is too large.
func (e *Encoder) AppendDeadLetter(dst []byte) (_ []byte, err error) {
	schema, table := e.ev.Names()
	dst = record.AppendKnown(jsontext.AppendNames(dst, schema, table), "type", TypeOf(e.ev))
	dst = append(dst, `,"reason":"RecordTooLargeException","data":`...)
	start := len(dst)
	if dst, err = e.appendKeyParts(dst, func(p *keyPart) string { return p.name }, ""); err != nil {
		return nil, err
	}
	return append(jsontext.CloseObject(dst, start), '}'), nil
}

// Partitioning says what text of a record chooses its partition, in the words of Maxwell's producer_partition_by.
type Partitioning struct {
	By string
	// Columns and Fallback are for "column".
	Columns  []string
	Fallback string
}

// AppendPartitionText appends the text to hash for the current record.
func (e *Encoder) AppendPartitionText(dst []byte, p *Partitioning) ([]byte, error) {
	return e.appendPartitionText(dst, p, p.By)
}

func (e *Encoder) appendPartitionText(dst []byte, p *Partitioning, by string) (out []byte, err error) {
	schema, table := e.ev.Names()
	switch part := e.ev.Part; {
	case by == "table" && table != "":
		return append(dst, table...), nil
	case by == "database" || e.template == nil:
		return append(dst, schema...), nil
	case by == "random":
		return append(dst, rand.Text()...), nil
	case by == "transaction_id" && part != nil && part.HasXID:
		return strconv.AppendUint(dst, part.XID, 10), nil
	case by == "thread_id" && part != nil && part.ThreadID != 0:
		return strconv.AppendUint(dst, part.ThreadID, 10), nil
	case by == "column":
		out = dst
		for _, name := range p.Columns {
			for i := 0; i < len(e.template.all) && err == nil && e.ev.HasRows(); i++ {
				if e.ev.Table.Columns[i].Name == name {
					out, err = e.appendTexts(out, i)
				}
			}
		}
		if err == nil && len(out) == len(dst) {
			return e.appendPartitionText(dst, p, p.Fallback)
		}
		return out, err
	case by != "primary_key":
		return append(dst, "null"...), nil
	case !e.ev.HasRows() || len(e.template.key) == 0:
		return append(append(dst, schema...), table...), nil
	}
	if out, err = e.appendTexts(dst, e.template.key...); len(out) == len(dst) {
		out = append(out, "None"...)
	}
	return out, err
}

func (e *Encoder) appendTexts(dst []byte, columns ...int) (_ []byte, err error) {
	for _, i := range columns {
		if image := e.rows.Latest(i); image != nil && err == nil {
			dst, _, err = e.texts.appendText(dst, &e.template.all[i], image)
		}
	}
	return dst, err
}
