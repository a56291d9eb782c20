package tcp

import "syscall"

func acknowledgeNow(socket uintptr) {
	_ = syscall.SetsockoptInt(int(socket), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) // it is only a hint
}
