package admin

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/instance"
)

const browserAccepts = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"

func serve(t *testing.T, reports Reports) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() {
		done <- Serve(t.Context(), listener, Options{Reports: reports, Requests: NewRequests(), Unready: func() error { return nil }})
	}()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

func get(t *testing.T, url, accept string) (http.Header, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept", accept)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.Header, string(body)
}

func TestOnlyBrowsersGetTheConsole(t *testing.T) {
	url := serve(t, func() map[string]Report { return map[string]Report{"example": {}} })
	for _, c := range []struct {
		who, path, accept string
		console           bool
	}{
		{"a browser", "/", browserAccepts, true},
		{"a browser that follows the link", "/metrics", browserAccepts, false},
		{"curl", "/", "*/*", false},
		{"Java", "/", "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", false},
		{"Prometheus", "/", "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5,*/*;q=0.1", false},
	} {
		header, body := get(t, url+c.path, c.accept)
		isConsole, isMetrics := strings.HasPrefix(body, "<!doctype html>"), strings.Contains(body, "\ncanal_state{")
		if isConsole != c.console || isMetrics == c.console {
			t.Errorf("%s gets %.100q", c.who, body)
		}
		if policy := header.Get("Content-Security-Policy"); c.console && (!strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")) {
			t.Errorf("the policy is %q", policy)
		}
	}
}

func TestRedact(t *testing.T) {
	for _, c := range []struct{ before, private, after string }{
		{"the change to a.b at f:4, with key ", `{"id":"7"}`, ", takes 9 bytes, and topic t takes at most 8; raise it"},
		{"the change to a.b at f:4, with key ", `{"id":"x, takes 1 bytes; y`, ", belongs on partition 3 of topic t"},
		{"the change to a.b at f:4, with key ", "7,\nin words that are new", ""},
		{"as the later statement ", `"ALTER TABLE \"t\" ADD c INT DEFAULT 7"`, " at f:4 cannot be undone; put it there"},
		{"expected a name but found ", `"7"`, "; correct it"},
		{"XA transaction ", "X'37',X'',1", ", prepared at f:4, has been open for an hour"},
		{"the snapshot of a.b is incomplete: ERROR 1525 (HY000): ", "Incorrect DATE value: '7'", ""},
		{"the snapshot of a.b is incomplete: column c: strconv.ParseFloat: parsing ", `"7x": invalid syntax`, ""},
		{"a new message about ", `{"id":"7"} and more`, ""},
	} {
		if got, want := redact(c.before+c.private+c.after), c.before+"[hidden]"+c.after; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, harmless := range []string{
		"the snapshot of a.b is incomplete: the table is gone",
		"reach Kafka at [broker:9092]: refused; check kafka.bootstrap.servers",
		"connect to db:3306 as canal: ERROR 1045 (28000): Access denied for user 'canal'@'host'; check the login",
	} {
		if got := redact(harmless); got != harmless {
			t.Errorf("%q became %q", harmless, got)
		}
	}
}

func TestEveryFieldIsRedactedInACopy(t *testing.T) {
	const message = `the change, with key {"id":"s3cret"}, takes 9 bytes`
	halt := instance.Condition{State: instance.Halted, Error: message}
	status := instance.Status{
		Condition: halt, LastFault: &instance.Fault{Error: message}, Notices: []string{message},
		Subscriptions: []instance.SubscriptionStatus{{Condition: halt}},
	}
	url := serve(t, func() map[string]Report { return map[string]Report{"example": {Status: status}} })
	for path, times := range map[string]int{"/healthz": 4, "/metrics": 1, "/": 1} {
		if _, body := get(t, url+path, "*/*"); strings.Contains(body, "s3cret") || strings.Count(body, "[hidden], takes 9 bytes") != times {
			t.Errorf("%s is:\n%s", path, body)
		}
	}
	if status.LastFault.Error != message || status.Notices[0] != message || status.Subscriptions[0].Error != message {
		t.Errorf("the instance's own status became %+v", status)
	}
}
