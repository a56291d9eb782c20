package raw

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// writer holds the habits of the server that wrote a file, from the format event at its head.
type writer struct {
	checksums bool
	mariaDB   bool
	// signsYears is set where a table map is known to spend a sign bit on each YEAR column. Early MySQL 8.0 does not.
	signsYears bool
}

func (e *Event) format() (writer, error) {
	const versionSize, crc32Algorithm = 50, 1
	f := fields{rest: e.Body}
	f.bytes(2)
	version, _, _ := bytes.Cut(f.bytes(versionSize), []byte{0})
	f.bytes(len(f.rest) - checksumSize - 1)
	w := writer{checksums: f.int(1) == crc32Algorithm, mariaDB: bytes.Contains(version, []byte("MariaDB"))}
	if f.short {
		return writer{}, e.malformed()
	}
	number, _, _ := bytes.Cut(version, []byte("-"))
	order, err := mysql.CompareServerVersions(string(number), "8.0.33")
	w.signsYears = err == nil && order >= 0
	return w, nil
}
