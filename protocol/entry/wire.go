package entry

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// Every field number is below 16, so every tag is one byte.
const (
	varint    = byte(protowire.VarintType)
	delimited = byte(protowire.BytesType)

	// Messages
	tagEntry = 2<<3 | delimited

	// Entry
	tagHeader     = 1<<3 | delimited
	tagEntryType  = 2<<3 | varint
	tagStoreValue = 3<<3 | delimited

	// Header
	tagVersion       = 1<<3 | varint
	tagLogfileName   = 2<<3 | delimited
	tagLogfileOffset = 3<<3 | varint
	tagServerID      = 4<<3 | varint
	tagEncoding      = 5<<3 | delimited
	tagExecuteTime   = 6<<3 | varint
	tagSourceType    = 7<<3 | varint
	tagSchemaName    = 8<<3 | delimited
	tagTableName     = 9<<3 | delimited
	tagEventLength   = 10<<3 | varint
	tagEventType     = 11<<3 | varint
	tagProp          = 12<<3 | delimited
	tagGTID          = 13<<3 | delimited

	// Pair
	tagPropKey   = 1<<3 | delimited
	tagPropValue = 2<<3 | delimited

	// TransactionBegin and TransactionEnd
	tagTransactionID = 2<<3 | delimited
	tagThreadID      = 4<<3 | varint

	// RowChange
	tagTableID       = 1<<3 | varint
	tagChangeType    = 2<<3 | varint
	tagIsDDL         = 10<<3 | varint
	tagSQL           = 11<<3 | delimited
	tagRow           = 12<<3 | delimited
	tagDDLSchemaName = 14<<3 | delimited

	// RowData
	tagBefore = 1<<3 | delimited
	tagAfter  = 2<<3 | delimited

	// Column
	tagIndex     = 1<<3 | varint
	tagSQLType   = 2<<3 | varint
	tagName      = 3<<3 | delimited
	tagIsKey     = 4<<3 | varint
	tagUpdated   = 5<<3 | varint
	tagIsNull    = 6<<3 | varint
	tagValue     = 8<<3 | delimited
	tagMySQLType = 10<<3 | delimited
)

// maxShort is the greatest length that takes one byte.
const maxShort = 127

func appendNumber(dst []byte, tag byte, n uint64) []byte {
	return binary.AppendUvarint(append(dst, tag), n)
}

func appendFlag(dst []byte, tag byte, flag bool) []byte {
	return append(dst, tag, byte(protowire.EncodeBool(flag)))
}

func appendBytes[S string | []byte](dst []byte, tag byte, value S) []byte {
	return append(appendNumber(dst, tag, uint64(len(value))), value...)
}

func appendUnlessEmpty(dst []byte, tag byte, text string) []byte {
	if text == "" {
		return dst
	}
	return appendBytes(dst, tag, valid(text))
}

// valid guards clients that refuse a whole batch for one string that is not UTF-8.
func valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}

func sizeOfBytes(length int) int { return 1 + protowire.SizeBytes(length) }

// A gap is room for the length of what follows it. Lengths must take as few bytes as they can,
// so what follows has to move if the guess that made the gap was too far off.
type gap struct{ start, end int }

func appendGap(dst []byte, guess int) ([]byte, gap) {
	start := len(dst)
	dst = binary.AppendUvarint(dst, uint64(guess))
	return dst, gap{start, len(dst)}
}

// fill writes into g the length of all that follows it.
func (g gap) fill(dst []byte) []byte {
	length := uint64(len(dst) - g.end)
	if width := protowire.SizeVarint(length); width != g.end-g.start {
		dst = slices.Replace(dst, g.start, g.end, make([]byte, binary.MaxVarintLen64)[:width]...)
	}
	binary.PutUvarint(dst[g.start:], length)
	return dst
}
