package config

import (
	"encoding/hex"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func TestStockAndShippedFiles(t *testing.T) {
	for fixture, adjust := range map[string]func(*Server, *Instance){
		"testdata/stock-1.0":   func(_ *Server, in *Instance) { in.Source.ReplicaID = 1234 },
		"testdata/stock-1.1.4": func(*Server, *Instance) {},
		"testdata/stock-1.1.8": func(_ *Server, in *Instance) { in.Filter.BlockedTables = `mysql\.slave_.*` },
		"../../conf": func(s *Server, in *Instance) {
			s.Host = "127.0.0.1"
			in.Filter.Strict, in.Filter.BlockedTables = true, `mysql\..*`
		},
	} {
		t.Run(fixture, func(t *testing.T) {
			dir := copyOf(t, fixture)
			s := &Server{Dir: dir, ControlDir: dir + "/.control", Mode: ModeTCP, Port: 11111, MetricsPort: 11112, AutoScan: true, ScanInterval: 5 * time.Second}
			in := &Instance{
				Name: "example", Mode: ModeTCP, Dir: dir + "/example", DataDir: dir + "/example", FlushPeriod: time.Second, TimeZone: time.Local,
				Source: Source{Address: "127.0.0.1:3306", User: "canal", Password: "canal", Timeout: 30 * time.Second},
				Start:  Start{Fallback: time.Minute},
				Filter: Filter{Tables: `.*\..*`, Inherit: true},
				Buffer: Buffer{Size: 16384, Unit: 1024},
			}
			adjust(s, in)
			assertEqual(t, must(loadAll(dir))(t), loaded{Server: s, Instances: []*Instance{in}})
		})
	}
}

func TestEverySetting(t *testing.T) {
	dir := copyOf(t, "testdata/everything")
	got := must(loadAll(dir, "DB_PASSWORD=from env"))(t)
	assertEqual(t, got.Server.listed, []string{"shard9", "shard10", "shard11"})
	got.Server.Warnings = nil
	assertEqual(t, got.Server, &Server{
		Dir: dir, ControlDir: filepath.Dir(dir) + "/state/.control", Mode: ModeTCP, Host: "0.0.0.0", Port: 2001, User: "reader", AutoScan: true, ScanInterval: 7 * time.Second,
		PasswordHash: must(hex.DecodeString("e3619321c1a937c46a0d8bd1dac39f93b27d4458"))(t),
		AllowedPeers: []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("2001:db8::1/128")},
	})
	assertEqual(t, got.Instances, []*Instance{{
		Name: "orders", Mode: ModeTCP, Dir: dir + "/orders", DataDir: filepath.Dir(dir) + "/state/orders",
		Lazy: true, FlushPeriod: 250 * time.Millisecond, TimeZone: time.FixedZone("", -210*60),
		Source: Source{
			Address: "orders-db:3306", User: "orders_reader", Password: "canal", ReplicaID: 1<<32 - 1,
			Timeout: 9 * time.Second, Formats: []string{"ROW"}, Images: []string{"FULL", "NOBLOB"},
		},
		Start: Start{
			File: "binlog.000007", Offset: 5e9, Time: time.UnixMilli(1700000000123),
			GTIDSet: "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5", ByGTID: true, JumpWhenPurged: true,
		},
		Filter: Filter{
			Inherit: true,
			Tables:  `shop\.订单,shop\.t_\d{1,2}`, BlockedTables: `shop\.it's`, Fields: "shop.a:id/name", BlockedFields: "shop.b:card",
			Strict: true, DropDCL: true, DropDML: true, DropDDL: true, DropRows: true, DropInserts: true, DropUpdates: true,
			DropDeletes: true, DropTransactionEntries: true, DropUnreadableTables: true, ClassifyByKeyword: true,
		},
		Buffer: Buffer{Size: 512, Unit: 64, CountItems: true, IsolateDDL: true},
	}, {
		Name: "users", Mode: ModeTCP, Dir: dir + "/users", FlushPeriod: time.Second, TimeZone: time.Local,
		Source: Source{Address: "users-db:3306", User: "users_reader", Password: "from env", Timeout: 30 * time.Second},
		Start:  Start{Fallback: time.Minute},
		Filter: Filter{Tables: `.*\..*`, Inherit: true},
		Buffer: Buffer{Size: 16384, Unit: 1024},
	}})
}

