package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/access"
	"github.com/sallyport-gateway/sallyport/gateway/guard"
	"github.com/sallyport-gateway/sallyport/gateway/policy"
	"github.com/sallyport-gateway/sallyport/gateway/proxy"
	"github.com/sallyport-gateway/sallyport/gateway/session"
	"github.com/sallyport-gateway/sallyport/protocol/tunnel"
)

// This file is a request's whole way, in order: who is it, which route, is it banned, may it pass, forward, record.

func (g *Gateway) handle(w http.ResponseWriter, r *http.Request) {
	q := &request{conn: connectionOf(r), state: g.current.Load(), start: time.Now(), outcome: access.Answered}
	q.client = access.FindClient(q.state.cfg, r, q.conn.Conn, q.conn.socket.endpoint.Load().ProxyProtocol)
	defer q.conn.EndRequest(q.conn.BeginRequest(r))
	if q.conn.IsEvicted() { // the service would act on it, and the reply would be cut off
		q.conn.Abort()
		panic(http.ErrAbortHandler)
	}
	g.requests.Add(&q.entry, w, r, q.conn)
	defer g.requests.Remove(&q.entry)
	q.w, q.r = q.entry.Watch(w, r)
	q.w.Editor = q
	defer g.record(q)

	if refused := g.dispatch(q); refused != nil {
		g.refuse(q, refused)
	}
	if r.ProtoMajor == 2 && q.session == nil && q.w.Written > 0 && !proxy.IsGRPC(r) {
		// A client can stall a stream by flow control, and after the handler nothing would count or time it.
		q.w.Flush()
	}
}

// dispatch answers a request, or says why not.
func (g *Gateway) dispatch(q *request) *access.Refusal {
	if !q.parse(q.r.Method, q.r.Host, originForm(q.r)) {
		if !g.admit(q, false) {
			return access.ErrBanned
		}
		return access.ErrBadRequest
	}
	if g.answerACME(q) {
		return nil
	}
	if q.isForGateway() {
		return g.serveBuiltIn(q)
	}
	if answered, refused := g.answerPreflight(q); answered {
		return refused
	}
	as, refused := g.authorize(q)
	if refused != nil {
		return refused
	}
	return g.forward(q, as)
}

// authorize takes a request through both doors. It returns the session whose identity goes upstream, which is nil
// for a stranger on a public path.
func (g *Gateway) authorize(q *request) (*session.Session, *access.Refusal) {
	// Who is it?
	q.findPage()
	s, sessionErr := g.sessions.IdentifyFrom(q.page, q.r, q.host, q.client.Addr)
	q.sender, q.senderErr = s, sessionErr
	var subject *policy.Subject
	if sessionErr == nil {
		q.session, subject = s, &s.Subject
		q.conn.Trust()
	}

	// Which route is it for, and what does that route say?
	decision := access.Decide(q.state.table, q.host, &q.target, q.r, q.client.Addr, subject, g.facePack.Load())
	q.route = decision.Route
	refused := decision.Refusal

	// Is it banned? That answer comes before any other, but depends on whether the client is on its way to sign in.
	if !g.admit(q, refused != nil && refused.Status == http.StatusUnauthorized && access.IsNavigation(q.r)) {
		return nil, g.banRefusal(q)
	}

	// May it pass?
	switch {
	case decision.Public != nil:
		q.outcome = access.Public
		q.conn.Welcome(q.r)
		return nil, g.limitRate(q)
	case refused == nil:
		q.outcome = access.Allowed
		return s, g.limitRate(q)
	case refused == access.ErrNoSession && errors.Is(sessionErr, session.ErrSuspended):
		return nil, access.ErrSuspended
	case refused == access.ErrNoSession && !errors.Is(sessionErr, session.ErrNone):
		return nil, g.fail(q, http.StatusServiceUnavailable, sessionErr)
	case refused == access.ErrNoSession && !q.page.MayUseCookie():
		return nil, access.ErrOtherOrigin
	}
	return nil, refused
}

// limitRate counts a request that may pass against its route's rate_limit.
func (g *Gateway) limitRate(q *request) *access.Refusal {
	if q.route.RateLimit.Count == 0 {
		return nil
	}
	var user string
	if q.outcome == access.Allowed {
		user = q.session.User
	}
	if wait := g.rates.Take(q.route.Name, q.route.RateLimit, user, q.client.Addr, q.start); wait > 0 {
		return access.TooFast(wait)
	}
	return nil
}

