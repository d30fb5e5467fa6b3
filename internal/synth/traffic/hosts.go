package traffic

import (
	"net/netip"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// Ordinary hosts as a sensor on their own network sees them, talking to many others.

// exchange is a short, complete TCP conversation.
func (a *author) exchange(at float64, to netip.AddrPort) {
	l := a.dial(at, to, "")
	for range pick(a, 0, 1, 1, 1, 2, 4) {
		l.call(served(a.Uint64()), a.count(100, 8000))
		l.wait(a.between(1e-3, 2))
	}
	l.wait(pick(a, 0, a.between(0.1, 200)))
	l.hangUp()
}

// attempt is a TCP connection by an ordinary stack, which may fail.
func (a *author) attempt(at float64, to netip.AddrPort, outcome fate) {
	if outcome == answered {
		a.exchange(at, to)
		return
	}
	a.link(tcp, at, a.ephemeral(), to).knock(syn, 0, outcome, pick(a, 0, 1, 2, 3, 5))
}

// workstation browses sites that pull from many hosts. Its network may be filtered, broken or down,
// and the capture may start in the middle of its connections or hold only one direction.
func workstation(a *author) {
	hosts := make([]netip.Addr, a.count(8, 220))
	for i := range hosts {
		if hosts[i] = a.stranger(); i > 0 && a.chance(0.25) { // the same content network
			hosts[i] = neighbour(hosts[a.IntN(i)], 1+a.IntN(30))
		}
	}
	works, failure := pick(a, 1, 1, 0.97, 0.9, 0.6, 0), pick(a, dropped, dropped, refused)
	quic, quicWorks, lookups := pick(a, 0, 0.3, 0.7), pick(a, works, works, 0), pick(a, 0, works, 1, -1)
	if works == 0 {
		hosts = hosts[:min(len(hosts), 70)]
	}
	a.oneSided, a.vantage = a.chance(0.08), 0.99
	a.resume(hosts[:pick(a, 0, a.IntN(min(len(hosts), 60)))])
	resolver, at := endpoint(a.stranger(), 53), 0.0
	for range a.count(1, 6) {
		load := a.between(0.3, 10)
		for range a.count(5, 150) {
			host, start := a.IntN(len(hosts)), at+load*a.Float64()
			for n := a.count(1, 3); lookups >= 0 && n > 0 && (lookups > 0 || a.chance(0.15)); n-- {
				a.udp(start, resolver).query(a.count(28, 70), a.fateOf(lookups, failure))
			}
			to := endpoint(hosts[host], pick[uint16](a, 443, 443, 443, 443, 443, 443, 80))
			if host%23 == 22 {
				to = endpoint(hosts[host], pick[uint16](a, 5223, 5228, 993, 8080, 8443, 1883, 3478, 4070))
			}
			if a.chance(quic) {
				l, outcome := a.udp(start, to), a.fateOf(quicWorks, failure)
				for range a.count(1, 8) {
					l.query(1200+a.IntN(150), outcome)
					l.wait(a.between(0.01, 1))
				}
			}
			for range pick(a, 1, 1, 1, 2, 6) {
				a.attempt(start+a.between(1e-4, 0.05), to, a.fateOf(works, failure))
			}
		}
		at += load + a.between(1, 60)
	}
}

// resume writes what is left of connections that began before the capture did.
func (a *author) resume(hosts []netip.Addr) {
	spread, alive := a.between(0.01, 60), pick(a, 1, 0.8, 0.3, 0)
	for _, host := range hosts {
		l := a.link(tcp, spread*a.Float64(), a.ephemeral(), endpoint(host, pick[uint16](a, 443, 443, 443, 80)))
		flags, size := pick(a, ack, ack, fin|ack, rst|ack, rst, psh|ack), 0
		if flags&psh != 0 {
			size = a.count(24, 1400)
		}
		if !a.chance(alive) {
			l.knock(flags, size, pick(a, dropped, refused), a.IntN(3))
			continue
		}
		l.segment(toServer, flags, size)
		if l.reachServer(); flags&rst == 0 {
			l.segment(toClient, flags, size)
		}
	}
}

// peer is a file sharer, a game or a call: it tries many hosts on ports of their choosing.
func peer(a *author) {
	next, works := a.pace(0, a.between(0.2, 60)), 0.15+0.8*a.Float64()
	socket, overTCP, ports := a.ephemeral(), pick(a, 0, 0.3, 1), pick(a, 1, 1, 1, 5)
	usual := pick(a, 0, 0.3, 0.9)
	// An operator's own relays lie in a few blocks of addresses, and listen on a narrow range of ports.
	blocks, lowest, span := make([]netip.Addr, pick(a, 0, a.count(3, 12))), a.anyPort(), a.count(15, 300)
	for i := range blocks {
		blocks[i], usual = a.stranger(), min(usual, 0.3)
	}
	if usual < 0.9 && a.chance(0.3) {
		works = 0
	}
	for range a.count(10, 500) * a.stamina {
		host, outcome := a.stranger(), a.fateOf(works, pick(a, dropped, dropped, refused))
		if len(blocks) > 0 {
			host, ports = neighbour(pick(a, blocks...), a.IntN(40)), 1
		}
		for range a.count(1, ports) {
			to := endpoint(host, a.anyPort())
			if a.chance(usual) {
				to = endpoint(host, a.port)
			} else if len(blocks) > 0 {
				to = endpoint(host, lowest+uint16(a.IntN(span)))
			}
			if a.chance(overTCP) {
				a.attempt(next(), to, outcome)
				continue
			}
			l := a.link(udp, next(), socket, to)
			for range a.count(1, 4) {
				l.query(a.count(20, 400), outcome)
				l.wait(a.between(0.05, 2))
			}
		}
	}
}

// call checks every pair of candidate addresses for a voice or video call, and most pairs fail.
func call(a *author) {
	at, size := 0.0, a.count(40, 130)
	for range a.count(1, 4) {
		sockets := make([]netip.AddrPort, a.count(1, 4))
		for i := range sockets {
			sockets[i] = a.ephemeral()
		}
		for range a.count(1, 4) {
			host := a.stranger()
			for range a.count(1, 6) {
				to, outcome := endpoint(host, a.anyPort()), a.fateOf(0.2, dropped)
				for _, socket := range sockets {
					l := a.link(udp, at+a.Float64(), socket, to)
					for range a.count(2, 20) {
						l.query(size+4*a.IntN(4), outcome)
						l.wait(a.between(0.05, 1))
					}
				}
			}
		}
		at += a.between(5, 300)
	}
}

// outboundServer is a resolver, a mail relay or a crawler: one service on many hosts, most of which answer.
func outboundServer(a *author) {
	next, works, overUDP := a.pace(0, a.between(0.5, 1500)), 1-a.between(0.005, 0.4), a.chance(0.5)
	hosts := make([]netip.Addr, a.count(1, 600))
	for i := range hosts {
		hosts[i] = a.stranger()
	}
	for range a.count(50, pick(a, 600, 2500)) * a.stamina {
		to, outcome := endpoint(pick(a, hosts...), a.port), a.fateOf(works, pick(a, dropped, dropped, refused))
		if overUDP {
			a.udp(next(), to).query(a.count(28, 300), outcome)
		} else {
			a.attempt(next(), to, outcome)
		}
	}
}

// strayReplies is a server whose clients' packets the sensor missed, so that it seems to start the flows.
func strayReplies(a *author) {
	from := endpoint(a.client, pick[uint16](a, 53, 80, 443, 443, 123, 22, 993, 3306, 5432, 8080, 8443))
	next, overUDP := a.pace(0, a.between(0.1, 2000)), a.chance(0.4)
	clients := make([]netip.Addr, pick(a, 1, a.count(1, 3000)))
	local := a.chance(0.4)
	for i := range clients {
		if clients[i] = a.stranger(); local {
			clients[i] = neighbour(a.server, a.IntN(250))
		}
	}
	shapes := []flow.Flags{ack, fin | ack, psh | ack, rst, rst | ack, syn | ack, fin | psh | ack}
	if a.chance(0.5) {
		shapes = []flow.Flags{pick(a, shapes...)}
	}
	anywhere, outcome := a.chance(0.4), pick(a, dropped, dropped, refused)
	for range a.count(10, 600) * a.stamina {
		to := endpoint(pick(a, clients...), a.ephemeral().Port())
		if anywhere { // behind address translation
			to = endpoint(to.Addr(), a.anyPort())
		}
		if overUDP {
			a.link(udp, next(), from, to).query(a.count(40, 1200), outcome)
			continue
		}
		flags, size := pick(a, shapes...), 0
		if flags&psh != 0 {
			size = a.count(24, 1400)
		}
		a.link(tcp, next(), from, to).knock(flags, size, outcome, pick(a, 0, 0, 3))
	}
}

// deadPort keeps trying a service that is down, on one port or a few.
func deadPort(a *author) {
	targets := make([]netip.AddrPort, pick(a, 1, 1, 1, a.count(2, 5), 5))
	manyHosts := a.chance(0.4)
	for i := range targets {
		if targets[i] = endpoint(a.server, pick(a, a.anyPort(), uint16(1+a.IntN(1023)))); manyHosts {
			targets[i] = endpoint(neighbour(a.server, i), a.port+1)
		}
	}
	outcome, overUDP, retries := pick(a, refused, refused, dropped), a.chance(0.2), pick(a, 0, 1, 2, 5)
	rate, together := a.between(0.02, 20), pick(a, 1, 1, a.count(2, 60))
	next, period := a.pace(0, rate), max(float64(together)/rate, float64(together)/8)
	for round := range max(1, a.count(8, 700)*a.stamina/together) {
		at := next()
		if together > 1 { // a pool or a page, which fails all at once and then backs off
			at = float64(round) * period
		}
		for i := range together {
			to := targets[(round+i)%len(targets)]
			if at += a.between(2e-5, 5e-3); overUDP {
				a.udp(at, to).query(a.count(28, 200), outcome)
			} else {
				a.link(tcp, at, a.ephemeral(), to).knock(syn, 0, outcome, retries)
			}
		}
		if round%8 == 0 && len(targets) > 1 {
			a.exchange(at, a.service())
		}
	}
}

// pinger watches a few hosts, or measures a line for a moment.
func pinger(a *author) {
	hosts, works := pick(a, 1, 1, a.count(2, 24)), pick(a, 1, 1, 0.9, 0)
	rate, size, fresh, local := a.between(0.02, 12), pick(a, 56, 32, a.count(8, 1472)), a.chance(0.4), a.chance(0.6)
	rounds := a.count(5, 1200/hosts) * a.stamina
	if hosts > 5 {
		works, rate = max(works, 0.85), min(rate, 1)
	} else if hosts == 1 && a.chance(0.2) {
		rate, rounds, fresh = a.between(10, 100), a.count(5, 40), false
	}
	for i := range hosts {
		host := a.stranger()
		if local {
			host = neighbour(a.server, i)
		}
		l := a.echo(float64(i)*a.between(1e-4, 0.02), host)
		for range rounds {
			l.query(size, a.fateOf(works, dropped))
			if l.wait(float64(min(hosts, 4)) / rate); fresh {
				l = a.echo(l.now, host)
			}
		}
	}
}

// traceroute raises the port with the hop limit, and so looks much like a scan.
func traceroute(a *author) {
	at, style, arrived := 0.0, pick(a, 0, 0, 0, 1, 2), a.chance(0.4)
	for range a.count(1, 3) {
		host, next := pick(a, a.server, a.stranger()), a.pace(at, a.between(0.5, 5000))
		socket, fixed, size := a.ephemeral(), a.chance(0.5), pick(a, 12, 24, 32, 40)
		for i := range pick(a, 90, a.count(9, 90)) {
			if at = next(); !fixed {
				socket = a.ephemeral()
			}
			l := a.link(udp, at, socket, endpoint(host, uint16(33434+i)))
			switch style {
			case 1:
				l = a.link(icmp, at, socket, endpoint(host, 0))
			case 2:
				l = a.link(tcp, at, a.ephemeral(), endpoint(host, a.port))
			}
			l.ttl = uint8(1 + i/3)
			if outcome := pick(a, dropped, refused); style == 2 {
				l.knock(syn, 0, outcome, 0)
			} else if l.query(size, outcome); arrived && i > 20 {
				break
			}
		}
		at += a.between(5, 300)
	}
}

// sender reports logs or metrics, or streams media, to a host that never answers.
func sender(a *author) {
	to, outcome := endpoint(a.server, a.anyPort()), pick(a, dropped, dropped, dropped, refused)
	if a.chance(0.4) { // a socket for each message
		next := a.pace(0, a.between(0.1, 40))
		for range a.count(20, 1200) * a.stamina {
			a.udp(next(), to).query(a.count(20, 900), outcome)
		}
		return
	}
	size, rate := a.count(60, 1400), a.between(1, 300)
	if size > 700 {
		rate = a.between(30, 2500)
	}
	varied, feedback := a.chance(0.6), pick(a, 0, 0, 0.01, 0.3)
	if feedback > 0 { // a tunnel or an upload
		rate = a.between(50, 50000)
	}
	streams, packets := pick(a, 1, 1, 2, 4), a.count(100, 5000)
	if rate /= float64(streams); a.chance(0.25) { // a telephone exchange: a port for each call
		streams, packets, size, rate = a.count(4, 40), a.count(60, 300), pick(a, 32, 172, 252), 50
	}
	for stream := range streams {
		start := float64(stream) * a.between(0.01, 3)
		l, next := a.udp(start, endpoint(a.server, to.Port()+2*uint16(stream))), a.pace(start+2*a.rtt, rate)
		if feedback > 0 {
			l.query(size, answered)
		}
		for range packets {
			l.now = next()
			length, result := size, a.fateOf(feedback, dropped)
			if varied {
				length = size/2 + a.IntN(size/2)
			}
			l.query(length, result)
		}
	}
}

// fileTransfer opens a new port on one host for each file, as passive FTP and RPC do.
func fileTransfer(a *author) {
	a.tls = false
	control := a.dial(0, a.service(), "")
	next, port, works := a.pace(0.1, a.between(0.1, 50)), a.anyPort(), pick(a, 1, 1, 0.95)
	files := a.count(5, 300)
	if a.chance(0.15) {
		files, works = a.count(2, 6), 0
	}
	for range files {
		control.now = max(control.now, next())
		control.call(served(1), 60)
		port = pick(a, port+1, a.anyPort())
		if !a.chance(works) {
			a.attempt(control.now, endpoint(a.server, port), dropped)
			continue
		}
		l := a.connect(control.now, endpoint(a.server, port))
		l.reply(a.count(100, 100000))
		l.end(serverCloses)
	}
	control.hangUp()
}

// crowd is many clients of one host, which may be down, overrun, or a collector that never answers.
func crowd(a *author) {
	works, failure, overUDP := pick(a, 0, 0.5, 0.9, 0.98), pick(a, dropped, refused), a.chance(0.3)
	rate, midStream := a.between(1, 3000), a.chance(0.2)
	if works < 0.9 {
		rate = a.between(0.5, 40)
	}
	next, v6 := a.pace(0, rate), a.client.Is6()
	a.oneSided, a.rtt = !overUDP && a.chance(0.15), min(a.rtt, 0.25)
	for range a.count(30, 900) * a.stamina {
		a.client = a.address(v6)
		at, outcome := next(), a.fateOf(works, failure)
		switch {
		case overUDP:
			a.udp(at, a.service()).query(a.count(28, 500), outcome)
		case midStream:
			l := a.link(tcp, at, a.ephemeral(), a.service())
			l.segment(toServer, pick(a, ack, psh|ack, fin|ack), pick(a, 0, 100))
			if l.reachServer(); outcome == answered {
				l.segment(toClient, ack, 0)
			}
		default:
			a.attempt(at, a.service(), outcome)
		}
	}
}
