package evaluate

import (
	"errors"
	"slices"

	"github.com/sallyport-gateway/sallyport/biometric"
	"github.com/sallyport-gateway/sallyport/biometric/corpus"
	"github.com/sallyport-gateway/sallyport/features/imaging"
)

// EnrolmentResult is how the check that enrolment samples agree does in one database.
type EnrolmentResult struct {
	Database string `json:"database"`
	Refused  Count  `json:"refused"`
	// MixedAccepted counts the enrolments that passed although one sample was the next subject's.
	MixedAccepted Count `json:"mixed_accepted"`
}

// measureEnrolment enrols each run of that many of a subject's usable samples.
func measureEnrolment(db *corpus.Database, tests []test, enrolled int) (EnrolmentResult, error) {
	var attempts sample
	var failure error
	for _, test := range tests {
		try := func(templates []biometric.Template, subject, lastFrom *corpus.Subject) {
			err := biometric.CheckAgreement(templates, test.weigh)
			if err != nil && !errors.As(err, new(*imaging.Unusable)) {
				failure = err
			}
			attempts.add(scoreOf(err == nil), subject == lastFrom, subject.Person, lastFrom.Person)
		}
		subjects := db.InFolds(test.folds...)
		for i, subject := range subjects {
			next := subjects[(i+1)%len(subjects)]
			own, others := usableTemplates(subject), usableTemplates(next)
			for start := 0; enrolled > 1 && start+enrolled <= len(own); start++ {
				try(own[start:][:enrolled], subject, subject)
				if next != subject && start < len(others) {
					try(append(slices.Clone(own[start:][:enrolled-1]), others[start]), subject, next)
				}
			}
		}
	}
	return EnrolmentResult{db.Name, attempts.errors(true, yes), attempts.errors(false, yes)}, failure
}

func usableTemplates(subject *corpus.Subject) (templates []biometric.Template) {
	for _, s := range subject.Samples {
		if s.Problem == nil {
			templates = append(templates, s.Template)
		}
	}
	return templates
}