// admit asks the first door. signingIn marks the steps of a sign-in, which an automatic ban may let through:
// an enrolled device shows itself only at the end of them.
func (g *Gateway) admit(q *request, signingIn bool) (admitted bool) {
	caller := guard.Caller{Addr: q.client.Addr, SignIn: signingIn}
	// After a step-up, a session has proved nothing, and shields its address from nothing.
	if s := q.session; s != nil && (s.Proved != 0 || s.IsService()) {
		caller.Session, caller.User = s.ID, s.User
	}
	caller.OwnToken, caller.ServiceAuthorization = session.SplitAuthorization(q.r.Header)
	if q.route != nil {
		caller.Route = q.route.Name
	}
	if q.client.ViaProxy {
		caller.Abort = q.entry.Abort
	}
	q.visit, admitted = g.guard.Admit(q.r, caller)
	return admitted
}

// banRefusal asks for a token where one would get through the ban, since many programs send theirs only when asked.
func (g *Gateway) banRefusal(q *request) *access.Refusal {
	if q.route != nil && !access.IsNavigation(q.r) && g.guard.AdmitsSessions(q.client.Addr) {
		return access.ErrBannedWithoutSession
	}
	return access.ErrBanned
}

// forward hands a request that may pass to its route.
func (g *Gateway) forward(q *request, as *session.Session) *access.Refusal {
	if q.route.ForwardAuth {
		return access.ErrServedElsewhere
	}
	g.recordUse(q, as)
	q.entry.SetPermit(g.newPermit(q, as))
	switch {
	case q.route.Console:
		g.admin.ServeConsole(&q.w, q.asClientSent(), as)
		return nil
	case q.route.IsTCP():
		return g.forwardTCP(q)
	}
	return g.forwardHTTP(q, as)
}

func (g *Gateway) forwardHTTP(q *request, as *session.Session) *access.Refusal {
	identity, err := g.identities.Of(as, q.route.Route, q.host, q.start)
	if err != nil {
		return g.fail(q, http.StatusInternalServerError, err)
	}
	session.StripCredentials(q.r.Header)
	q.w.FromUpstream = true
	forwarding := &proxy.Forwarding{
		Target: q.target, Client: q.client.Text, Scheme: q.client.Scheme, Identity: identity,
		Connection: q.conn, ViaProxy: q.client.ViaProxy,
	}
	err = q.route.Forward(q.r.Context(), &q.w, q.r, forwarding)
	failure, failed := errors.AsType[*proxy.Error](err)
	if !failed {
		return nil
	}
	q.w.FromUpstream = false
	refused := g.fail(q, failure.Status, failure.Cause)
	if failure.Status == 0 {
		panic(http.ErrAbortHandler) // the response has begun, so only breaking it off can tell the client
	}
	return refused
}

func (g *Gateway) forwardTCP(q *request) *access.Refusal {
	if !tunnel.IsRequest(q.r) {
		return access.ErrNeedsConnect
	}
	service, err := q.route.Dial(q.r.Context())
	if err != nil {
		return g.fail(q, http.StatusBadGateway, err)
	}
	q.failure = tunnel.Serve(q.r.Context(), &q.w, q.r, q.entry.WatchConn(service))
	return nil
}

// fail logs a failure under an ID, and returns a refusal that shows the client only that ID.
func (g *Gateway) fail(q *request, status int, cause error) *access.Refusal {
	q.failure, q.failureID = cause, strings.ToLower(rand.Text()[:10])
	if errors.Is(q.r.Context().Err(), context.Canceled) {
		return access.ErrClientLeft
	}
	if (status == 0 || status >= http.StatusInternalServerError) && g.failures.Allow() {
		g.log.Warn("request failed", "id", q.failureID, "host", q.host, "client", q.client.Text, "error", cause)
	}
	return access.Failure(status)
}

// refuse tells the client no, or sends a browser to sign in and from there back to what it asked for.
func (g *Gateway) refuse(q *request, refused *access.Refusal) {
	q.outcome = refused.Outcome
	g.recordRefusal(q)
	q.w.Header().Set("Cache-Control", "no-store")
	if refused.Status == http.StatusUnauthorized && !refused.NoRedirect && access.IsNavigation(q.r) {
		g.signIn.Begin(&q.w, q.asClientSent(), q.route.Route, q.url())
		return
	}
	if refused == access.ErrBanned && q.r.ProtoMajor == 1 && !q.client.ViaProxy {
		q.w.Header().Set("Connection", "close")
	}
	if q.route != nil && q.route.PersonalTokens {
		refused = new(*refused)
		refused.ForApps = true
	}
	refused.Write(&q.w, q.r, q.state.cfg.SignInURL, q.failureID)
}

// record tells the first door, the metrics and the access log how a request ended.
func (g *Gateway) record(q *request) {
	q.w.Finish()
	q.visit.End(q.guardReply())
	g.admin.Observe(q.observation())
	if g.accessLog.Enabled() && q.outcome != access.HealthCheck {
		g.warn(json.NewEncoder(&g.accessLog).Encode(q.logLine()))
	}
}
