package live_test

import (
	"strconv"
	"testing"

	"github.com/canal-server/canal-server/internal/change/charset"
	"github.com/canal-server/canal-server/test/mysqld"
)

// Definitions name a collation, and the binlog numbers it.
func TestNamesAndIDsAgreeOnLetterCase(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			query := "SELECT ID, COLLATION_NAME FROM information_schema.COLLATIONS"
			if version == mysqld.MariaDB {
				query = "SELECT ID, FULL_COLLATION_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
			}
			rows, err := mysqld.ForTest(t, mysqld.Options{Version: version}).Query(query)
			if check(t, err); len(rows) < 200 {
				t.Fatalf("only %d collations", len(rows))
			}
			for _, row := range rows {
				id, err := strconv.Atoi(row[0])
				if check(t, err); charset.IsCaseSensitive(id) != charset.NamesCaseSensitive(row[1]) {
					t.Errorf("%s and its id %d disagree", row[1], id)
				}
			}
		})
	}
}
