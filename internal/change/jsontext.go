package change

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/canal-server/canal-server/internal/change/charset"
)

// maxJSONDepth is far beyond the server's own limit of 100. It only keeps a malformed document from using up the stack.
const maxJSONDepth = 1000

// A jsonWriter writes binary JSON as Canal's text. After a fault it writes no more.
type jsonWriter struct {
	text []byte
	// budget is what is left of the input's length. Every byte is read at most once unless values overlap,
	// and overlapping values could make endless text from a few bytes.
	budget int
	depth  int
	failed bool
}

func (im *Image) appendDocument(dst []byte, i int) ([]byte, error) {
	raw := im.raw(i)
	if im.cells[i].state == diffs {
		return appendPatched(dst, &im.reader.Before, i, raw)
	}
	w := jsonWriter{text: dst, budget: len(raw)}
	w.value(jsonRoot(raw))
	return w.result()
}

func (w *jsonWriter) result() ([]byte, error) {
	if w.failed {
		return w.text, errJSON
	}
	return w.text, nil
}

// check records a fault unless ok and the budget has spent bytes left, and reports whether all is still well.
func (w *jsonWriter) check(ok bool, spent int) bool {
	w.budget -= spent
	w.failed = w.failed || !ok || w.budget < 0
	return !w.failed
}

func (w *jsonWriter) value(v jsonValue) {
	switch {
	case v.isContainer():
		w.container(v)
	case v.kind == jsonLiteral:
		if w.check(len(v.data) > 0 && v.data[0] <= 2, 0) {
			w.text = append(w.text, [...]string{"null", "true", "false"}[v.data[0]]...)
		}
	case v.kind <= jsonDouble:
		w.number(v)
	case v.kind == jsonString:
		if text, ok := cutCounted(v.data); w.check(ok, len(text)) {
			w.text = appendQuoted(w.text, text)
		}
	case w.check(v.kind == jsonOpaque && len(v.data) > 0, 0):
		if data, ok := cutCounted(v.data[1:]); w.check(ok, len(data)) {
			var err error
			w.text, err = appendOpaque(w.text, v.data[0], data)
			w.check(err == nil, 0)
		}
	}
}

func (w *jsonWriter) number(v jsonValue) {
	raw, _, ok := cut(v.data, [...]uint64{2, 2, 4, 4, 8, 8, 8}[v.kind-jsonInt16])
	if !w.check(ok, 0) {
		return
	}
	switch v.kind {
	case jsonDouble:
		const exponentBits = 0x7ff << 52 // all set in the infinities and NaN, which JSON lacks
		w.check(littleEndian(raw)&exponentBits != exponentBits, 0)
		w.text = appendDouble(w.text, raw)
	case jsonInt16, jsonInt32, jsonInt64:
		w.text = appendInt(w.text, signed(raw))
	default:
		w.text = appendUint(w.text, littleEndian(raw))
	}
}

func (w *jsonWriter) container(v jsonValue) {
	var c jsonContainer
	ok := c.open(v)
	w.open(v.isObject())
	for i := 0; i < c.count && w.check(ok, 1); i++ {
		var key []byte
		if v.isObject() {
			key, ok = c.key(i)
		}
		if value, found := c.value(i); w.check(ok && found, len(key)) {
			w.member(i, v.isObject(), key)
			w.value(value)
		}
	}
	w.check(ok, 0)
	w.close(v.isObject())
}

func (w *jsonWriter) open(object bool) {
	w.depth++
	w.check(w.depth <= maxJSONDepth, 0)
	w.text = append(w.text, brackets(object)[0])
}

func (w *jsonWriter) close(object bool) {
	w.depth--
	w.text = append(w.text, brackets(object)[1])
}

func brackets(object bool) string {
	if object {
		return "{}"
	}
	return "[]"
}

// member writes what comes before a container's value number i.
func (w *jsonWriter) member(i int, object bool, key []byte) {
	if i > 0 {
		w.text = append(w.text, ", "...)
	}
	if object {
		w.text = append(appendQuoted(w.text, key), ": "...)
	}
}

// appendQuoted escapes what Canal does, which includes U+007F to U+00A0 and has no \b or \f.
func appendQuoted(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	written := 0
	for i := 0; ; {
		if i += charset.PlainPrefix(text[i:]); i == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if r > 0xa0 && size > 1 {
			i += size
			continue
		}
		dst = append(dst, text[written:i]...)
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		case utf8.RuneError:
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&15])
		}
		i += size
		written = i
	}
	return append(append(dst, text[written:]...), '"')
}

// appendOpaque appends a value of an SQL type that JSON lacks.
func appendOpaque(dst []byte, storage byte, data []byte) (_ []byte, err error) {
	switch storage {
	case typeDecimal:
		if len(data) < 2 {
			return dst, errJSON
		}
		return AppendDecimal(dst, data[2:], int(data[0]), int(data[1]))
	case typeDate, typeTime, typeDatetime, typeTimestamp:
		dst, err = appendOpaqueTime(append(dst, '"'), storage, data)
	default:
		dst = append(appendUint(append(dst, `"base64:type`...), uint64(storage)), ':')
		dst = appendBase64Lines(dst, data)
	}
	return append(dst, '"'), err
}

func appendOpaqueTime(dst []byte, storage byte, data []byte) ([]byte, error) {
	if len(data) != 8 {
		return dst, errJSON
	}
	dst, packed := cutSign(dst, signed(data))
	n, micros := cutFraction(packed, 6)
	scale := uint8(6)
	if packed == 0 { // Canal gives the zero value no fraction
		scale = 0
	}
	switch storage {
	case typeDate:
		return packedDate(n >> 17).appendTo(dst)
	case typeTime:
		return packedClock(n, micros).appendTo(dst, scale)
	}
	return appendDateAndClock(dst, packedDate(n>>17), packedClock(n&(1<<17-1), micros), scale)
}

// appendBase64Lines breaks lines after 76 characters, as the server does.
func appendBase64Lines(dst, data []byte) []byte {
	const line = 76 / 4 * 3
	for ; len(data) > line; data = data[line:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, data[:line]), `\n`...)
	}
	return base64.StdEncoding.AppendEncode(dst, data)
}
