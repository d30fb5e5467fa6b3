package totp

import (
	"testing"
	"time"
)

func TestRFC6238Vectors(t *testing.T) {
	secret := Secret("12345678901234567890")
	for at, want := range map[int64]string{59: "287082", 1111111109: "081804", 1234567890: "005924", 20000000000: "353130"} {
		if got := secret.Code(time.Unix(at, 0)); got != want {
			t.Errorf("at %d: got %s, want %s", at, got, want)
		}
	}
}

func TestACodeMatchesOneStepEitherSide(t *testing.T) {
	secret, at := Secret("12345678901234567890"), time.Unix(1111111109, 0)
	for offset, want := range map[time.Duration]bool{-60: false, -30: true, 0: true, 30: true, 60: false} {
		if step, ok := secret.Match("081804", at.Add(offset*time.Second)); ok != want || (ok && step != at.Unix()/30) {
			t.Errorf("%d s away: step %d, %v", offset, step, ok)
		}
	}
}
