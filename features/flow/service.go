package flow

// Service is one of NSL-KDD's service names, which follow from the responder's port or the ICMP type.
type Service uint8

const (
	serviceOther Service = iota
	servicePrivate
	serviceDomainU
	serviceNTP
	serviceTFTP
	serviceEcho
	serviceEchoReply
	servicePortUnreachable
	serviceHostUnreachable
	serviceRedirect
	serviceTime
	serviceFTPData
)

// services is indexed by Service. Those with a port are TCP's.
var services = [...]struct {
	name string
	port uint16
}{
	{"other", 0}, {"private", 0}, {"domain_u", 0}, {"ntp_u", 0}, {"tftp_u", 0},
	{"eco_i", 0}, {"ecr_i", 0}, {"urp_i", 0}, {"urh_i", 0}, {"red_i", 0}, {"tim_i", 0},
	{"ftp_data", 20}, {"rje", 5}, {"echo", 7}, {"discard", 9}, {"systat", 11}, {"daytime", 13}, {"netstat", 15},
	{"ftp", 21}, {"ssh", 22}, {"telnet", 23}, {"smtp", 25}, {"time", 37}, {"name", 42}, {"whois", 43},
	{"domain", 53}, {"mtp", 57}, {"gopher", 70}, {"remote_job", 71}, {"finger", 79}, {"http", 80}, {"ctf", 84},
	{"link", 87}, {"supdup", 95}, {"hostnames", 101}, {"iso_tsap", 102}, {"csnet_ns", 105}, {"pop_2", 109},
	{"pop_3", 110}, {"sunrpc", 111}, {"auth", 113}, {"uucp_path", 117}, {"nntp", 119}, {"netbios_ns", 137},
	{"netbios_dgm", 138}, {"netbios_ssn", 139}, {"imap4", 143}, {"sql_net", 150}, {"vmnet", 175}, {"bgp", 179},
	{"Z39_50", 210}, {"ldap", 389}, {"nnsp", 433}, {"http_443", 443}, {"exec", 512}, {"login", 513},
	{"shell", 514}, {"printer", 515}, {"efs", 520}, {"courier", 530}, {"uucp", 540}, {"klogin", 543},
	{"kshell", 544}, {"http_2784", 2784}, {"aol", 5190}, {"X11", 6000}, {"IRC", 6667}, {"http_8001", 8001},
}

var tcpServices = func() (byPort [8002]Service) {
	for service, entry := range services {
		if entry.port != 0 {
			byPort[entry.port] = Service(service)
		}
	}
	return byPort
}()

func (s Service) String() string { return services[s].name }

// Service returns the flow's service. The data set does not say how it tells its two names for the
// rest apart; here ports below 1024 and dynamic ones are "private", and those between are "other".
func (f *Flow) Service() Service {
	port := f.DstPort
	switch f.Protocol {
	case TCP:
		if f.SrcPort == 20 {
			return serviceFTPData
		}
		if int(port) < len(tcpServices) && tcpServices[port] != serviceOther {
			return tcpServices[port]
		}
	case UDP:
		switch port {
		case 53:
			return serviceDomainU
		case 69:
			return serviceTFTP
		case 123:
			return serviceNTP
		}
	case ICMP:
		return icmpService(f.SrcPort, port == 3, [...]uint16{8, 0, 3, 5, 11})
	case ICMPv6:
		return icmpService(f.SrcPort, port == 4, [...]uint16{128, 129, 1, 137, 3})
	default:
		return serviceOther
	}
	if port < 1024 || port >= 49152 {
		return servicePrivate
	}
	return serviceOther
}

// icmpService takes the IP version's types for echo, its reply, unreachable, redirect and time exceeded.
func icmpService(icmpType uint16, aboutPort bool, types [5]uint16) Service {
	switch icmpType {
	case types[0]:
		return serviceEcho
	case types[1]:
		return serviceEchoReply
	case types[2]:
		if aboutPort {
			return servicePortUnreachable
		}
		return serviceHostUnreachable
	case types[3]:
		return serviceRedirect
	case types[4]:
		return serviceTime
	}
	return serviceOther
}
