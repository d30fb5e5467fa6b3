package nslkdd

// Class is one of the data set's five categories, or Attack.
type Class int

// The classes. Attack stands for a label such as "anomaly", which does not say which kind.
const (
	Normal Class = iota
	DoS
	Probe
	R2L
	U2R
	Attack
)

func (c Class) String() string {
	return [...]string{"normal", "dos", "probe", "r2l", "u2r", "attack"}[c]
}

// ClassNames returns the names of the five categories in order.
func ClassNames() []string {
	return []string{Normal.String(), DoS.String(), Probe.String(), R2L.String(), U2R.String()}
}

// Class returns the class of the record's label, and whether the label is a known one.
// Papers differ on httptunnel and worm; neither choice moves the figures for attack against normal.
func (r *Record) Class() (Class, bool) {
	switch r.Label {
	case "normal", "benign":
		return Normal, true
	case "dos", "apache2", "back", "land", "mailbomb", "neptune", "pod", "processtable", "smurf", "teardrop", "udpstorm":
		return DoS, true
	case "probe", "probing", "ipsweep", "mscan", "nmap", "portsweep", "saint", "satan":
		return Probe, true
	case "r2l", "ftp_write", "guess_passwd", "imap", "multihop", "named", "phf", "sendmail", "snmpgetattack", "snmpguess",
		"spy", "warezclient", "warezmaster", "worm", "xlock", "xsnoop":
		return R2L, true
	case "u2r", "buffer_overflow", "httptunnel", "loadmodule", "perl", "ps", "rootkit", "sqlattack", "xterm":
		return U2R, true
	case "attack", "anomaly", "abnormal":
		return Attack, true
	}
	return Attack, false
}
