package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	// seedRows are generated, and the rest of the table copies them.
	seedRows = 100_000
	// A row that holds liveText is committed once in each livePeriod.
	liveText   = "a live change"
	livePeriod = 20 * time.Millisecond
)

func fillTable(rows int) string {
	script := fmt.Sprintf("SET sql_log_bin = 0; USE bench; CALL fill(%d, 1000); CREATE TABLE seed SELECT * FROM orders", seedRows)
	for first := seedRows; first < rows; first += seedRows {
		script += fmt.Sprintf(`; INSERT INTO orders SELECT id + %d, customer_id, shop_id, quantity, paid, state, price, weight,
			reference, recipient, address, coupon, note, due, created, modified FROM seed`, first)
	}
	return script
}

// measureSnapshot times a first start that sends a table, from launch to its last row, while another table is written.
func measureSnapshot(ctx context.Context, p plan) error {
	if p.tableRows <= 0 || p.tableRows%seedRows != 0 {
		return fmt.Errorf("-table-rows is %d; give a multiple of %d", p.tableRows, seedRows)
	}
	db, err := cachedDatabase(ctx, fmt.Sprint("table-", p.tableRows), fillTable(p.tableRows))
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Exec("DROP TABLE IF EXISTS bench.live; CREATE TABLE bench.live (id INT AUTO_INCREMENT PRIMARY KEY, v TEXT)"); err != nil {
		return err
	}
	before, err := bareSelect(db)
	if err != nil {
		return err
	}
	opts := rig.Example(db, append(p.settings, "canal.instance.snapshot=initial",
		"canal.instance.filter.regex=bench.orders,bench.live", "canal.instance.filter.query.dml=true")...)
	opts.Command = p.command
	var s snapshotRun
	if err := withServer(opts, func(server *rig.Server) error { return s.run(db, server, p.tableRows) }); err != nil {
		return err
	}
	after, err := bareSelect(db) // the first may have found the files cold
	if err != nil {
		return err
	}
	rows, bare := float64(p.tableRows), min(before, after)
	slices.Sort(s.delays)
	fmt.Printf("%-8s %.0f rows/s = %.0f%% of a bare SELECT * (%.0f rows/s), server CPU %.2f µs/row, peak memory %d MiB, live changes delayed p50 %s, at most %s\n",
		"snapshot", rows/s.took.Seconds(), 100*bare.Seconds()/s.took.Seconds(), rows/bare.Seconds(), s.cpu.Seconds()/rows*1e6, s.peakMemory>>20,
		s.delays[len(s.delays)/2].Round(time.Millisecond), s.delays[len(s.delays)-1].Round(time.Millisecond))
	return db.Stop()
}

// bareSelect times reading the table and discarding its packets unparsed, which no client can beat.
func bareSelect(db *mysqld.Server) (time.Duration, error) {
	conn, err := client.Connect(db.Addr, "root", "", "", func(c *client.Conn) error {
		c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_DEPRECATE_EOF)
		return c.SetCollation("utf8mb4_general_ci")
	})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := conn.Execute("SET character_set_results = binary"); err != nil {
		return 0, err
	}
	conn.ResetSequence()
	started := time.Now()
	if err := conn.WritePacket(append([]byte{0, 0, 0, 0, mysql.COM_QUERY}, "SELECT * FROM bench.orders"...)); err != nil {
		return 0, err
	}
	packets := bufio.NewReaderSize(conn.Conn.Conn, 128<<10)
	for ends := 0; ends < 2; { // of the columns, and of the rows
		head, err := packets.Peek(5)
		switch {
		case err != nil:
			return 0, err
		case head[4] == mysql.ERR_HEADER:
			return 0, errors.New("the bare SELECT failed")
		case head[4] == mysql.EOF_HEADER:
			ends++
		}
		if _, err := packets.Discard(4 + int(mysql.FixedLengthInt(head[:3]))); err != nil {
			return 0, err
		}
	}
	return time.Since(started), nil
}

// snapshotRun is what it took to deliver the table.
type snapshotRun struct {
	took, cpu  time.Duration
	peakMemory int64
	delays     []time.Duration
}

func (s *snapshotRun) run(db *mysqld.Server, server *rig.Server, tableRows int) error {
	started := time.Now()
	consumer, err := launch(server)
	if err != nil {
		return err
	}
	defer consumer.Close()
	rows, err := nextRows(consumer, 1000, 10*time.Millisecond) // by now the empty live table has been read
	if err != nil {
		return err
	}

	sent, done := make(chan time.Time, time.Hour/livePeriod), make(chan struct{})
	var writer errgroup.Group
	writer.Go(func() error { return writeLive(db, sent, done) })
	count := func(entry []byte) int {
		if len(entry) > 1024 || !bytes.Contains(entry, []byte(liveText)) {
			return rowsInEntry(entry)
		}
		s.delays = append(s.delays, time.Since(<-sent))
		rows--
		return 1
	}
	next := func() {
		var n int
		n, err = nextCounted(consumer, 1000, 10*time.Millisecond, count)
		rows += n
	}
	for err == nil && rows < tableRows {
		next()
	}
	s.took = time.Since(started)
	close(done)
	for err = errors.Join(err, writer.Wait()); err == nil && len(sent) > 0; {
		next()
	}
	if err == nil && rows != tableRows {
		err = fmt.Errorf("got %d rows of %d", rows, tableRows)
	}
	if err == nil {
		s.cpu, err = cpuTime(server.Pid())
	}
	if err == nil {
		s.peakMemory, err = peakMemory(server.Pid())
	}
	return err
}

// writeLive tells sent of each change just before it is made.
func writeLive(db *mysqld.Server, sent chan<- time.Time, done <-chan struct{}) error {
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	for pace := time.Tick(livePeriod); ; {
		sent <- time.Now()
		if _, err := conn.Execute("INSERT INTO bench.live (v) VALUES ('" + liveText + "')"); err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case <-pace:
		}
	}
}
