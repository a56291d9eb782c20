module github.com/canal-server/canal-server/test/interop/goclient

go 1.23

require (
	github.com/withlin/canal-go v1.1.2-0.20240314033752-bc338ee96f75
	google.golang.org/protobuf v1.36.12
)
