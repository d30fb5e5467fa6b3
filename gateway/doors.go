package gateway

import (
	"net/http"
	"net/url"

	"github.com/sallyport-gateway/sallyport/gateway/guard"
)

// admit asks the first door. signingIn marks the steps of a sign-in, which an automatic ban may let through:
// an enrolled device shows itself only at the end of them.
func (q *request) admit(signingIn bool) bool {
	caller := guard.Caller{Addr: q.client, SignIn: signingIn}
	if q.session != nil {
		caller.Session = q.session.ID
	}
	if q.viaProxy {
		caller.Abort = func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if !q.finished {
				q.abort()
			}
		}
	}
	q.visit, q.admitted = q.gateway.guard.Admit(q.r, caller)
	return q.admitted
}

func (q *request) tellGuard() {
	if !q.admitted {
		return
	}
	outcome := guard.Outcome{
		Status:       q.status,
		Refused:      q.outcome == NoSession || q.outcome == MoreFactors || q.outcome == NotAdmitted,
		FailedSignIn: q.outcome == SignIn && q.status == http.StatusForbidden,
	}
	if q.outcome == Suspended {
		// A suspended tool's retries are no hunt for paths, which would get its whole address banned.
		outcome.Status = http.StatusTooManyRequests
	}
	q.visit.End(outcome)
}

func (q *request) serveSignIn() {
	q.outcome = SignIn
	if q.host == q.state.signInHost {
		q.gateway.signIn.ServeHTTP(q, q.asClientSent())
	} else {
		q.gateway.signIn.ServeRouteHost(q, q.asClientSent())
	}
}

// beginSignIn sends a browser to sign in, and from there back to what it asked for.
func (q *request) beginSignIn() {
	back := &url.URL{Scheme: q.scheme, Host: q.r.Host, Path: q.r.URL.Path, RawPath: q.r.URL.RawPath, RawQuery: q.r.URL.RawQuery}
	q.gateway.signIn.Begin(q, q.asClientSent(), q.route.Route, back)
}
