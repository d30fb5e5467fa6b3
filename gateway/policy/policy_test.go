package policy

import (
	"encoding/json"
	"testing"

	"github.com/sallyport-gateway/sallyport/internal/config"
)

func TestDecide(t *testing.T) {
	route := func(mix Set) config.Route { return config.Route{Name: "app", Require: mix.Names(), Liveness: true} }
	staff, console, still := route(Traits), route(Face|OTP), route(Face)
	staff.Groups, console.Console, still.Liveness = []string{"staff"}, true, false
	allowed, lacks := Decision{Reason: Allowed}, func(s Set) Decision { return Decision{FactorsMissing, s} }
	for name, c := range map[string]struct {
		route    config.Route
		subject  Subject
		facePack bool
		want     Decision
	}{
		"all proved":                    {route(Traits), Subject{Proved: Traits}, true, allowed},
		"step up":                       {route(Traits), Subject{Proved: Face | OTP}, false, lacks(Iris | Fingerprint)},
		"liveness with the pack":        {route(Face | OTP), Subject{Proved: Face | OTP}, true, lacks(Expression)},
		"no liveness without it":        {route(Face | OTP), Subject{Proved: Face | OTP}, false, allowed},
		"liveness switched off":         {still, Subject{Proved: Face}, true, allowed},
		"alternative":                   {route(Traits), Subject{Proved: Secrets, Alternative: Secrets}, false, allowed},
		"alternative keeps the code":    {console, Subject{Proved: Password, Alternative: Password}, false, lacks(OTP)},
		"another's alternative":         {route(Traits), Subject{Proved: Secrets}, false, lacks(Traits)},
		"outside the group":             {staff, Subject{Proved: Traits, Groups: []string{"guests"}}, false, Decision{Reason: NotAdmitted}},
		"service on its route":          {staff, Subject{ServiceRoutes: []string{"app"}}, false, allowed},
		"service elsewhere":             {staff, Subject{ServiceRoutes: []string{"git"}}, false, Decision{Reason: OtherRoute}},
		"service never in the console":  {console, Subject{ServiceRoutes: []string{"app"}}, false, Decision{Reason: OtherRoute}},
		"service with no routes at all": {route(Traits), Subject{ServiceRoutes: []string{}}, false, Decision{Reason: OtherRoute}},
	} {
		if got := c.subject.Decide(&c.route, c.facePack); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestEverySetSurvivesJSONAndIteration(t *testing.T) {
	for set := range Traits | Expression | Secrets + 1 {
		var decoded, gathered Set
		encoded, _ := json.Marshal(set)
		for factor := range set.Each() {
			gathered += Of(factor.String())
		}
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != set || gathered != set {
			t.Errorf("%s became %s and %s, %v", encoded, decoded, gathered, err)
		}
	}
	if err := json.Unmarshal([]byte(`["voice"]`), new(Set)); err == nil {
		t.Error("an unknown factor was accepted")
	}
}
