package child

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// reserved keeps each reservation open for as long as this process lives.
var reserved struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreePorts returns n loopback ports that stay free while a program that uses them restarts.
// They lie below those that the kernel gives to outgoing connections, and other test processes
// are kept off each by holding a UDP port that goes with it.
func FreePorts(n int) (ports []int, err error) {
	const lowest, count = 12_000, 10_000
	reserved.Lock()
	defer reserved.Unlock()
	for attempts := 0; len(ports) < n; attempts++ {
		if attempts == count {
			return nil, fmt.Errorf("no loopback port is free: %w", err)
		}
		port := lowest + rand.IntN(count)
		var reservation net.PacketConn
		if reservation, err = net.ListenPacket("udp", fmt.Sprint("127.0.0.1:", port+count)); err != nil {
			continue
		}
		reserved.sockets = append(reserved.sockets, reservation)
		var trial net.Listener
		if trial, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			trial.Close()
			ports = append(ports, port)
		}
	}
	return ports, nil
}