func TestPrecedenceAndPlaceholders(t *testing.T) {
	const key = keyDBPassword + "="
	for name, c := range map[string]struct {
		server, instance string
		environ          []string
		want             string
	}{
		"server file":           {server: key + "s", want: "s"},
		"instance file":         {server: key + "s", instance: key + "i", want: "i"},
		"empty hides":           {server: key + "s", instance: key, want: ""},
		"last duplicate":        {instance: key + "1\n" + key + "2", want: "2"},
		"environment":           {instance: key + "i", environ: []string{key + `e\\=`}, want: `e\\=`},
		"only the exact name":   {instance: key + "i", environ: []string{"CANAL_INSTANCE_DBPASSWORD=e", strings.ToLower(key) + "e"}, want: "i"},
		"JAVA_OPTS":             {environ: []string{"JAVA_OPTS=-Xmx1g -D" + key + "j -server", key + "e"}, want: "j"},
		"default with a colon":  {instance: key + "${X:a:b}", want: "a:b"},
		"nested default":        {instance: key + "<${X:${Y:no}}>", environ: []string{"Y=y"}, want: "<y>"},
		"nested name":           {instance: key + "${PW_${canal.instance.destination}}", environ: []string{"PW_a=p"}, want: "p"},
		"repeated is no cycle":  {server: "x=1", instance: key + "${x}${x}", want: "11"},
		"a setting's default":   {instance: key + "${canal.port}", want: "11111"},
		"a literal placeholder": {instance: key + "a${:$}{b}", want: "a${b}"},
		"Java's escapes":        {instance: key + `\uD842\udfb7\\ud842\\udfb7`, want: `𠮷\ud842\udfb7`},
		"unclosed is text":      {instance: key + "a$b${c", want: "a$b${c"},
		"punctuation is intact": {instance: key + `=a #b，"c"`, want: `=a #b，"c"`},
	} {
		t.Run(name, func(t *testing.T) {
			got := must(loadAll(confWith(t, c.server, c.instance), c.environ...))(t)
			assertEqual(t, got.Instances[0].Source.Password, c.want)
		})
	}
}

func TestListening(t *testing.T) {
	const hash = "\ncanal.passwd=E3619321C1A937C46A0D8BD1DAC39F93B27D4458"
	for _, c := range []struct {
		lines, env, host string
		everywhere       bool
	}{
		{lines: "", host: "127.0.0.1"},
		{lines: "canal.ip=${UNSET:}", host: "127.0.0.1"},
		{lines: "canal.ip=", everywhere: true},
		{lines: "canal.ip=[::]", host: "::", everywhere: true},
		{lines: "canal.ip=0.0.0.0", host: "0.0.0.0", everywhere: true},
		{lines: "canal.ip=" + hash, env: "canal.passwd=", everywhere: true},
		{lines: "canal.ip=10.0.0.1", env: "canal.ip=", host: "10.0.0.1"},
	} {
		s := must(LoadEnv(confWith(t, c.lines, ""), []string{c.env}))(t)
		if s.Host != c.host || s.BindsEverywhere() != c.everywhere || strings.Contains(c.lines, hash) != (s.PasswordHash != nil) {
			t.Errorf("%+v: got host %q, everywhere %t", c, s.Host, s.BindsEverywhere())
		}
	}
}

func TestTimeZone(t *testing.T) {
	for setting, want := range map[string]string{
		"canal.instance.timezone=Asia/Kolkata":    "+05:30",
		"canal.instance.timezone=+08:00":          "+08:00",
		"canal.instance.timezone=-00:30":          "-00:30",
		"JAVA_OPTS=-Duser.timezone=GMT+8":         "+08:00",
		"JAVA_OPTS=-Duser.timezone=Asia/Shanghai": "+08:00",
	} {
		zone := must(loadAll(confWith(t, "", ""), setting))(t).Instances[0].TimeZone
		assertEqual(t, time.Unix(1700000000, 0).In(zone).Format("-07:00"), want)
	}
}

