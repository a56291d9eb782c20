package avro

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jdbc"
)

// The branches of a nullable field.
const nullBranch, valueBranch = 0, 2

// Append appends a row in Confluent's wire format, given the id that the registry has for the schema.
func (s *Schema) Append(dst []byte, id uint32, row *change.Image) (_ []byte, err error) {
	dst = binary.BigEndian.AppendUint32(append(dst, 0), id)
	for i := range s.fields {
		f, image := &s.fields[i], row
		if !row.Has(f.Index) {
			if image, err = row.Need(f.Index); err != nil {
				return nil, err
			}
		}
		if dst, err = f.append(dst, image); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (f *field) append(dst []byte, image *change.Image) (_ []byte, err error) {
	n, isNull := int64(0), image.IsNull(f.Index)
	if !isNull && f.Type.IsInteger() {
		if n, isNull, err = f.Integer(image); err != nil {
			return nil, err
		}
	}
	switch {
	case isNull && !f.nullable:
		return nil, change.Haltf("%w: key column %s is NULL", change.ErrMalformed, f.Name)
	case isNull:
		return append(dst, nullBranch), nil
	case f.nullable:
		dst = append(dst, valueBranch)
	}
	switch {
	case f.Type.IsInteger():
		return binary.AppendVarint(dst, n), nil
	case f.Type == jdbc.Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(image.Float(f.Index)))), nil
	case f.Type == jdbc.Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(image.Float(f.Index))), nil
	}
	start := len(dst)
	if dst, err = f.AppendBytes(append(dst, 0), image); err != nil {
		return nil, err
	}
	// One byte was left for the length, which is enough for most values.
	var length [binary.MaxVarintLen64]byte
	size := binary.PutVarint(length[:], int64(len(dst)-start-1))
	if dst[start] = length[0]; size > 1 {
		dst = slices.Insert(dst, start+1, length[1:size]...)
	}
	return dst, nil
}
