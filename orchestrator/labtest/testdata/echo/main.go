// Echo answers each datagram on port 7 with its sender's address and its text.
package main

import (
	"fmt"
	"log"
	"net"
)

func main() {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{Port: 7})
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening")
	for datagram := make([]byte, 1500); ; {
		n, from, err := conn.ReadFromUDP(datagram)
		if err != nil {
			log.Fatal(err)
		}
		conn.WriteToUDP(fmt.Appendf(nil, "%s %s", from.IP, datagram[:n]), from)
	}
}
