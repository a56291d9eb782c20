package source

import (
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
)

func TestAnErrorOutlastsTheNextQuery(t *testing.T) {
	db := mysqld.ForTest(t, mysqld.Options{})
	server, err := Identify(t.Context(), Options{Address: db.Addr, User: mysqld.User, Password: mysqld.Password, Timeout: 30 * time.Second})
	must(t, err)
	selector, err := server.NewSelector(t.Context())
	must(t, err)
	defer selector.Close()
	ignore := func([][]byte) error { return nil }
	refusal := selector.Select("SELECT absent", ignore)
	must(t, selector.Select("SELECT REPEAT('x', 200)", ignore))
	if refusal == nil || !strings.Contains(refusal.Error(), "Unknown column 'absent'") {
		t.Errorf("got %q", refusal)
	}
}
