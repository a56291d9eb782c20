// Package canalpb holds the messages of Canal's protocol. Control packets and tests use these types;
// entries are written by hand in protocol/entry, for speed, and checked against them.
package canalpb

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=. --go_opt=paths=source_relative packet.proto entry.proto"