func TestPaths(t *testing.T) {
	d := draft{server: Server{Dir: "/opt/etc"}}
	for text, want := range map[string]string{
		"../conf":             "/opt/etc",
		"./../conf/x/":        "/opt/etc/x",
		"../conf2":            "/opt/conf2",
		"x":                   "/opt/bin/x",
		"/var/100%":           "/var/100%",
		"file:../conf/x.jks":  "/opt/etc/x.jks",
		"file:///a%20b/x.jks": "/a b/x.jks",
		"classpath:x.jks":     "/opt/etc/x.jks",
	} {
		var got string
		if err := d.fileURL(&got).set(text); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "# 订单库\n" + minimalInstance + "canal.instance.gtidon=true\ncanal.instance.filter.regex=a\\\\.订单,\\\n  b\\\\..*\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	gbk := simplifiedchinese.GBK.NewEncoder()
	dir := confWith(t, "", clean)
	want := must(loadAll(dir))(t)
	assertEqual(t, want.Instances[0].Filter.Tables, `a\.订单,b\..*`)
	for name, content := range map[string]string{
		"CRLF":             replace("\n", "\r\n"),
		"BOM":              "\ufeff" + replace("# 订单库\n", ""),
		"UTF-16":           must(utf16.String(replace("\n", "\r\n")))(t),
		"GBK comment":      must(gbk.String(replace(".订单", `.\u8ba2\u5355`)))(t),
		"spaces":           replace("=", " \t= ", "true", "true \t"),
		"pasted spaces":    replace("canal.", "\u3000 \u200bcanal.", "=", "\u00a0=\u00a0"),
		"letter case":      replace("canal.instance", "Canal.INSTANCE", "true", "True"),
		"trailing comment": replace("true", "true # 开启", "3306", "3306\t#主库", "..*", "..* # both"),
		"quotes":           replace("db:3306", `"db:3306"`, "true", "'true'"),
		"colons":           replace("=", ": "),
	} {
		t.Run(name, func(t *testing.T) {
			assertEqual(t, must(loadAll(files{instanceProperties: content}.writeTo(t, dir)))(t), want)
		})
	}
}

func TestDestinations(t *testing.T) {
	dir := files{
		serverProperties: "canal.destinations=b,gone", "b/instance.properties": "", "c/instance.toml": "",
		"spring/instance.properties": "", "..data/instance.properties": "", "metrics/x.json": "",
	}.writeTo(t, t.TempDir())
	assertEqual(t, must(must(LoadEnv(dir, nil))(t).Destinations())(t), []string{"b", "gone"})

	s := must(LoadEnv(dir, []string{"canal.auto.scan=true"}))(t)
	assertEqual(t, must(s.Destinations())(t), []string{"b", "c"})
	if err := os.Rename(dir+"/b", dir+"/d"); err != nil {
		t.Fatal(err)
	}
	assertEqual(t, must(s.Destinations())(t), []string{"c", "d"})

	for _, name := range []string{"", ".", "..", "../d", "d/", `d\e`, "d\n"} {
		if _, err := s.Instance(name); err == nil || !strings.Contains(err.Error(), "plain name") {
			t.Errorf("Instance(%q): got %v", name, err)
		}
	}
}

func TestInstanceFollowsEdits(t *testing.T) {
	dir := confWith(t, "", "")
	s := must(LoadEnv(dir, nil))(t)
	seen := map[string]bool{}
	for _, version := range []struct {
		password string
		mtime    int64
	}{{"1", 100}, {"2", 100}, {"2", 200}} {
		files{instanceProperties: minimalInstance + keyDBPassword + "=${x}" + version.password, serverProperties: "x=" + version.password}.writeTo(t, dir)
		if err := os.Chtimes(filepath.Join(dir, instanceProperties), time.Time{}, time.Unix(version.mtime, 0)); err != nil {
			t.Fatal(err)
		}
		assertEqual(t, must(s.Instance("a"))(t).Source.Password, version.password+version.password)
		seen[s.Fingerprint("a")] = true
	}
	files{"a/meta.dat": "{}"}.writeTo(t, dir)
	seen[s.Fingerprint("a")] = true
	assertEqual(t, len(seen), 3)
}

func FuzzFiles(f *testing.F) {
	f.Add("canal.ip=${a:${b}}\ncanal.instance.timezone=GMT+8\ncanal.destinations.expr=a{1-2}\nx＝\\u4e00", false)
	f.Add("port = 1\n[source]\naddress = '[::1]:1'\n[[x]]\ny = [1, {a = 2}]", true)
	f.Fuzz(func(t *testing.T, content string, inTOML bool) {
		name := serverProperties
		if inTOML {
			name = "canal.toml"
		}
		l, err := parseLayer(name, []byte(content))
		if err == nil {
			r := resolver{layers: stack{l}, home: l}
			l.unknownKeys(r.layers.placeholders(), []string{"a"})
			if err = r.resolve(true); err == nil {
				err = r.resolve(false)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
