package guard

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/sallyport-gateway/sallyport/ids"
)

// Caller is who sent a request, as far as the gateway knows.
type Caller struct {
	Addr    netip.Addr // the real client, from behind any trusted proxy
	Session string     // the ID of its valid session, if it has one
	// SignIn says that the request is part of signing in, or will only be redirected there.
	SignIn bool
	// Abort ends the request. It is called if a ban falls on a client whose connection is a proxy's.
	Abort func()
}

// Outcome is what became of a request.
type Outcome struct {
	Status       int
	Refused      bool // the gateway turned it away for want of a session
	FailedSignIn bool
}

// Visit is a request that was admitted.
type Visit struct {
	guard   *Guard
	request ids.Request
	proxied *presence
}

// Admit decides whether a request may go on. If so, the caller must End the visit. It needs the
// request's headers as they came.
func (g *Guard) Admit(r *http.Request, caller Caller) (Visit, bool) {
	cfg := g.config.Load()
	addr := caller.Addr.Unmap().WithZone("")
	c, _ := r.Context().Value(connKey{}).(*conn)
	direct := c != nil && c.addr == addr
	if direct && addr.IsLoopback() && forwards(r.Header) && g.forwarders.add(addr, time.Now()) {
		g.kernel.Load().update(addr)
	}

	switch standing := g.standing(addr); {
	case standing == welcome, standing != barred && caller.Session != "":
	case standing == restricted && caller.SignIn:
	default:
		g.counts.refusedRequests.Add(1)
		return Visit{}, false
	}

	visit := Visit{guard: g}
	if watches(cfg, addr) {
		visit.request = ids.Describe(r)
		visit.request.Client, visit.request.Session = addr, caller.Session
	}
	switch {
	case direct:
		c.evidence.Requested()
		if caller.SignIn {
			c.extend(time.Now(), signInProbation)
		}
		if caller.Session != "" && !c.signedIn() && c.session.CompareAndSwap(nil, new(caller.Session)) {
			now := time.Now()
			g.markOffice(addr, now)
			g.note(note{kind: signedIn, at: now, conn: c, request: visit.request})
		}
	case caller.Abort != nil:
		now := time.Now()
		visit.proxied = &presence{addr: addr, end: caller.Abort}
		visit.proxied.extend(now, signInProbation)
		if caller.Session != "" {
			visit.proxied.session.Store(new(caller.Session))
			g.markOffice(addr, now)
		}
		g.enter(visit.proxied)
	}
	return visit, true
}

// End reports the outcome.
func (v *Visit) End(outcome Outcome) {
	if v.proxied != nil {
		v.guard.open.leave(v.proxied)
	}
	if v.request.Client.IsValid() {
		v.request.Status, v.request.Refused, v.request.FailedSignIn = outcome.Status, outcome.Refused, outcome.FailedSignIn
		v.guard.note(note{kind: requested, at: time.Now(), request: v.request})
	}
}

// forwards reports whether the sender is passing on others' requests, so that a ban would hit them all.
func forwards(h http.Header) bool {
	return h["X-Forwarded-For"] != nil || h["Forwarded"] != nil || h["X-Real-Ip"] != nil
}

func (g *Guard) markOffice(addr netip.Addr, now time.Time) {
	if g.offices.add(addr, now) {
		g.kernel.Load().update(addr)
	}
}
