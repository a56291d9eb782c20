package main

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/test/cache"
	"github.com/canal-server/canal-server/test/mysqld"
)

//go:embed schema.sql
var schema string

// A backlog starts here.
const (
	firstFile   = "mysql-bin.000001"
	firstOffset = 4
)

// A backlog is a binlog of a load.
type backlog struct {
	load
	rows int
}

// open starts a database that holds the backlog.
func (b backlog) open(ctx context.Context) (*mysqld.Server, error) {
	return cachedDatabase(ctx, fmt.Sprintf("backlog-%s-%d", b.name, b.rows), b.script(b.rows), b.flags...)
}

// cachedDatabase starts a database that has the schema and what a script makes of it. The script runs on first use.
func cachedDatabase(ctx context.Context, name, script string, flags ...string) (*mysqld.Server, error) {
	recipe := sha256.Sum256([]byte(schema + script))
	opts := mysqld.Options{
		DataDir: filepath.Join(cache.Dir(), fmt.Sprintf("%s-%s-%x", mysqld.Default(), name, recipe[:4])),
		Flags:   append([]string{"--innodb-buffer-pool-size=512M", "--innodb-flush-log-at-trx-commit=0", "--loose-binlog-expire-logs-seconds=0"}, flags...),
	}
	if err := cache.Fill(ctx, opts.DataDir, func() error { return writeDatabase(ctx, opts, script) }); err != nil {
		return nil, err
	}
	return mysqld.Start(ctx, opts)
}

func writeDatabase(ctx context.Context, opts mysqld.Options, script string) error {
	fmt.Fprintln(os.Stderr, "Writing", opts.DataDir)
	opts.Flags = append(opts.Flags, "--loose-innodb-redo-log-capacity=512M")
	db, err := mysqld.Start(ctx, opts)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := errors.Join(db.Exec(schema), db.ResetBinlog()); err != nil {
		return err
	}
	return errors.Join(db.Exec(script), db.Stop())
}

// rawDump times reading the whole binlog and discarding it. No server can beat
// that, and costs given in raw dumps can be compared between machines.
func rawDump(db *mysqld.Server) (time.Duration, error) {
	conn, err := db.Connect()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := conn.Execute(`SET @master_binlog_checksum = @@binlog_checksum,
		@source_binlog_checksum = @@binlog_checksum, @mariadb_slave_capability = 4`); err != nil {
		return 0, err
	}

	const stopAtEnd, replicaID = 1, 4242
	request := []byte{0, 0, 0, 0, mysql.COM_BINLOG_DUMP} // WritePacket fills in the header
	request = binary.LittleEndian.AppendUint32(request, firstOffset)
	request = binary.LittleEndian.AppendUint16(request, stopAtEnd)
	request = binary.LittleEndian.AppendUint32(request, replicaID)
	conn.ResetSequence()
	started := time.Now()
	if err := conn.WritePacket(append(request, firstFile...)); err != nil {
		return 0, err
	}
	for packet := []byte(nil); ; {
		if packet, err = conn.ReadPacketReuseMem(packet[:0]); err != nil {
			return 0, err
		}
		switch packet[0] {
		case mysql.EOF_HEADER:
			return time.Since(started), nil
		case mysql.ERR_HEADER:
			return 0, conn.HandleErrorPacket(packet)
		}
	}
}
