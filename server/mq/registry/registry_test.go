package registry_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq/registry"
)

type answer struct {
	status int
	body   string
}

func TestAnswers(t *testing.T) {
	good, readOnly := answer{200, `{"id":7}`}, answer{422, `{"error_code":42205,"message":"read-only"}`}
	for _, c := range []struct {
		registries []answer
		want       string
	}{
		{[]answer{{200, `{"status":"ok"}`}}, "0 halts=false the answer for subject s has no schema id"},
		{[]answer{readOnly}, "0 halts=false the schema registry answers 422"},
		{[]answer{{503, ""}, readOnly, good}, "7 halts=false <nil>"},
		{[]answer{{409, ""}, good}, "0 halts=true the schema registry finds"},
		{[]answer{{422, `{"error_code":42201}`}, good}, "0 halts=true the schema registry refuses"},
	} {
		var options registry.Options
		for _, a := range c.registries {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, a.body, a.status) }))
			t.Cleanup(server.Close)
			options.URLs = append(options.URLs, server.URL)
		}
		client, err := registry.New(options)
		if err != nil {
			t.Fatal(err)
		}
		id, err := client.Register(t.Context(), "s", `"int"`)
		if got := fmt.Sprintf("%d halts=%t %v", id, change.IsHalt(err), err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%v: got %s, want %s", c.registries, got, c.want)
		}
	}
}
