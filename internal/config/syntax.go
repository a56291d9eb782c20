package config

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A static binary cannot count on the host's zone files.
)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

func parseHost(text string) (string, bool) {
	host := strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	_, err := netip.ParseAddr(host)
	return host, err == nil || hostName.MatchString(host)
}

func bindAddress(field *string) value {
	v := parsed(field, func(text string) (string, error) {
		host, ok := parseHost(text)
		if !ok && text != "" {
			return "", errors.New("write one address of this machine, without a port")
		}
		return host, nil
	})
	v.emptyCounts = true
	return v
}

func hostPort(field *string) value {
	return parsed(field, func(text string) (string, error) {
		// Canal needs no brackets around an IPv6 host, so the last colon divides.
		colon := strings.LastIndexByte(text, ':')
		host, ok := parseHost(text[:max(colon, 0)])
		port, err := between(1, math.MaxUint16)(text[colon+1:])
		if !ok || err != nil {
			return "", errors.New("write one host:port, such as 127.0.0.1:3306")
		}
		return net.JoinHostPort(host, strconv.FormatInt(port, 10)), nil
	})
}

func networks(field *[]netip.Prefix) value {
	return list(field, func(item string) (netip.Prefix, error) {
		if addr, err := netip.ParseAddr(item); err == nil {
			return addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		prefix, err := netip.ParsePrefix(item)
		if err != nil {
			return prefix, errors.New("write a network such as 203.0.113.0/24, or one address")
		}
		return prefix.Masked(), nil
	})
}

func passwordHash(field *[]byte) value {
	v := parsed(field, func(text string) ([]byte, error) {
		hash, err := hex.DecodeString(strings.TrimPrefix(text, "*"))
		if err != nil || len(hash) != sha1.Size {
			return nil, errors.New("write the password's hash, not the password: the 40 digits that SELECT SHA1(UNHEX(SHA1('the password'))) gives")
		}
		return hash, nil
	})
	v.secret = true
	return v
}

func names(field *[]string) value {
	return list(field, func(name string) (string, error) { return name, checkName(name) })
}

var nameRangeSyntax = regexp.MustCompile(`^([^{},]*)\{\s*(\d{1,9})\s*-\s*(\d{1,9})\s*\}$`)

func nameRange(field *[]string) value {
	const most = 10_000
	malformed := fmt.Errorf("write a prefix and one rising range of at most %d numbers, such as shard{1-8}", most)
	return parsed(field, func(text string) ([]string, error) {
		m := nameRangeSyntax.FindStringSubmatch(text)
		if m == nil {
			return nil, malformed
		}
		first, _ := strconv.Atoi(m[2])
		last, _ := strconv.Atoi(m[3])
		if last < first || last-first >= most {
			return nil, malformed
		}
		var all []string
		for n := first; n <= last; n++ {
			all = append(all, m[1]+strconv.Itoa(n))
		}
		return all, checkName(all[len(all)-1])
	})
}

// zoneOffset takes Java's spellings, such as GMT+8, too.
var zoneOffset = regexp.MustCompile(`^(?i:GMT|UTC)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$`)

func timeZone(field **time.Location) value {
	return parsed(field, func(text string) (*time.Location, error) {
		if m := zoneOffset.FindStringSubmatch(text); m != nil {
			hours, _ := strconv.Atoi(m[1] + m[2])
			minutes, _ := strconv.Atoi(m[1] + "0" + m[3])
			return time.FixedZone(text, (hours*60+minutes)*60), nil
		}
		zone, err := time.LoadLocation(text)
		if err != nil {
			return nil, errors.New("unknown time zone; write an offset such as +08:00, or a name such as Asia/Shanghai in its exact letter case")
		}
		return zone, nil
	})
}

// The places for cursors, by the names of Canal's Spring XML files.
const storeFile, storeMemory, storeZooKeeper = "file", "memory", "default"

func cursorStore(field *string) value {
	parse := func(text string) (string, error) {
		file := path.Base(strings.ReplaceAll(strings.ToLower(text), ":", "/"))
		store := strings.TrimSuffix(file, "-instance.xml")
		switch store {
		case storeFile, storeMemory, storeZooKeeper:
			return store, nil
		case "group":
			return "", errors.New("group-instance.xml merges several sources, which is not supported; give each source a destination of its own")
		}
		return "", errors.New("this only chooses where cursors are kept, and no Spring XML is read; choose file-instance.xml, memory-instance.xml or default-instance.xml")
	}
	return typed(parse, func(store string) error { *field = store; return nil })
}
