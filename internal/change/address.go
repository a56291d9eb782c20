package change

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
)

// appendAddress appends a MariaDB UUID, INET4 or INET6. Like any BINARY, it has lost the zeros that end it.
func appendAddress(dst, raw []byte, f form) ([]byte, error) {
	var b [16]byte
	if copy(b[:], raw) < len(raw) || f == formInet4 && len(raw) > 4 {
		return dst, fmt.Errorf("%w: an address of %d bytes", ErrMalformed, len(raw))
	}
	if f == formInet4 {
		return appendInet4(dst, b[:4]), nil
	}
	if f == formInet6 {
		return appendInet6(dst, &b), nil
	}
	for _, part := range [...][]byte{b[:4], b[4:6], b[6:8], b[8:10]} {
		dst = append(hex.AppendEncode(dst, part), '-')
	}
	return hex.AppendEncode(dst, b[10:]), nil
}

func appendInet4(dst, b []byte) []byte { return netip.AddrFrom4([4]byte(b)).AppendTo(dst) }

// appendInet6 differs from netip as MariaDB does: it shortens even a lone zero, and writes ::1.2.3.4.
func appendInet6(dst []byte, b *[16]byte) []byte {
	group := func(i int) uint64 { return uint64(b[2*i])<<8 | uint64(b[2*i+1]) }
	gapStart, gapEnd, runStart := 0, 0, 0
	for i := range 8 {
		if group(i) != 0 {
			runStart = i + 1
		} else if i+1-runStart > gapEnd-gapStart {
			gapStart, gapEnd = runStart, i+1
		}
	}
	switch {
	case gapStart == 0 && gapEnd == 6:
		return appendInet4(append(dst, "::"...), b[12:])
	case gapStart == 0 && gapEnd == 5 && group(5) == 0xffff:
		return appendInet4(append(dst, "::ffff:"...), b[12:])
	}
	for i := 0; i < 8; i++ {
		if i == gapStart && gapEnd > gapStart {
			dst, i = append(dst, "::"...), gapEnd-1
			continue
		}
		if i > 0 && i != gapEnd {
			dst = append(dst, ':')
		}
		dst = strconv.AppendUint(dst, group(i), 16)
	}
	return dst
}
